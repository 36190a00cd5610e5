"""What pends, what must not, and how an examiner gets each pended claim decided."""

from datetime import date
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from msgspec.structs import replace

from claims.models import N837, Benefit, Fee
from claims.rules.x12.fields import read_fields
from claims.services.adjudication import batch, duplicates, examining
from claims.services.loading import debatching
from claims.services.reference.tables import lock_reference
from engine import system_settings
from engine.errors import Refused
from engine.models import Run
from engine.nodes import work
from engine.runs import lifecycle
from intake.models import IntakeFile, Member
from intake.services.loading.reversal import reverse
from tests.builders import change, dependent, subscriber, xml_file
from tests.claims.adjudication.pending import CLAIMS, SCAN, VISIT, accept, outcomes
from tests.claims.billing import RECEIVED, claim

ANOTHER_PRIMARY = "~SBR*P*18*******CI~OI***Y***Y~NM1*IL*1*OKAFOR*AMARA****MI*X1~NM1*PR*2*OTHER PAYER*****PI*OP01"


def rendered_by(npi):
    return {"~LX*1~": f"~NM1*82*1*ADLER*RUTH****XX*{npi}~LX*1~"}


@pytest.mark.parametrize(
    ("swaps", "reason", "once_accepted"),
    [
        ({"OKAFOR*AMARA": "ZIMMER*ZED"}, "other_name", 7500),
        ({"1234567893": "1234567890"}, "invalid_npi", None),
        ({"*Y*A*Y*Y": "*Y*A*N*Y"}, "not_assigned", 7500),
        ({"*Y*A*Y*Y": "*Y*A*W*Y"}, "not_assigned", 7500),
        ({"PR*2*SLUICE HEALTH*****PI*SH01": "PR*2*OTHER MUTUAL*****PI*OM77"}, "other_payer", 7500),
        ({"~NM1*85*": "~CUR*85*JPY~NM1*85*"}, "currency", None),
        ({"11:B:1": "11:B:6"}, "frequency", 7500),
        ({"*Y*A*Y*Y": "*Y*A*Y*Y**EM~DTP*439*D8*20260309"}, "accident", 7500),
        ({"~HI*": "~REF*F8*77~HI*"}, "frequency", 7500),
        ({"SBR*P*": "SBR*S*"}, "no_prior_result", 7500),
        ({"~LX*1": f"{ANOTHER_PRIMARY}~LX*1"}, "no_prior_result", 7500),
        ({"~NM1*IL": "~PAT*****D8*20260309~NM1*IL"}, "after_death", 7500),
        ({"ABK:R69": "ABK:S0100XA*ABF:Y990"}, "accident", 7500),
        ({"ABK:R69": "ABK:S134XXA*ABF:V4352XA"}, "accident", 7500),
        ({"D8*20260310": "RD8*20260630-20260701", "*UN*1*": "*UN*2*"}, "split_dates", 12500),
        ({"~HI*": "~K3*STATE DATA~HI*"}, "unhandled_part", 7500),
        ({"D8*20260310": "RD8*20260830-20260905"}, "split_dates", 8000),
        ({"*UN*1*": "*UN*0*"}, "unusable_line", None),
        ({"*UN*1*": "*MJ*8*"}, "minutes", None),
        ({"99213": "99213:80"}, "modifier", 7500),
        ({"*UN*1*": "*UN*40*"}, "too_many_units", 12500),
    ],
)
def test_what_the_rules_do_not_cover_pends_until_an_examiner_decides(send, swaps, reason, once_accepted):
    [pended] = send(claim("A", VISIT), swaps=swaps)
    assert (outcomes(), pended.entries.count()) == ([reason], 0)
    if once_accepted is None:
        with pytest.raises(Refused, match="cannot be accepted"):
            accept(pended)
        examining.deny(pended, "CO-16", "Bill it again.", "ada", seen=0, remarks=["MA130"])
    else:
        accept(pended)
    assert outcomes() == [once_accepted or "denied"]


