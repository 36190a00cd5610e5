"""What the presets `ach` and `iso20022` catch, and what they pass."""

from datetime import date

import pytest

from dedupe.models import PaymentFile
from dedupe.presets import PRESETS
from dedupe.rules.matching import Matcher
from dedupe.rules.namespaces import read_namespace
from dedupe.services.namespaces import define
from formats.payments.iso20022 import ISO_20022
from formats.payments.nacha import NACHA
from tests.dedupe.messages import EXAMPLES
from tests.formats.payments.writing import ach, batch, entry, iso, read


def hits(preset, *files):
    rules = read_namespace(PRESETS[preset].read_text())
    items = [item for file in files for item in read(file) if not item.passed]
    values = [rules.prepare({"ITEM_ID": item.place, **item.fields}, 1).values for item in items]
    return len(Matcher(rules).find(values, range(len(values))))


def one(day="260904", description="PAYROLL", **own):
    return ach(batch(entry(**own), day=day, description=description))


RETURN = one(code="21", addenda=["99R03011000010000001"])
ACH_CASES = {
    "a new header and trace number": (1, one(), ach(batch(entry(), description="PAY 2"), modifier="B", trace=9)),
    "an account with other zeros": (1, one(), one(account="007700-120001")),
    "Friday's payroll, moved to Monday": (1, one(), one("260907")),
    "next week's payroll, paid two days early": (0, one(), one("260909")),
    "another employee with the same account": (0, one(), one(who="E0002")),
    "another invoice": (0, one(addenda=["05INV 1"]), one(addenda=["05INV 2"])),
    "a debit twice": (1, one(code="27"), one(code="27")),
    "a daily debit": (0, one("260903", code="27"), one(code="27")),
    "a return": (0, one(), RETURN),
    "a return twice": (1, RETURN, RETURN),
    "the returns of two equal entries": (0, RETURN, one(code="21", addenda=["99R03011000010000002"])),
    "a reversal, beside a like debit": (0, one(), one(code="27"), one(code="27", description="REVERSAL")),
    "a reversal twice": (1, *[one(code="27", description="REVERSAL")] * 2),
    "prenotes": (0, *[one(code="23", cents=0)] * 2),
}
DEBIT = "pain.008.001.02"
ISO_CASES = {
    "a new message id": (1, iso("5"), iso("5.00", name="RUN-2")),
    "new end-to-end ids": (1, iso("5"), iso("5", name="RUN-2", ids="F")),
    "another version": (1, iso("5"), iso("5", message="pain.001.001.09")),
    "Friday's transfer, moved to Monday": (1, iso("5"), iso("5", day="2026-09-07")),
    "next week's transfer": (0, iso("5"), iso("5", day="2026-09-11")),
    "another invoice": (0, iso("5", text="Invoice 1"), iso("5", text="Invoice 2")),
    "another currency": (0, iso("5"), iso("5", currency="CHF")),
    "only end-to-end ids tell them apart": (0, iso("5", "5", text="")),
    "ids made from the message's": (1, iso("5", text="", ids="RUN-1/"), iso("5", text="", name="RUN-2", ids="RUN-2/")),
    "the transfer that carries out an order": (0, iso("5"), iso("5", message="pacs.008.001.08")),
    "a debit twice": (1, iso("5", message=DEBIT), iso("5", message=DEBIT, name="RUN-2")),
    "a daily debit": (0, iso("5", message=DEBIT, day="2026-09-03"), iso("5", message=DEBIT)),
}


@pytest.mark.parametrize("case", ACH_CASES)
def test_the_ach_preset_catches_repeats_and_passes_the_rest(case):
    expected, *files = ACH_CASES[case]
    assert hits("ach", *files) == expected


@pytest.mark.parametrize("case", ISO_CASES)
def test_the_iso20022_preset_catches_repeats_and_passes_the_rest(case):
    expected, *files = ISO_CASES[case]
    assert hits("iso20022", *files) == expected


@pytest.mark.parametrize(
    ("payment_format", "sensitive"),
    [(NACHA, {"ACCOUNT", "IDENTIFICATION", "REMITTANCE"}), (ISO_20022, {"CREDITOR_ACCOUNT", "DEBTOR_ACCOUNT"})],
    ids=["NACHA", "ISO 20022"],
)
def test_a_preset_keeps_every_field_of_its_format_and_masks_the_sensitive(payment_format, sensitive):
    fields = read_namespace(PRESETS[payment_format.preset].read_text()).fields
    assert fields.keys() == {"ITEM_ID", *payment_format.fields}
    assert {name for name, field in fields.items() if field.sensitive} == sensitive


def test_a_payroll_sent_again_is_caught_and_the_next_payday_passes(sluice, tmp_path):
    assert sluice("dedupe", "define", "--preset", "ach").status == 0
    first = (EXAMPLES / "payroll.ach").read_text()
    again = first.replace("0900A", "1100B").replace("0110000100", "0110000109")
    found = []
    for text in first, again, first.replace("260904", "260918"):
        (tmp_path / "payroll.ach").write_text(text)
        done = sluice("dedupe", "check", tmp_path / "payroll.ach", "--namespace", "DUP_ACH", "--json")
        found.append([hit["item"] for hit in done.json["hits"]])
    assert found == [[], [f"line {n + 2}, trace 01100001090000{n}" for n in (1, 2, 3)], []]


@pytest.mark.parametrize(
    ("preset", "first", "anew", "another_day"),
    [
        (
            "ach",
            ach(batch(entry(), entry(cents=5))),
            ach(batch(entry(cents=5), entry()), modifier="B", trace=9, created="261002"),
            ach(batch(entry(), entry(cents=5), day="260907")),
        ),
        ("iso20022", iso("5", "6"), iso("6", "5", name="RUN-2", ids="F"), iso("5", "6", day="2026-09-07")),
    ],
    ids=["ach", "iso20022"],
)
def test_a_file_written_anew_is_caught_after_the_business_days_unless_its_dates_are_new(
    sluice, company, tmp_path, monkeypatch, preset, first, anew, another_day
):
    limited = PRESETS[preset].read_text().replace("<Namespace ", '<Namespace businessDays="1" ')
    namespace = define(company, limited, "tester").namespace
    monkeypatch.setattr(PaymentFile, "day", property(lambda file: date(2026, int(file.name), 2)))

    def check(month, text):
        (path := tmp_path / str(month)).write_text(text)
        done = sluice("dedupe", "check", path, "--namespace", namespace.name, "--json").json
        return len(done["hits"]), done["came_before"]

    assert [check(9, first), check(10, another_day)] == [(0, None), (0, None)]
    assert check(11, anew) == (2, PaymentFile.objects.earliest("pk").pk)
