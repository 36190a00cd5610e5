import io

import pytest

from dedupe.presets import PRESETS
from dedupe.rules.matching import Matcher
from dedupe.rules.namespaces import read_namespace
from formats.blocks import no_tick
from formats.payments.x9.reader import X9
from formats.xml.language import DefinitionError
from tests.formats.payments.cash_letters import cash_letter, check, endorsement, written


def rules_of(preset):
    return read_namespace(PRESETS[preset].read_text())


def hits(preset, *items):
    rules = rules_of(preset)
    values = [rules.prepare({"ITEM_ID": "1", **each}, 1).values for each in items]
    return list(Matcher(rules).find(values, range(len(values))))


def row(text):
    return dict(zip(("ROUTING_TRANSIT", "ACCOUNT", "SERIAL", "AMOUNT"), text.split(","), strict=True))


def invoice(text):
    return dict(zip(("VENDOR", "INVOICE", "DATE", "AMOUNT", "CURRENCY"), text.split(","), strict=False))


def from_x9(*body, **options):
    return next(X9.read(io.BytesIO(written(cash_letter(*body, **options))), no_tick)).fields


def test_the_check_preset_keeps_every_field_of_an_x9_file_and_masks_the_account():
    fields = rules_of("check").fields
    assert fields.keys() == {"ITEM_ID", *X9.fields} == {"ITEM_ID", *from_x9(check())}
    assert {name for name, field in fields.items() if field.sensitive} == {"ACCOUNT"}


@pytest.mark.parametrize("line", [{}, {"on_us": "04400-998877/", "auxiliary": "005012"}, {"on_us": "5012 4400998877/"}])
def test_a_check_in_an_x9_file_repeats_the_same_check_from_a_table(line):
    assert hits("check", row("11000015,4400 998877,5012,1457.09"), from_x9(check(**line))) == [1]


@pytest.mark.parametrize(
    "line",
    ["011000015,44**99,12", "011000015,440099,1*", "011000015,,12", ",440099,12", ",,", "0,0,0", "011000015,000,12"],
)
def test_an_unreadable_row_matches_nothing(line):
    assert hits("check", row(f"{line},20.00"), row(f"{line},20.00")) == []


def test_a_check_without_a_serial_meets_only_others_without():
    assert hits("check", *(row(f"011000015,440099,{serial},20.00") for serial in ("12", "", "13", ""))) == [3]


def test_a_check_may_be_presented_again_once_for_each_return():
    again = from_x9(check(), endorsement("A"), endorsement())
    assert hits("check", from_x9(check()), again, again) == [2]


def test_a_test_file_does_not_make_a_real_check_a_hit():
    assert hits("check", from_x9(check(), mode="T"), from_x9(check()), from_x9(check(), mode="T")) == [2]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("v-7,inv 001,2026-02-05,900", [1]),
        ("V7,INV-001,,900.00", [1]),
        ("V7,INV-002,2026-02-02,900.00", []),
        ("V8,INV-001,2026-02-02,900.00", []),
        ("V7,INV-001,2026-08-27,900.00", [1]),
        ("V7,INV-001,2026-02-02,-900.00", []),
        ("V7,INV-001,2026-02-02,(900.00)", []),
        ("V7,INV-001,2026-02-02,900.00,EUR", []),
    ],
)
def test_an_invoice_is_a_hit_only_if_it_is_the_same_bill(second, expected):
    assert hits("invoice", invoice("V7,INV-001,2026-02-02,900.00,USD"), invoice(second)) == expected


@pytest.mark.parametrize("reference", ["RENT", "", "000"])
def test_a_bill_with_no_number_repeats_only_one_of_a_near_date(reference):
    days = ["2026-02-01", "2026-03-01", "2026-03-04"]
    assert hits("invoice", *(invoice(f"V9,{reference},{day},4200.00") for day in days)) == [2]


@pytest.mark.parametrize(
    "change",
    [('"INVOICE"/>', '"INVOCE"/>'), (' withinDays="24"', ""), ('"DATE" key="secondary"', '"DATE" key="primary"')],
)
def test_unless_numbered_is_refused_where_it_could_not_work(change):
    with pytest.raises(DefinitionError, match="unlessNumbered"):
        read_namespace(PRESETS["invoice"].read_text().replace(*change))
