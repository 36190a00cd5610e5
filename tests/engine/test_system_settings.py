import pytest

from engine.models import SettingChange


def test_a_setting_is_listed_shown_and_changed_with_its_history(sluice):
    assert "IntakeBatchSize" in sluice("setting").out
    assert sluice("setting", "cpusharepercent", "50").status == 0
    assert sluice("setting", "CpuSharePercent").out == "50\n"
    assert sluice("setting", "--json").json["CpuSharePercent"] == 50
    [change] = SettingChange.objects.all()
    assert (change.setting.name, change.old, change.new) == ("CpuSharePercent", "80", "50")
    assert "command line" in change.actor


@pytest.mark.parametrize("value", ["0", "101", "many", "1.5", ""])
def test_a_value_of_the_wrong_type_or_range_is_refused(sluice, value):
    done = sluice("setting", "CpuSharePercent", value)
    assert (done.status, sluice("setting", "CpuSharePercent").out) == (1, "80\n")
    assert "a whole number from 1 to 100" in done.err


def test_an_unknown_setting_is_refused_with_the_known_ones(sluice):
    assert "CpuSharePercent" in sluice("setting", "Speed").err
