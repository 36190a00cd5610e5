"""What an 835 says of a claim: the guide's situational rules, which pyx12 does not check."""

from datetime import date

import pytest
from django.utils import timezone
from x12sdk.io import X12ModelReader

from claims.models import Decision, Fee, PaymentRun, Plan, Provider, Remittance
from claims.services.adjudication import examining
from engine.files.storage import open_stored
from tests.claims import files
from tests.claims.advices import deny_pended, found, judged, visit
from tests.claims.billing import RECEIVED, claim
from tests.claims.rich_files import RICH

VISIT, NOT_COVERED = ("99213", "150.00", "20260310"), ("97110", "60.00", "20260310", 3)
DOCTOR, COLLEAGUE = "1777777776", "1666666668"


@pytest.fixture
def remit(world, sluice, tmp_path):
    """Gives the segments of the new 835s, one after another."""

    def remit():
        before = list(Remittance.objects.values_list("pk", flat=True))
        assert sluice("claims", "remit", "--out", tmp_path).status == 0
        made = Remittance.objects.exclude(pk__in=before).order_by("pk")
        return [segment for each in made for segment in judged(open_stored(each.stored).read())]

    return remit


def clp(advice, element):
    return [each[element] for each in advice if each[0] == "CLP"]


def having(advice, tag, qualifier):
    return ["*".join(each[2:]) for each in advice if each[:2] == [tag, qualifier]]


def deny(denied, code):
    examining.deny(denied, code, "A reason.", "tester", seen=denied.sequence, remarks=["N706"])


def test_a_members_denial_is_processed_and_a_correction_names_its_original(send, remit):
    send(visit("A"))
    remit()
    send(claim("A", ("99214", "200.00", "20260310"), frequency="7", original=1), claim("B", NOT_COVERED))
    advice = remit()
    assert (clp(advice, 2), clp(advice, 6), clp(advice, 7)) == (["22", "1", "1"], ["12"] * 3, ["1", "2", "3"])
    assert (having(advice, "REF", "F8"), having(advice, "REF", "1L")) == (["1"], ["2012"] * 3)


def test_a_correction_names_the_claim_that_was_remitted_and_not_one_that_never_was(send, remit):
    send(visit("A"))
    remit()
    send(visit("A", 11, frequency="7", original=1))
    send(visit("A", 12, frequency="7", original=2))
    advice = remit()
    assert (clp(advice, 7), having(advice, "REF", "F8")) == (["1", "3"], ["1"])


def test_only_a_patient_who_is_not_recognised_has_the_status_denied(send, remit):
    stranger, mistaken, member = send(visit("A", patient="NOBODY"), visit("B"), visit("C", 11))
    deny(stranger, "CO-16")
    deny(mistaken, "PR-31")
    deny(member, "CO-50")
    advice = remit()
    assert sorted(zip(clp(advice, 1), clp(advice, 2), clp(advice, 6), strict=True)) == [
        *(("A", "4", "ZZ"), ("B", "4", "12"), ("C", "1", "12"))
    ]


@pytest.mark.parametrize(("plan_type", "billed", "code"), [("EPO", "HM", "14"), ("", "HM", "HM"), ("", "MB", "12")])
def test_the_plans_type_comes_before_the_type_that_was_billed(send, remit, plan_type, billed, code):
    Plan.objects.filter(code="HLT").update(plan_type=plan_type)
    late = claim("LATE", ("99213", "150.00", "20260710"), patient="ISAAC")  # The dental plan is still in force.
    send(visit("A"), late, swaps={"******CI": f"******{billed}"})
    assert clp(remit(), 6) == [code, code]


def test_a_reversal_mirrors_its_payment_though_the_plan_has_changed(send, remit):
    Plan.objects.update(plan_type="HMO")
    send(claim("A", VISIT, NOT_COVERED))
    paid = remit()
    Plan.objects.update(plan_type="POS")
    send(visit("A", frequency="8", original=1))
    reversal = remit()
    assert found(paid, "CLP") + found(reversal, "CLP") == ["A*1*210*75*85*HM*1*11*1", "A*22*-210*-75**HM*1*11*1"]
    assert found(paid, "SVC") == ["HC:99213*150*75**1", "HC:97110*60*0**0**3"]
    assert found(paid, "CAS") == ["CO*45*50", "PR*3*25", "PR*204*60*3"]
    assert (found(paid, "AMT"), found(reversal, "AMT")) == (["AU*150", "B6*100"], ["AU*-150", "B6*-100"])
    assert found(reversal, "SVC") == ["HC:99213*-150*-75**-1", "HC:97110*-60*0**0**-3"]
    assert found(reversal, "CAS") == ["CO*45*-50", "PR*3*-25", "PR*204*-60*-3"]
    for tag in ("NM1", "REF", "LQ"):
        assert found(reversal, tag) == found(paid, tag) != []


@pytest.mark.parametrize("stored_before", [False, True])
def test_a_denial_after_coverage_gives_the_last_covered_day(send, remit, stored_before):
    send(claim("A", ("99213", "150.00", "20260710"), patient="ISAAC"), visit("B"))
    if stored_before:
        denial = Decision.objects.get(outcome="denied")
        del denial.lines[0]["coverage_ended"]
        denial.save()
    advice = remit()
    assert (having(advice, "DTM", "036"), found(advice, "LQ")) == (["20260630"], ["HE*N30"])


