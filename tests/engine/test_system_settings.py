import pytest

from engine.models import Company, SettingChange, SystemSetting
from tests.migrating import migrate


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


def test_each_company_has_its_own_payer_and_none_is_invented(sluice, company):
    assert sluice("setting", "PayerName").out == "\n"
    assert sluice("setting", "PayerTaxId", "99-0000100").status == 0
    Company.objects.create(name="Other")
    assert "--company" in sluice("setting", "PayerTaxId", "990000200").err
    assert "no company" in sluice("setting", "PayerTaxId", "990000200", "--company", "Othr").err
    assert [sluice("setting", "--json", "--company", name).json["PayerTaxId"] for name in (company.name, "other")] == [
        *("990000100", "")
    ]
    assert "PayerTaxId" not in sluice("setting", "--json").json


def test_a_shared_setting_is_not_changed_for_one_company(sluice, company):
    done = sluice("setting", "CpuSharePercent", "50", "--company", company.name)
    assert (done.status, "All companies share" in done.err, SettingChange.objects.count()) == (1, True, 0)


@pytest.mark.parametrize("names", [["East", "West"], []])
def test_the_upgrade_keeps_the_payers_values_that_were_set_and_drops_the_invented(db, names):
    for name in names:
        Company.objects.create(name=name)
    SystemSetting.objects.create(name="PayerId", value="SLUICE")
    shared = SystemSetting.objects.create(name="PayerName", value="Tide")
    before = shared.changes.create(actor="mia", old="SLUICE HEALTH", new="Tide")
    migrate("engine.migrations.0013_payer_of_each_company", "share_out")
    kept = SystemSetting.objects.filter(name__startswith="Payer").exclude(value="").order_by("company__name")
    assert list(kept.values_list("company__name", "value", "changes__actor", "changes__at")) == [
        (name, "Tide", "mia", before.at) for name in names or ["Default"]
    ]
