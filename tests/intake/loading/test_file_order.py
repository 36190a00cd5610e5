"""Several files: their order, repeats, the gate, and stopping one."""

import pytest

from engine.errors import Refused
from engine.models import Run
from engine.nodes import work
from engine.runs import leases, lifecycle
from engine.runs.progress import blocker
from intake.models import IntakeFile
from intake.services import loads
from intake.services.definitions.profiles import create_profile, edit_schema
from tests.builders import change, dependent, errors, member, members, outcomes, roster, status, subscriber, xml_file

FIRST, SECOND = xml_file(subscriber(1, City="First")), xml_file(subscriber(1, City="Second"))


def city(number=1):
    return member(number)["data"]["Address"]["City"]


def fresh(file):
    return IntakeFile.objects.get(pk=file.pk)


@pytest.fixture
def held(load):
    load(FIRST), load(SECOND)
    return load(FIRST)


def test_dependent_files_go_in_order_of_arrival_across_profiles(queue, profile, batch_size):
    create_profile(profile.group, "Dental", profile.definition, "tester")
    batch_size(3)
    large = queue(xml_file(*roster(10, City="Large")))
    small = queue(xml_file(change(28, City="Small"), profile="Dental"))
    while status(small) != "waiting":
        work.work_one()
    assert blocker(fresh(small).run) == large.run
    work.drain()
    assert (outcomes(small), city(28)) == (["changed"], "Small")


def test_an_independent_file_passes_a_large_one_and_a_held_one(queue, held, batch_size):
    batch_size(1)
    large = queue(xml_file(*roster(10)), independent=True)
    small = queue(xml_file(subscriber(99), independent=True))
    while status(small) != "completed":
        assert work.work_one()
    assert (status(large), status(held)) == ("running", "held")


def test_the_same_bytes_again_are_already_loaded(load, profile):
    assert load(FIRST) == load(FIRST)
    assert profile.files.count() == 1


def test_the_same_bytes_load_again_with_other_options_or_another_profile_version(load, profile):
    first, independent = load(FIRST), load(FIRST, independent=True)
    profile.refresh_from_db()
    edit_schema(profile, profile.current.schema_xml.replace("Surname", "Family Name"), 1, "tester", "")
    edited = load(FIRST, independent=True)
    assert len({first, independent, edited}) == 3
    assert outcomes(independent) == outcomes(edited) == ["unchanged"]


def test_the_same_bytes_as_an_unfinished_load_resume_it(queue, work_until):
    file = queue(FIRST)
    work_until(file, "preview")
    assert queue(FIRST) == file


def test_the_same_bytes_as_an_older_file_are_held_and_later_files_wait(load, held):
    later = load(xml_file(change(1, State="MA")))
    assert (status(held), status(later), city()) == ("held", "waiting", "Second")
    assert held.run.counts == {"changed": 1}
    loads.release(held, "tester")
    work.drain()
    assert (status(held), status(later)) == ("completed", "completed")
    assert member(1)["data"]["Address"] == {"City": "First", "State": "MA"}


def test_discarding_a_held_file_lets_later_ones_go(load, held):
    later = load(xml_file(change(1, State="MA")))
    loads.discard(held, "tester")
    work.drain()
    assert (status(held), status(later), city()) == ("cancelled", "completed", "Second")
    assert fresh(held).run.counts == {"not_applied": 1}


def test_a_hold_cannot_be_got_round(load, held):
    with pytest.raises(Refused):
        lifecycle.cancel(held.run, "tester")
    assert load(FIRST) == held
    assert status(load(FIRST, independent=True)) == "held"
    loads.discard(held, "tester")
    lifecycle.retry(held.run, "tester")
    work.drain()
    assert (status(held), city()) == ("held", "Second")


