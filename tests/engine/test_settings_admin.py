import pytest

from engine.admin.pages import url_of
from engine.models import Company, SystemSetting
from engine.system_settings import CPU_SHARE, change, of_company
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


def test_a_shared_setting_takes_every_company_and_a_companys_own_takes_that_one(url, company):
    other = Company.objects.create(name="Other")
    ours, theirs = (url_of(SystemSetting.objects.get(name="PayerId", company=each)) for each in (company, other))
    client = staff("change_systemsetting", of=[company])
    assert [client.get(url).status_code, client.post(url, {"value": "50"}).status_code] == [200, 403]
    for each in (ours, theirs):
        client.post(each, {"value": "TIDE"})
    assert [of_company(each.pk)["PayerId"] for each in (company, other)] == ["TIDE", ""]
    staff("change_systemsetting", of=[company, other]).post(url, {"value": "50"})
    assert CPU_SHARE.get() == 50


def test_a_companys_unset_settings_do_not_keep_it_from_being_deleted(admin_client):
    admin_client.post(url_of(Company.objects.create(name="Typo"), "delete"), {"post": "yes"})
    assert not Company.objects.filter(name="Typo").exists()
