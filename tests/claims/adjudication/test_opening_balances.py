import pytest

from claims.models import Claim, OpeningBalance, Plan
from claims.rules.reference.balances import Named, whose
from claims.rules.reference.tables import Mistake
from claims.services.accumulators import opening
from claims.services.adjudication.batch import family_guard
from engine.errors import Refused
from engine.models import AccessEvent
from engine.runs import guards
from intake.models import Member
from intake.rules.members.covered import Covered
from intake.services import identity
from tests.claims.balances import AMARA, CHIDI, HEADINGS, SCAN, load_balances
from tests.claims.billing import claim


def standing():
    return list(OpeningBalance.objects.filter(replaced=False).order_by("pk").values_list("year", "deductible"))


def test_a_balance_counts_toward_the_deductible_and_loading_it_twice_changes_nothing(world, send, sluice, tmp_path):
    (file := tmp_path / "opening.csv").write_text(f"{HEADINGS}\n{AMARA},hlt,2026-04-30,400.00,400.00\n")
    sluice("claims", "balances", file)
    sluice("claims", "balances", file)
    assert list(OpeningBalance.objects.values_list("plan", "file_name", "row")) == [("HLT", "opening.csv", 2)]
    assert AccessEvent.objects.filter(subject__startswith="Loaded opening balances").count() == 1
    assert send(claim("A", SCAN))[0].paid == 25600


def test_a_later_row_replaces_the_earlier_within_a_file_and_across_files(world, send):
    load_balances(world, f"{AMARA},HLT,2026-04-30,100,100", f"{AMARA},HLT,2026-02-01,200,200")
    assert standing() == [(2026, 20000)]
    loaded = load_balances(world, f"{AMARA},HLT,2025-12-31,500,500", f"{AMARA},HLT,2026-05-01,400,400")
    assert loaded.counts == {"added": 1, "replaced": 1, "unchanged": 0}
    assert (standing(), OpeningBalance.objects.count()) == ([(2025, 50000), (2026, 40000)], 3)
    assert send(claim("A", SCAN))[0].paid == 25600


def test_the_date_gives_the_plan_year(world, send):
    Plan.objects.update(year_start_month=7)
    load_balances(world, f"{AMARA},HLT,2025-08-01,400,400", f"{AMARA},HLT,2026-07-01,100,100")
    assert standing() == [(2025, 40000), (2026, 10000)]


def test_relatives_balances_meet_the_family_deductible(world, send):
    rows = f"{CHIDI},HLT,2026-04-30,500,500,,", f"{AMARA},HLT,2026-04-30,480,480,2015-06-30,zoe"
    load_balances(world, *rows, more=",birth_date,first_name")
    assert send(claim("A", SCAN))[0].paid == 32000


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("900999999,HLT,2026-04-30,1,1,", 'row 3, "member": the value is no member\'s id'),
        (f"{AMARA},XYZ,2026-04-30,1,1,", 'row 3, "plan": "XYZ" is not among the plans'),
        (f"{AMARA},HLT,2026-04-30,-1,1,", 'row 3, "deductible": "-1" is negative'),
        (f"{AMARA},HLT,2026-04-30,1,,", 'row 3, "out_of_pocket": the value is missing'),
        (f"{AMARA},HLT,03/04/2026,1,1,", 'row 3, "date": "03/04/2026" is ambiguous'),
        (f"{AMARA},HLT,2026-04-30,1,1,77", 'row 3, "group": "77" has no member with this id'),
        (f"{AMARA},HLT,2026-04-30,1,000,1,2012", "row 3: it has more values"),
    ],
)
def test_a_bad_row_refuses_the_file_with_its_cause(world, row, cause):
    with pytest.raises(Refused) as refusal:
        load_balances(world, f"{CHIDI},HLT,2026-04-30,1,1,2012", row, more=",group")
    assert cause in str(refusal.value)
    assert ("900" in str(refusal.value), standing()) == (False, [])


def test_an_id_of_two_group_customers_needs_the_group():
    twice = [Covered(pk, "7", group, pk, "", "Ann", "Lee", [], 1, True, pk) for pk, group in enumerate("AB")]
    with pytest.raises(Mistake, match="in the groups A, B"):
        whose(Named(twice, twice))
    assert whose(Named(twice, twice), "b") == twice[1]


def test_a_load_makes_a_batch_that_read_the_family_stale(world):
    guard = family_guard(Member.objects.get(number=AMARA).pk)
    before = guards.version(guard)
    load_balances(world, f"{CHIDI},HLT,2026-04-30,1,1")
    assert guards.version(guard) == before + 1


def test_a_preview_is_refused_once_another_load_has_come_between(world):
    table = opening.read_balances(world, "a.csv", f"{HEADINGS}\n{AMARA},HLT,2026-04-30,1,1".encode())
    load_balances(world, f"{AMARA},HLT,2026-04-30,2,2")
    with pytest.raises(Refused, match="since the preview"):
        opening.load_balances(world, "a.csv", list(table.balances.values()), "tester", seen=0)


def test_a_merge_carries_balances_and_the_later_one_stands(world, send):
    kept, duplicate = (Member.objects.get(number=number) for number in (AMARA, "900110008"))
    load_balances(world, f"{AMARA},HLT,2026-04-30,100,100", "900110008,HLT,2026-04-30,400,400")
    assert "1 opening balance will move" in " ".join(identity.consequences(kept, duplicate))
    identity.merge(kept, duplicate, "tester", seen=identity.propose_merge(kept, duplicate).versions)
    assert set(OpeningBalance.objects.values_list("member", "household")) == {(kept.pk, kept.pk)}
    assert load_balances(world, "900110008,HLT,2026-04-30,400,400").counts["unchanged"] == 1
    assert send(claim("A", SCAN))[0].paid == 25600


def test_decided_claims_that_a_late_balance_would_change_are_marked_and_stay_as_they_are(world, send):
    scan, _ = send(claim("A", SCAN), claim("B", ("99213", "100", "20260611")))
    assert load_balances(world, f"{AMARA},HLT,2026-04-30,400,400").claims == 1
    assert list(Claim.objects.filter(difference__isnull=False).values_list("pk", "paid")) == [(scan.pk, 0)]
    assert load_balances(world, f"{AMARA},HLT,2026-04-30,0,0").claims == 0
    assert not Claim.objects.filter(difference__isnull=False).exists()