def test_a_dry_run_changes_nothing_and_release_plans_it_again(load):
    dry = load(xml_file(subscriber(1, City="Dry"), dependent(2, of=1)), dry_run=True)
    assert (status(dry), dry.run.counts, members()) == ("checked", {"added": 2}, [])
    load(FIRST)
    loads.release(dry, "tester")
    work.drain()
    assert (status(dry), outcomes(dry), city()) == ("completed", ["changed", "added"], "Dry")
    with pytest.raises(Refused, match="Only a held file"):
        loads.release(fresh(dry), "tester")


def test_a_dry_run_is_not_a_load_of_its_bytes(load):
    dry = load(FIRST, dry_run=True)
    assert load(FIRST) != dry
    assert outcomes(load(FIRST, dry_run=True)) == ["unchanged"]


def test_release_uses_the_profile_as_it_now_stands(load, profile):
    dry = load(xml_file(subscriber(1, Gender="W")), dry_run=True)
    profile.refresh_from_db()
    edit_schema(profile, profile.current.schema_xml.replace('"Female"', '"Female, W"'), 1, "tester", "")
    loads.release(dry, "tester")
    work.drain()
    assert fresh(dry).run.counts == {"added": 1}


@pytest.mark.parametrize(
    ("one", "other", "second_outcome"),
    [
        (change(1, City="A"), change(1, State="MA"), "changed"),
        (subscriber(7, City="A"), subscriber(7, State="MA"), "changed"),
        (subscriber(7), subscriber(8, SubscriberId="900000007"), "rejected"),
        (dependent(None, of=1, City="A"), dependent(None, of=1, State="MA"), "changed"),
    ],
    ids=["both-change", "both-add", "two-subscribers", "no-id"],
)
def test_two_files_planned_at_once_take_effect_one_after_the_other(load, queue, one, other, second_outcome):
    load(xml_file(subscriber(1)))
    files = [queue(xml_file(record, independent=True)) for record in (one, other)]
    while {fresh(file).run.stage for file in files} != {"admission"}:
        # Keep whichever has reached the gate there, so that both plans rest on the same members.
        Run.objects.filter(stage="admission").update(status="stalled")
        assert work.work_one()
    Run.objects.filter(stage="admission").update(status="running")
    work.drain()
    assert outcomes(max(map(fresh, files), key=lambda file: file.admission_sequence)) == [second_outcome]
    if second_outcome == "changed":
        assert {"City": "A", "State": "MA"} in [found["data"].get("Address") for found in members()]


def test_only_a_file_that_overlaps_waits_for_one_that_is_applying(queue, work_until, batch_size):
    batch_size(1)
    applying = queue(xml_file(*roster(2, City="A")))
    work_until(applying, "subscribers", more=1)
    Run.objects.filter(pk=applying.run_id).update(status="stalled")
    apart = queue(xml_file(subscriber(50), independent=True))
    work.drain()
    overlapping = queue(xml_file(subscriber(4, State="MA"), independent=True))
    work.drain()
    assert (status(apart), status(overlapping)) == ("completed", "waiting")
    lifecycle.retry(applying.run, "tester")
    work.drain()
    assert member(4)["data"]["Address"] == {"City": "A", "State": "MA"}


@pytest.mark.parametrize(
    ("stage", "applied"), [("split", 0), ("parse", 0), ("preview", 0), ("subscribers", 1), ("dependents", 5)]
)
def test_a_cancelled_load_counts_what_it_applied_and_can_be_resumed(queue, work_until, batch_size, stage, applied):
    batch_size(1)
    file = queue(xml_file(*roster(3, Salary="10")))
    work_until(file, stage, more=int(stage != "split"))
    lifecycle.cancel(file.run, "tester")
    work.drain()
    assert len(members()) == file.run.counts.get("added", 0) == outcomes(file).count("added") == applied
    assert sum(file.run.counts.values()) == (0 if stage == "split" else 9)
    assert queue(xml_file(*roster(3, Salary="10"))) == file
    work.drain()
    assert (fresh(file).run.counts, len(members()), fresh(file).values["Payroll"]) == ({"added": 9}, 9, "30.00")


