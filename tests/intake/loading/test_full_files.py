from datetime import date, timedelta

import pytest
from django.utils import timezone

from engine.errors import Refused
from engine.nodes import work
from intake.models import IntakeProfile
from intake.services.definitions.profiles import create_profile
from intake.services.loads import discard
from intake.services.reports import terminated
from tests.builders import (
    change,
    dependent,
    errors,
    insured,
    member,
    members,
    outcomes,
    roster,
    spans,
    status,
    subscriber,
    tax_id,
    x12_file,
    xml_file,
)
from tests.intake.loading.steps import released

OCTOBER = date(2026, 10, 1)
HLT, DEN = ("HLT", "2026-01-01"), ("DEN", "2026-01-01")


def yesterday():
    return str(timezone.localdate() - timedelta(1))


@pytest.fixture
def full(load):
    return lambda *records, as_of=OCTOBER, **header: load(xml_file(*records, **header), full=True, as_of=as_of)


@pytest.fixture
def rivals(profile):
    IntakeProfile.objects.update(replacing_plans=[["HLT", "DEN"]])


def test_what_is_left_out_ends_and_reopens_when_it_appears_again(load, full):
    load(xml_file(subscriber(1, [HLT, DEN]), dependent(2, 1), dependent(None, 1), subscriber(3)))
    before = members()
    file = full(subscriber(1, [HLT]), dependent(None, 1))
    assert (outcomes(file), terminated(file)) == (["changed", "unchanged"], 2)
    assert (spans(1), spans(2), spans(3)) == ([(*DEN, "2026-09-30"), HLT], *[[(*HLT, "2026-09-30")]] * 2)
    again = full(dependent(None, 1), subscriber(1, [HLT]), as_of=date(2026, 11, 1))
    assert (outcomes(again), terminated(again)) == (["unchanged"] * 2, 0)
    assert status(load(xml_file(change(1, [DEN]), change(2, [HLT]), change(3, [(*HLT, "")])))) == "completed"
    assert members() == before


def test_without_a_date_it_ends_before_its_replacement_or_the_day_received(load, full):
    load(xml_file(subscriber(1), subscriber(2), subscriber(3, [("HLT", "2099-01-01")])))
    full(subscriber(1, [("HLT", "2026-07-01")]), as_of=None)
    assert spans(1) == [(*HLT, "2026-06-30"), ("HLT", "2026-07-01")]
    assert (spans(2), spans(3)) == ([(*HLT, yesterday())], [])


def test_a_future_end_is_brought_forward_and_comes_back_as_it_was(load, full):
    load(xml_file(subscriber(1, [(*HLT, "2026-12-31"), ("DEN", "2025-01-01", "2025-12-31")]), subscriber(2)))
    full(subscriber(2))
    assert spans(1) == [("DEN", "2025-01-01", "2025-12-31"), (*HLT, "2026-09-30")]
    load(xml_file(change(1, [HLT])))
    assert spans(1)[1] == (*HLT, "2026-12-31")


def test_a_profile_ends_only_its_own_coverage(load, full, profile):
    create_profile(profile.group, "Dental", profile.definition, "tester")
    load(xml_file(subscriber(1), subscriber(2)))
    full(subscriber(1, [DEN]), subscriber(2, [DEN]), profile="Dental")
    assert terminated(full(subscriber(1, [DEN]), profile="Dental")) == 1
    assert (spans(1), spans(2)) == ([DEN, HLT], [(*DEN, "2026-09-30"), HLT])
    full(subscriber(2))
    assert spans(1) == [DEN, (*HLT, "2026-09-30")]


def test_an_empty_field_is_cleared_and_one_that_is_not_carried_is_kept(load, full):
    load(xml_file(subscriber(1, Salary="10", City="Reno", State="NV")))
    full(subscriber(1, Salary="", City=""))
    assert "Salary" not in member(1)["data"]["Person"] and member(1)["data"]["Address"] == {"State": "NV"}


