import pytest

from engine.models import SystemSetting
from engine.system_settings import CPU_SHARE, change
from tests.staff import staff


@pytest.fixture
def url(db):
    return f"/admin/engine/systemsetting/{SystemSetting.objects.get(name='CpuSharePercent').pk}/change/"


def test_a_setting_takes_effect_and_its_page_says_who_changed_it_from_what(admin_client, url):
    change("CpuSharePercent", "60", "ops (command line)")
    admin_client.post(url, {"value": " 050 "})
    text = admin_client.get(url).text
    assert CPU_SHARE.get() == 50
    assert text.index("<td>admin</td><td>60</td><td>50</td>") < text.index("(command line)</td><td>80</td><td>60</td>")


@pytest.mark.parametrize("value", ["0", "101", "half", "1.5"])
def test_a_wrong_value_is_refused_with_what_was_expected(admin_client, url, value):
    assert "must be a whole number from 1 to 100" in admin_client.post(url, {"value": value}).text
    assert CPU_SHARE.get() == 80


def test_viewing_a_setting_is_not_changing_it(url):
    client = staff("view_systemsetting")
    assert "share of a node" in client.get(url).text
    assert client.post(url, {"value": "50"}).status_code == 403