@pytest.mark.parametrize("stage", ["preview", "subscribers"])
def test_a_cancelled_load_cannot_be_retried_over_a_later_one(queue, load, work_until, stage):
    file = queue(FIRST)
    work_until(file, stage)
    lifecycle.cancel(file.run, "tester")
    load(SECOND)
    with pytest.raises(Refused, match="loaded since"):
        lifecycle.retry(file.run, "tester")
    assert city() == "Second"


@pytest.mark.parametrize(("stage", "lost"), [("parse", 3), ("preview", 3), ("subscribers", 3), ("dependents", 2)])
def test_a_record_that_keeps_failing_is_set_aside_and_only_its_family_is_lost(load, at, batch_size, stage, lost):
    if stage == "dependents":
        batch_size(5)  # Or the subscribers' batch would apply all six.

    def fail(lease):
        batch = lease.batch
        if batch.stage == stage and batch.skip <= (4 if stage == "parse" else 1) < batch.skip + batch.size:
            raise ValueError("900000004")

    with at("computed", fail):
        file, later = load(xml_file(*roster(3, Salary="10"))), load(xml_file(subscriber(50)))
    assert (status(file), status(later)) == ("stalled", "waiting")
    lifecycle.discard_set_aside(file.run, "tester")
    work.drain()
    assert fresh(file).run.counts == {"added": 9 - lost, "rejected": lost}
    assert (len(members()), status(later)) == (10 - lost, "completed")
    assert any("staff discarded it" in message for _, _, message in errors(file))
    assert fresh(file).values["Payroll"] == ("30.00" if stage == "dependents" else "20.00")


def stages_with_batches(file):
    return list(file.run.batches.filter(status="done").order_by("pk").values_list("stage", flat=True))


def test_one_batch_applies_a_small_file_and_finishes_it_unless_it_alters_members(load):
    adding, altering = load(xml_file(*roster(2, Salary="10"))), load(xml_file(*roster(2, Salary="20", City="A")))
    assert stages_with_batches(adding)[-2:] == ["admission", "subscribers"]
    assert stages_with_batches(altering)[-3:] == ["admission", "subscribers", "finish"]
    for file, payroll in (fresh(adding), "20.00"), (fresh(altering), "40.00"):
        assert (file.run.status, file.run.stage, file.values["Payroll"]) == ("completed", "finish", payroll)
        assert file.finish_sequence > file.admission_sequence
        assert not file.changes.filter(applied=False).exists()


def test_a_fault_in_finishing_stalls_that_stage_and_costs_no_family(load, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("intake.services.loading.applying.write_back", lambda load: 1 / 0)
        file = load(xml_file(*roster(2)))
    assert (status(file), fresh(file).run.stage, len(members())) == ("stalled", "finish", 6)
    lifecycle.retry(file.run, "tester")
    work.drain()
    assert (status(file), fresh(file).run.counts) == ("completed", {"added": 6})


def test_a_file_is_not_finished_while_another_worker_has_one_of_its_batches(queue, work_until, batch_size):
    batch_size(1)
    file = queue(xml_file(subscriber(1), subscriber(2)))
    work_until(file, "subscribers")
    slow = leases.claim(None)
    work.drain()
    assert (fresh(file).finish_sequence, len(members())) == (None, 1)
    work.work(slow)
    assert (status(file), len(members())) == ("completed", 2)


@pytest.mark.parametrize("tried_first", [True, False])
def test_a_dry_run_does_not_get_older_bytes_past_their_hold(load, tried_first):
    dry = tried_first and load(FIRST, dry_run=True)
    load(FIRST), load(SECOND)
    if not tried_first:
        dry = load(FIRST, dry_run=True)
        assert dry.notices[0].startswith("A real load would be held.")
    for expected in [("held", "Second"), ("completed", "First")]:
        loads.release(fresh(dry), "tester")
        work.drain()
        assert (status(dry), city()) == expected