def test_a_members_records_together_say_what_is_left_out(load, full):
    load(xml_file(subscriber(1, [HLT, DEN])))
    assert outcomes(full(subscriber(1, [HLT]), subscriber(1, [DEN]))) == ["unchanged"] * 2
    assert outcomes(full(subscriber(1, [DEN], Gender="?"), subscriber(1, [HLT]))) == ["rejected", "unchanged"]
    assert spans(1) == [DEN, HLT]


def test_a_member_whose_record_is_rejected_is_not_left_out(load, full):
    load(xml_file(subscriber(1), dependent(2, 1), dependent(None, 1)))
    before = members()
    file = full(subscriber(1, BirthDate="soon"), dependent(2, 1), dependent(None, 1))
    assert (status(file), outcomes(file), members()) == ("completed_with_errors", ["rejected"] * 3, before)


@pytest.mark.parametrize("record", [subscriber(2, TaxId="9.00E+08"), dependent(None, 1, BirthDate="soon")])
def test_a_record_whose_member_cannot_be_told_holds_a_full_file(load, full, record):
    load(xml_file(subscriber(1), subscriber(2), dependent(None, 1)))
    before = members()
    file = full(subscriber(1), record)
    assert (status(file), members()) == ("held", before) and "cannot be told whom 1 record is" in file.run.message


def test_clearing_a_stated_end_holds_the_file(load, full):
    load(xml_file(subscriber(1, [(*HLT, "2026-06-30")])))
    assert status(full(subscriber(1))) == "completed"
    file = full(subscriber(1, [(*HLT, "")]))
    assert (status(file), spans(1)) == ("held", [(*HLT, "2026-06-30")])
    assert (status(released(file)), spans(1)) == ("completed", [HLT])


def test_an_834_says_whether_it_is_full_and_otherwise_the_profile_does(load):
    load(xml_file(subscriber(1), subscriber(2), subscriber(3)))
    IntakeProfile.objects.update(full_by_default=True)
    audits = [insured(number, "030", "HD*030**HLT", "DTP*348*D8*20260101") for number in (1, 2)]
    assert terminated(load(x12_file(*audits, purpose="2"))) == 0
    file = load(x12_file(*audits, purpose="RX"))
    assert (outcomes(file), terminated(file), spans(3)) == (["unchanged"] * 2, 1, [(*HLT, yesterday())])
    assert terminated(load(xml_file(subscriber(1)))) == 1


def test_an_absent_dependent_follows_the_subscriber_and_is_ended(load, full):
    load(xml_file(subscriber(1), dependent(2, 1)))
    full(subscriber(1, SubscriberId="F1"))
    assert (member(2)["data"]["Person"]["SubscriberId"], spans(2)) == ("F1", [(*HLT, "2026-09-30")])


def test_starting_a_plan_ends_its_rival_and_a_roster_of_both_is_stable(load, full, rivals):
    load(xml_file(subscriber(1), subscriber(2)))
    load(xml_file(change(1, [("DEN", "2026-07-01")]), change(2, [DEN])))
    assert (spans(1), spans(2)) == ([("DEN", "2026-07-01"), (*HLT, "2026-06-30")], [DEN])
    file = full(subscriber(1, [(*HLT, ""), ("DEN", "2026-07-01", "")]), subscriber(2, [DEN]))
    assert (status(file), outcomes(file)) == ("completed", ["unchanged"] * 2)
    assert "same day" in errors(load(xml_file(subscriber(3, [HLT, DEN]))))[0][2]


def test_a_switch_of_plans_is_no_ending(load, full, rivals):
    load(xml_file(*(subscriber(number) for number in range(1, 9))))
    assert status(full(*(subscriber(number, [("DEN", "2026-10-01")]) for number in range(1, 9)))) == "completed"


@pytest.mark.parametrize(("covered", "ended", "held"), [(10, 4, False), (10, 5, True), (50, 5, False), (50, 6, True)])
def test_ending_too_much_coverage_holds_a_file(load, full, covered, ended, held):
    everyone = [subscriber(number) for number in range(1, covered + 1)]
    load(xml_file(*everyone))
    file = full(*everyone[ended:])
    assert (status(file), terminated(file), len(spans(1)[0])) == ("held" if held else "completed", ended, 3 - held)


