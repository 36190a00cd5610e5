import pytest
from django.db.models import Sum

from claims.models import Claim
from claims.services.adjudication.examining import adjudicate_again
from claims.services.adjudication.retroactive_changes import mark_claims
from engine.runs import lifecycle
from intake.models import IntakeFile
from intake.services.loading.applying import Finish
from intake.services.loading.reversal import reverse
from tests.builders import EXAMPLES, change, xml_file
from tests.claims.billing import RECEIVED, bill, claim
from tests.replaying import replayed


@pytest.fixture
def decided(world, load_claims):
    claims = [
        claim("MARCH", ("99213", "150.00", "20260310")),
        claim("MAY", ("99213", "150.00", "20260510")),
        claim("TEETH", ("D0120", "50.00", "20260110")),
        claim("PENDED", ("70553", "50.00", "20260510")),
        claim("SPOUSE", ("99213", "150.00", "20260210"), patient="CHIDI"),
        claim("EARLY", ("99213", "150.00", "20260320"), patient="MEI"),
    ]
    replayed("decided", lambda: load_claims(bill(*claims), received=RECEIVED))


def marked(file):
    return set(Claim.objects.filter(coverage_changed_by=file).values_list("patient_control", flat=True))


@pytest.mark.parametrize(
    ("record", "reached"),
    [
        (change(110001, City="Salem"), set()),
        (change(110001, [("HLT", "2026-01-01", "2026-05-10")]), set()),
        (change(110001, [("HLT", "2026-01-01", "2026-05-09")]), {"MAY"}),
        (change(110001, [("DEN", "2026-09-01")]), {"TEETH"}),
        (change(110008, [("HLT", "2026-03-01", "2026-03-31")]), {"EARLY"}),
    ],
)
def test_a_change_marks_only_the_decided_claims_that_it_bears_on(decided, load, record, reached):
    file = load(xml_file(record))
    assert file.run.counts["changed"] == 1
    assert marked(file) == reached


def test_a_claim_keeps_the_file_that_reached_it_first(decided, load):
    first = load(xml_file(change(110001, [("HLT", "2026-01-01", "2026-04-30")])))
    second = load(xml_file(change(110001, [("HLT", "2026-01-01", "2026-02-28")])))
    assert (marked(first), marked(second)) == ({"MAY"}, {"MARCH"})


def test_a_change_that_is_reversed_is_listed_no_more(decided, load):
    file = load(xml_file(change(110001, [("HLT", "2026-01-01", "2026-04-30")])))
    assert "MAY" in marked(file)
    reverse(file, "tester")
    assert marked(file) == set()


def test_a_file_that_is_cancelled_after_changing_members_marks_their_claims(decided, load, monkeypatch):
    monkeypatch.setattr(Finish, "compute", lambda *_: 1 / 0)
    file = load(xml_file(change(110001, [("HLT", "2026-01-01", "2026-04-30")])))
    assert marked(file) == set()
    lifecycle.cancel(file.run, "tester")
    assert marked(file) == {"MAY"}


def test_with_no_claims_it_costs_one_query(world, load, django_assert_num_queries):
    file = load(xml_file(change(110001, [("HLT", "2026-01-01", "2026-04-30")])))
    assert file.run.counts["changed"] == 1
    with django_assert_num_queries(1):
        mark_claims(file)


def test_the_claims_of_deactivated_members_stay_and_are_marked(decided, load_claims):
    before = list(Claim.objects.order_by("pk").values_list("status", "member"))
    reverse(file := IntakeFile.objects.get(), "tester")
    assert list(Claim.objects.order_by("pk").values_list("status", "member")) == before
    assert {"MARCH", "SPOUSE"} <= marked(file)
    load_claims(bill(claim("LATER", ("99213", "150.00", "20260610")), control=2), received=RECEIVED)
    later = Claim.objects.get(patient_control="LATER")
    assert later.status != "paid" and later.member is None


def test_a_deactivated_members_claim_pends_when_adjudicated_again_until_the_patient_is_enrolled(decided, load):
    march = Claim.objects.get(patient_control="MARCH")
    paid = march.paid
    reverse(IntakeFile.objects.get(), "tester")
    adjudicate_again(march, "tester", seen=march.sequence)
    assert (march.status, march.pend_reason, march.paid) == ("pended", "no_member", 0)
    assert (march.member_id, march.household) == (None, None)
    assert march.entries.aggregate(left=Sum("out_of_pocket")) == {"left": 0}
    load((EXAMPLES / "families.xml").read_bytes() + b"\n")
    adjudicate_again(march, "tester", seen=march.sequence)
    assert (march.status, march.paid, march.member.active) == ("paid", paid, True)