@pytest.mark.parametrize(
    "swaps",
    [
        {"OKAFOR*AMARA": "ZIMMER*AMARA"},
        {"OKAFOR*AMARA": "O KAFOR*AMY"},
        {"PR*2*SLUICE HEALTH": "PR*2*SLUICE HEALTH PLAN INC"},
        {"~NM1*85*": "~CUR*85*USD~NM1*85*"},
        {"99213": "99213:25:LT"},
        {"~NM1*IL": "~PAT*****D8*20260310~NM1*IL"},
        {"ABK:R69": "ABK:S0100XA*ABF:W19XXXA"},
        {"~LX*1": ANOTHER_PRIMARY.replace("SBR*P", "SBR*S") + "~LX*1"},
        {"D8*20260310": "RD8*20260310-20260312"},
        {"~HI*": "~DTP*431*D8*20260301~AMT*F5*25~REF*G1*AUTH~REF*D9*77~NTE*ADD*SEEN TWICE~HI*"},
    ],
)
def test_an_ordinary_claim_is_paid_untouched(send, swaps):
    send(claim("A", VISIT), swaps=swaps)
    assert outcomes() == [7500]


def test_a_pend_says_in_words_which_part_of_the_claim_caused_it(send):
    [pended] = send(claim("A", VISIT), swaps={"~HI*": "~K3*STATE DATA~HI*"})
    assert "The claim has data that a state requires (K3)" in pended.pend_detail


def test_a_service_after_receipt_is_denied(send):
    [found] = send(claim("A", ("99213", "150.00", "20260902"), ("99213", "150.00", "20260901")))
    assert [line["adjustments"].get("CO-110") for line in found.decisions.get().lines] == [15000, None]


def test_a_copay_is_due_once_for_each_service_date(send):
    send(claim("A", VISIT, ("99214", "140.00", "20260310"), ("99213", "150.00", "20260317")))
    assert outcomes() == [7500 + 14000 + 7500]


def test_a_line_with_no_charge_needs_a_fee_and_takes_the_days_copay_like_any_other(send):
    send(claim("A", ("99499", "0", "20260310"), VISIT), claim("B", ("99214", "0", "20260310"), VISIT))
    assert outcomes() == ["no_fee", 10000]


def test_a_primarys_result_that_adds_up_to_more_than_the_charge_pends(send):
    send(claim("A", VISIT, prior_payers_paid="100", owed="20"), swaps={"~CAS*PR": "~CAS*CO*45*70~CAS*PR"})
    assert outcomes() == ["unclear_prior_result"]


def test_a_high_allowed_total_pends_even_if_it_was_priced_by_hand(send):
    send(claim("A", ("27447", "12000", "20260310"), ("29881", "1000", "20260310")))
    system_settings.change("ClaimReviewAmount", "1,000.00", "tester")
    _, unpriced = send(claim("B", ("29881", "999.99", "20260311")), claim("C", ("70553", "2000", "20260311")))
    examining.price_by_hand(unpriced, {1: 100000}, "Agreed.", "ada", seen=0)
    assert outcomes() == ["high_amount", 39999, "high_amount"]
    accept(unpriced)
    assert unpriced.paid == 80000


def test_dates_that_run_past_coverage_or_the_year_pend(send, load):
    load(xml_file(change(110001, [("HLT", "2026-01-01", "2026-03-10")])))
    send(claim("A", VISIT), swaps={"D8*20260310": "RD8*20260310-20260312"})
    later = {"D8*20260310": "RD8*20261231-20270101"}
    send(claim("B", VISIT, patient="CHIDI"), swaps=later, received=date(2027, 2, 1))
    assert outcomes() == ["split_dates"] * 2


def test_an_unknown_plan_that_ended_long_ago_pends_nothing(send, load):
    load(xml_file(change(110001, [("OLD", "2015-01-01", "2015-12-31")])))
    send(claim("A", VISIT))
    assert outcomes() == [7500]