@pytest.mark.parametrize(("code", "remark"), [("CO-16", "MA130"), ("CO-96", "N130")])
def test_an_older_denial_gets_the_remark_that_its_reason_demands(send, remit, code, remark):
    [older] = send(visit("A"))
    del older.row.fields["edition"], older.row.fields["lines"][0]["qualifier"]
    older.row.save()
    lines = [{"code": "99213", "charged": 15000, "paid": 0, "adjustments": {code: 15000}}]
    Decision.objects.update(outcome="denied", paid=0, lines=lines)
    advice = remit()
    assert (clp(advice, 2), found(advice, "LQ"), found(advice, "AMT")) == (["1"], [f"HE*{remark}"], [])


@pytest.mark.parametrize(
    ("of_claim", "of_lines", "named", "by_line"),
    [
        (DOCTOR, ["", ""], [f"1*REYES*ANA****XX*{DOCTOR}"], []),
        (DOCTOR, ["", COLLEAGUE], [f"1*REYES*ANA****XX*{DOCTOR}"], [COLLEAGUE]),
        (DOCTOR, ["", "1234567893"], [f"1*REYES*ANA****XX*{DOCTOR}"], ["1234567893"]),
        ("", [DOCTOR, DOCTOR], [f"1******XX*{DOCTOR}"], []),
        ("", ["", DOCTOR], [], [DOCTOR]),
        ("1234567893", ["", ""], [], []),
    ],
)
def test_a_rendering_provider_is_named_where_it_differs(send, remit, of_claim, of_lines, named, by_line):
    after = dict(zip(["HI*ABK:R69", "D8*20260310", "D8*20260311"], [of_claim, *of_lines], strict=True))
    swaps = {old: f"{old}~NM1*82*1*REYES*ANA****XX*{npi}" for old, npi in after.items() if npi}
    send(claim("A", VISIT, ("99213", "150.00", "20260311")), swaps=swaps)
    advice = remit()
    assert (having(advice, "NM1", "82"), having(advice, "REF", "HPI")) == (named, by_line)


def test_a_lines_qualifier_and_place_are_echoed(send, remit):
    send(visit("A"), swaps={"HC:99213*150.00*UN*1**": "ER:99213*150.00*UN*1*22*"})
    deny_pended()
    advice = remit()
    assert (found(advice, "SVC"), clp(advice, 8)) == (["ER:99213*150*0**0**1"], ["22"])


def test_an_insured_patients_name_is_corrected_and_the_contract_is_named(send, remit):
    Provider.objects.update(contract="HILL")
    Fee.objects.filter(code="99213").update(contract="HILL")
    send(visit("A", patient="ISAAC"), visit("B"), visit("C", patient="ZOE"))
    advice = remit()
    assert (having(advice, "NM1", "74"), having(advice, "REF", "CE")) == (["1*O'Brien"], ["HILL"] * 3)


def test_the_835_gives_its_receiver_its_cut_off_and_the_day_on_which_each_claim_came(send, remit):
    send(visit("A"), received=date(2026, 8, 3))
    send(visit("A", 11, frequency="7", original=1))
    advice = remit()
    prepared = PaymentRun.objects.get().prepared_at
    assert (having(advice, "REF", "EV"), having(advice, "DTM", "050")) == (["HARBORBILLING"], ["20260901"])
    assert having(advice, "DTM", "405") == [f"{timezone.localdate(prepared):%Y%m%d}"]


def test_a_denied_secondary_line_with_nothing_owed_has_no_adjustment_of_zero(send, remit):
    send(claim("A", NOT_COVERED, prior_payers_paid="60.00"))
    advice = remit()
    assert (clp(advice, 2), found(advice, "CAS")) == (["2"], ["OA*23*60"])


def test_another_parser_reads_back_the_amounts_that_were_decided(send, load_claims, remit):
    for control, data in enumerate([(files.EXAMPLES / "visits.837").read_bytes(), *RICH.values()], 50):
        load_claims(data.replace(data[90:99], b"%09d" % control), received=RECEIVED)
    paid, *_ = send(visit("A", 20), visit("SECOND", 21, prior_payers_paid="100"), visit("X", patient="NOBODY"))
    deny_pended()
    remit()
    send(visit("A", 20, frequency="8", original=paid.number))
    remit()
    send(visit("B", 22), visit("C", 23))
    remit()
    assert Remittance.objects.filter(carried_forward__gt=0).exists()
    assert Decision.objects.filter(remittance__isnull=False).count() > 15
    for remittance in Remittance.objects.all():
        with X12ModelReader(open_stored(remittance.stored).read().decode()) as reader:
            [advice] = reader.models()
        assert advice.header.bpr_segment.total_actual_provider_payment_amount * 100 == remittance.paid
        read = [each for loop in advice.loop_2000 for each in loop.loop_2100]
        assert list(map(as_read, read)) == list(map(as_decided, remittance.decisions.order_by("pk")))


def as_read(loop):
    def adjustments(line):
        segments = [each.model_dump() for each in line.cas_segment or []]
        return {
            f"{cas['adjustment_group_code']}-{cas[f'adjustment_reason_code_{n}']}": cas[f"monetary_amount_{n}"] * 100
            for cas in segments
            for n in range(1, 7)
            if cas[f"monetary_amount_{n}"] is not None
        }

    lines = [
        (svc.line_item_charge_amount * 100, svc.line_item_provider_payment_amount * 100, adjustments(line))
        for line in loop.loop_2110
        for svc in [line.svc_segment]
    ]
    return int(loop.clp_segment.payer_claim_control_number), loop.clp_segment.claim_payment_amount * 100, lines


def as_decided(decision):
    sign = -1 if decision.outcome == "reversed" else 1
    lines = [
        (sign * line["charged"], sign * line["paid"], {c: sign * n for c, n in line["adjustments"].items() if n})
        for line in decision.lines
    ]
    return decision.claim.number, decision.paid, lines