@pytest.mark.parametrize(("good", "bad", "held"), [(1, 19, False), (1, 20, True), (80, 20, False), (80, 21, True)])
def test_too_many_rejections_hold_a_file(load, good, bad, held):
    records = [subscriber(number, Gender="?" if number > good else None) for number in range(1, good + bad + 1)]
    assert (status(load(xml_file(*records))), len(members())) == (
        ("held", 0) if held else ("completed_with_errors", good)
    )


def test_later_files_wait_behind_a_hold_and_a_release_covers_only_what_was_shown(load, full):
    load(xml_file(*roster(3)))
    held = full(subscriber(1))
    later = load(xml_file(subscriber(50)))
    assert (status(held), status(later)) == ("held", "waiting") and "8 of the 9 covered" in held.run.message
    load(xml_file(subscriber(60), independent=True))
    assert "9 of the 10 covered" in released(held).run.message
    assert (status(released(held)), status(later), spans(50)) == ("completed", "completed", [HLT])


def test_a_released_dry_run_still_meets_its_holds(load):
    load(xml_file(*roster(3)))
    file = load(xml_file(subscriber(1)), full=True, dry_run=True)
    assert (status(file), terminated(file)) == ("checked", 8) and "would be held" in file.notices[0]
    assert status(released(file)) == "held"


def test_a_full_file_is_planned_again_if_an_independent_one_passes_it(load, queue, work_until):
    load(xml_file(subscriber(1)))
    file = queue(xml_file(subscriber(1, Salary="1")), full=True, as_of=OCTOBER)
    work_until(file, "admission")
    type(file.run).objects.filter(pk=file.run_id).update(status="stalled")
    load(xml_file(subscriber(2), independent=True))
    type(file.run).objects.filter(pk=file.run_id).update(status="running")
    work.drain()
    assert spans(2) == [(*HLT, "2026-09-30")]


def test_the_command_counts_the_terminated_and_exits_3_on_a_hold(load, sluice, tmp_path):
    load(xml_file(*roster(3)))
    (path := tmp_path / "roster.xml").write_bytes(xml_file(subscriber(1)))
    held = sluice("intake", "load", path, "--full", "--as-of", "2026-10-01", "--json")
    assert (held.status, held.json["status"], held.json["terminated"]) == (3, "held", 8)
    done = sluice("intake", "release", held.json["file"], "--json")
    assert (done.status, done.json["status"], done.json["terminated"]) == (0, "completed", 8)
    assert (
        sluice("intake", "load", path, "--full", "--as-of", "2026-10-01", "--json").json["status"] == "already_loaded"
    )
    undone = sluice("intake", "reverse", held.json["file"], "--json")
    assert (undone.status, undone.json["restored"], spans(2)) == (0, 8, [HLT])
    assert tax_id(2) not in undone.out


def test_an_as_of_date_far_away_is_refused(queue):
    with pytest.raises(Refused, match="as-of"):
        queue(xml_file(subscriber(1)), full=True, as_of=date(1, 1, 1))


def test_a_plan_that_starts_again_after_a_gap_counts_as_ended(load, full):
    load(xml_file(*(subscriber(number) for number in range(1, 9))))
    assert status(full(*(subscriber(number, [("HLT", "2026-10-02")]) for number in range(1, 9)))) == "held"


def test_a_full_file_with_no_records_is_held_and_one_behind_it_can_be_discarded(load, full):
    load(xml_file(subscriber(1)))
    held, behind = full(), load(xml_file(subscriber(2)))
    assert "no records" in held.run.message
    discard(behind, "tester")
    discard(held, "tester")
    work.drain()
    assert [each["id"] for each in members()] == [tax_id(1)]


def test_a_rejected_child_whose_name_may_be_mistyped_holds_a_full_file(load, full):
    load(xml_file(subscriber(1), dependent(None, 1, FirstName="Kid")))
    assert status(full(subscriber(1), dependent(None, 1, FirstName="Kidd", Gender="?"))) == "held"