@pytest.mark.parametrize(
    ("plan", "tax_id", "outcome"), [("HDP", "", "other_coverage"), ("DEN", "", 7500), ("HDP", "900000077", 7500)]
)
def test_a_child_who_is_covered_in_another_family_too_pends(send, load, plan, tax_id, outcome):
    zoe = {"TaxId": tax_id, "FirstName": "Zoe", "LastName": "Okafor", "BirthDate": "2015-06-30"}
    coverage = [(plan, "2026-01-01")]
    assert load(xml_file(subscriber(5, coverage), dependent(6, 5, coverage=coverage, **zoe))).run.counts["added"] == 2
    send(claim("A", VISIT, patient="ZOE"))
    assert outcomes() == [outcome]


def hospital(load_claims, control, *swaps):
    data = (CLAIMS / "institutional.837").read_bytes().replace(b"000000201", b"%09d" % control)
    for old, new in swaps:
        data = data.replace(old, new)
    load_claims(data, received=RECEIVED)


@pytest.fixture
def room_and_board(world):
    terms = {"copay": 0, "coinsurance_percent": "0", "deductible_applies": False}
    Benefit.objects.create(company=world, plan="HLT", position=9, code_from="0120", code_to="0120", **terms)
    Fee.objects.create(company=world, code="0120", effective=date(2026, 1, 1), amount=150000)


def test_the_days_of_a_stay_must_fit_its_dates_and_be_over_by_its_receipt(room_and_board, load_claims):
    hospital(load_claims, 1, (b"DA*2", b"DA*4"))
    dated = [(b"20260701-20260703", b"20260831-20260903"), (b"SE*53", b"SE*55")]
    dated += [(b"UN*4~", b"UN*4~DTP*472*D8*20260831~")]
    hospital(load_claims, 2, *dated, (b"DA*2~", b"DA*3~DTP*472*D8*20260831~"))
    hospital(load_claims, 3, *dated, (b"DA*2~", b"DA*2~DTP*472*D8*20260831~"))
    assert outcomes()[1::2] == ["too_many_units", "split_dates", 300000]


def test_overlapping_stays_and_non_covered_charges_pend(room_and_board, load_claims):
    hospital(load_claims, 1)
    hospital(load_claims, 2, (b"20260701-20260703", b"20260702-20260704"))
    hospital(load_claims, 3, (b"20260701-20260703", b"20260703-20260705"))
    hospital(load_claims, 4, (b"20260701-20260703", b"20260801-20260803"), (b"DA*2", b"DA*2**100"))
    assert outcomes()[1::2] == [300000, "overlapping_stay", 300000, "non_covered"]


@pytest.mark.parametrize(
    ("line", "day", "pends"),
    [(b"DA*2~", b"0801", True), (b"DA*2~", b"0630", True), (b"UN*4~", b"0627", True), (b"UN*4~", b"0628", False)],
)
def test_a_stay_pends_for_a_line_outside_it_but_an_outpatients_line_goes_by_its_date(
    room_and_board, load_claims, line, day, pends
):
    dated = (line, line + b"DTP*472*D8*2026" + day + b"~"), (b"SE*53", b"SE*54")
    hospital(load_claims, 1, *dated, (b"20260610-20260610", b"20260501-20260501"))
    assert outcomes() == [0, "outside_stay" if pends else 300000]


def test_a_medicaid_agencys_demand_pends(world, load_claims):
    hospital(load_claims, 1, (b"*0900*CH", b"*0900*31"))
    assert outcomes() == ["unhandled_part"] * 2


def test_a_service_billed_again_at_another_charge_pends(send):
    send(claim("A", VISIT))
    [again] = send(claim("B", ("99213", "155.00", "20260310")))
    assert outcomes() == [7500, "possible_duplicate"]
    accept(again)
    assert outcomes() == [7500, 7500]


def test_the_same_service_by_another_rendering_provider_is_no_duplicate(send):
    for npi in ("1777777776", "1666666668", "1777777776"):
        send(claim("A", VISIT), swaps=rendered_by(npi))
    assert outcomes() == [7500, 7500, "denied"]


@pytest.mark.parametrize("npis", [("1777777767", "1777777776"), ("1777777776", "1777777767")])
def test_a_mistyped_rendering_npi_is_paid_but_cannot_get_a_service_paid_twice(send, npis):
    for npi in (*npis, npis[0]):
        send(claim("A", VISIT), swaps=rendered_by(npi))
    assert outcomes() == [7500, "possible_duplicate", "denied"]


def test_the_same_filling_in_another_tooth_is_no_duplicate(world, load, load_claims):
    load(xml_file(change(110001, [("DEN", "2026-01-01")])))
    for code in ("D0120", "D1110", "D2392"):
        Fee.objects.create(company=world, code=code, effective=date(2026, 1, 1), amount=10000)
    for control, tooth in enumerate([b"30", b"31", b"30"]):
        data = (CLAIMS / "dental.837").read_bytes().replace(b"000000301", b"%09d" % control)
        load_claims(data.replace(b"JP*30", b"JP*" + tooth), received=RECEIVED)
    assert outcomes()[1::2] == [8000, 8000, "denied"]


def test_an_original_is_no_duplicate_of_the_copy_that_an_examiner_had_priced(send):
    original, copy = send(claim("A", VISIT), claim("B", VISIT))
    examining.adjudicate_again(copy, "ada", seen=1, override_duplicates=True)
    examining.adjudicate_again(original, "ada", seen=1)
    assert outcomes() == [7500, 7500]


def test_a_pended_claim_is_a_duplicate_of_a_later_one_that_was_paid_meanwhile(send):
    first, _ = send(claim("A", VISIT, patient="NOBODY"), claim("B", VISIT))
    examining.adjudicate_again(first, "ada", seen=0, member=Member.objects.get(number="900110001"))
    assert outcomes() == ["denied", 7500]


def test_a_replacement_takes_its_originals_place(send):
    send(claim("A", VISIT))
    send(claim("R", ("99214", "200.00", "20260310"), frequency="7", original=1))
    assert outcomes() == ["replaced", 11500]


def test_a_replacement_that_pends_leaves_its_original_standing_until_it_is_decided(send):
    send(claim("A", VISIT))
    [pended] = send(claim("R", ("99215", "300.00", "20260310"), frequency="7", original=1))
    send(claim("S", ("99214", "200.00", "20260310"), frequency="7", original=2), claim("B", VISIT))
    assert outcomes() == [7500, "no_fee", "no_original", "denied"]
    examining.price_by_hand(pended, {1: 20000}, "Agreed.", "ada", seen=0)
    assert outcomes()[:2] == ["replaced", 17500]


def test_a_replacement_may_add_a_service_from_after_its_original_was_received(send):
    send(claim("A", VISIT), received=date(2026, 3, 11))
    send(claim("R", VISIT, ("99213", "150.00", "20260320"), frequency="7", original=1))
    assert outcomes() == ["replaced", 15000]


def test_a_replacement_may_put_right_the_id_of_a_patient_who_was_not_found(send):
    send(claim("A", VISIT, insured="555"), claim("R", VISIT, frequency="7", original=1))
    assert outcomes() == ["replaced", 7500]


@pytest.mark.parametrize("patient", ["ADA", "TWIN", "NOBODY"])
def test_a_void_that_names_another_patients_claim_pends(send, patient):
    _, void = send(claim("A", VISIT, patient="ZOE"), claim("V", VISIT, patient=patient, frequency="8", original=1))
    assert outcomes() == [7500, "other_patient"]
    accept(void)
    assert outcomes() == ["voided", "voided"]


def test_a_void_with_the_providers_npi_and_another_tax_id_pends(send):
    send(claim("A", VISIT))
    send(claim("V", VISIT, frequency="8", original=1), swaps={"990000001": "990000666"})
    assert outcomes() == [7500, "other_provider"]


def test_a_void_that_is_addressed_to_another_payer_pends(send):
    send(claim("A", VISIT))
    elsewhere = {"PR*2*SLUICE HEALTH*****PI*SH01": "PR*2*OTHER MUTUAL*****PI*OM77"}
    [void] = send(claim("V", VISIT, frequency="8", original=1), swaps=elsewhere)
    assert outcomes() == [7500, "other_payer"]
    accept(void)
    assert outcomes() == ["voided", "voided"]


def test_a_test_claim_is_never_an_original(send):
    send(claim("T", VISIT), claim("U", VISIT, frequency="8", original=1), usage="T")
    send(claim("R", VISIT, frequency="7", original=1))
    assert outcomes() == ["denied", "denied", "no_original"]


def test_a_fee_that_changes_in_mid_batch_has_the_batch_computed_again(send, world, at):
    def raise_fee(lease):
        if lease.batch.stage == "adjudicate" and Fee.objects.filter(code="99213", amount=10000).update(amount=12000):
            lock_reference([world.pk])

    with at("computed", raise_fee):
        send(claim("A", VISIT))
    assert outcomes() == [9500]


def test_a_member_who_is_deactivated_during_a_run_pends_the_claim(send, at):
    def undo_enrollment(lease):
        if lease.batch.stage == "adjudicate" and not (file := IntakeFile.objects.get()).reversed_at:
            reverse(file, "tester")

    with at("computed", undo_enrollment):
        [found] = send(claim("A", VISIT))
    assert (outcomes(), found.member_id) == (["no_member"], None)


def test_a_familys_deductible_stays_met_when_its_subscriber_arrives(send, load):
    children = [
        dependent(number, 5, FirstName=name, BirthDate="2015-06-30") for number, name in [(6, "Zoe"), (7, "Ada")]
    ]
    load(xml_file(*children, independent=True))
    family = Member.objects.get(search_name__endswith="zoe", family__number__endswith="005").family.number
    knee = ("29881", "500.00", "20260310")
    send(*(claim(name, knee, patient=name, insured=family) for name in ("ZOE", "ADA")))
    load(xml_file(subscriber(5, FirstName="Amara", BirthDate="1980-03-14")))
    send(claim("C", SCAN, insured=family))
    assert outcomes() == [0, 0, 33600]
    send(claim("V", knee, patient="ZOE", insured=family, frequency="8", original=1), claim("D", knee, insured=family))
    assert outcomes()[-1] == 0


def test_an_internal_error_pends_a_familys_claims_as_such(send, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(batch, "screen", lambda review: 1 / 0)
        _, second = send(claim("A", SCAN), claim("B", VISIT))
        lifecycle.discard_set_aside(Run.objects.get(kind="adjudication"), "tester")
        work.drain()
    assert outcomes() == ["internal_error"] * 2
    examining.adjudicate_again(second, "ada", seen=0)
    assert second.paid == 7500


def test_claims_and_keys_that_version_1_stored_still_work(send, monkeypatch):
    first_keys = duplicates.NAMESPACE.replace('"UNITS"', '"UNITS" key="primary"').replace(
        '"CENTS"', '"CENTS" key="primary"'
    )
    with monkeypatch.context() as patch:
        patch.setattr(duplicates, "NAMESPACE", first_keys)
        _, pended = send(claim("A", VISIT), claim("B", SCAN, patient="NOBODY"), swaps=rendered_by("1777777776"))
    for row in N837.objects.all():
        del row.fields["edition"]
        row.fields["lines"] = [{"code": line["code"]} for line in row.fields["lines"]]
        row.save()
    import_module("claims.migrations.0005_keys_by_service").key_by_service(apps, SimpleNamespace(connection=connection))

    send(claim("C", VISIT), claim("D", ("99213", "155.00", "20260310")), swaps=rendered_by("1777777776"))
    send(claim("E", VISIT), swaps=rendered_by("1666666668"))
    examining.adjudicate_again(pended, "ada", seen=0, member=Member.objects.get(number="900110001"))
    assert outcomes() == [7500, 0, "denied", "possible_duplicate", 7500]


def test_waiting_rows_of_an_earlier_edition_are_read_again_for_conversion(send, monkeypatch):
    def earlier_edition(*arguments):
        return replace(read_fields(*arguments), edition=1, prior_payers_paid=0)

    monkeypatch.setattr(debatching, "read_fields", earlier_edition)
    [converted] = send(claim("A", VISIT, prior_payers_paid="100", owed="20"))
    assert (converted.status, converted.prior_payers_paid) == ("paid", 10000)
