import random
from datetime import date
from importlib import import_module
from unittest.mock import Mock

import pytest

from engine.errors import Refused
from engine.nodes import work
from engine.runs import guards, lifecycle
from intake.models import IntakeFile, IntakeProfile, Member, MemberChange
from intake.services import covered
from intake.services.definitions.profiles import create_profile
from intake.services.loading import reversal
from intake.services.loading.context import group_guard
from intake.services.loading.reversal import reverse
from intake.services.loads import release
from intake.services.reports import terminated
from tests.builders import change, dependent, member, members, outcomes, roster, status, subscriber, tax_id, xml_file


def state():
    active = Member.objects.filter(active=True).order_by("pk")
    return members(), list(
        active.values_list("pk", "number", "family", "is_subscriber", "search_name", "notes", "layout")
    )


def test_added_members_are_deactivated_and_come_back_as_themselves(load, company):
    data = xml_file(subscriber(1, Salary="5"), dependent(2, 1), dependent(None, 1))
    file = load(data)
    ids = set(Member.objects.values_list("pk", flat=True))
    assert reverse(file, "tester") == (0, 3)
    assert (status(file), members(), covered.families_named(company.pk, [tax_id(1)])) == (
        "reversed",
        [],
        {tax_id(1): []},
    )
    assert [person.coverage for person in covered.people(ids).values()] == [[]] * 3
    again = load(xml_file(subscriber(1), dependent(2, 1), dependent(None, 1)))
    assert outcomes(again) == ["added"] * 3 and "Salary" not in member(1)["data"]["Person"]
    assert set(Member.objects.filter(active=True).values_list("pk", flat=True)) == ids
    reverse(again, "tester")
    assert outcomes(load(data)) == ["added"] * 3


@pytest.mark.parametrize("later", [change(1, Salary="9"), dependent(2, 1)])
def test_it_is_refused_naming_the_file_that_rests_on_it_until_that_is_reversed(load, later):
    first, other, second = load(xml_file(subscriber(1))), load(xml_file(subscriber(7))), load(xml_file(later))
    with pytest.raises(Refused, match=f"File {second.pk} "):
        reverse(first, "tester")
    reverse(second, "tester")
    reverse(first, "tester")
    assert [each["id"] for each in members()] == [tax_id(7)] and status(other) == "completed"
    with pytest.raises(Refused, match="already been reversed"):
        reverse(first, "tester")


def test_a_dry_run_and_a_file_under_way_cannot_be_reversed(load, queue, work_until, batch_size):
    batch_size(3)
    with pytest.raises(Refused, match="nothing to reverse"):
        reverse(load(xml_file(subscriber(1)), dry_run=True), "tester")
    file = queue(xml_file(*roster(2)))
    work_until(file, "dependents")
    with pytest.raises(Refused, match="is changing"):
        reverse(file, "tester")
    lifecycle.cancel(file.run, "tester")
    assert (reverse(file, "tester"), members()) == ((0, 2), [])
    with pytest.raises(Refused, match="reversed"):
        lifecycle.retry(file.run, "tester")


def test_a_file_that_was_planned_before_the_reversal_is_planned_again(load, queue, work_until):
    first = load(xml_file(subscriber(1)))
    file = queue(xml_file(dependent(2, 1)))
    work_until(file, "admission")
    reverse(first, "tester")
    work.drain()
    assert (outcomes(file), members()) == (["rejected"], [])


def test_later_files_are_checked_before_the_groups_guard_is_taken(load, profile, monkeypatch):
    first, _ = load(xml_file(subscriber(1))), load(xml_file(subscriber(7)))
    guard, seen = group_guard(profile.group_id), []
    before = guards.version(guard)
    monkeypatch.setattr(reversal, "_rests_on", lambda *files: seen.append(guards.version(guard)))
    assert (reverse(first, "tester"), seen) == ((0, 1), [before])


@pytest.mark.parametrize("refusal", ["has since listed", "is changing", "already been reversed"])
def test_what_happens_between_the_check_and_the_undoing_still_refuses_it(load, queue, work_until, monkeypatch, refusal):
    first, check = load(xml_file(subscriber(1))), reversal.check
    meanwhile = {
        "has since listed": lambda: load(xml_file(change(1, Salary="9"))),
        "is changing": lambda: work_until(queue(xml_file(change(1, Salary="9"))), "subscribers"),
        "already been reversed": lambda: reverse(IntakeFile.objects.get(pk=first.pk), "rita"),
    }

    def check_and_be_overtaken(file):
        check(file)
        monkeypatch.setattr(reversal, "check", check)
        meanwhile[refusal]()

    monkeypatch.setattr(reversal, "check", check_and_be_overtaken)
    with pytest.raises(Refused, match=refusal):
        reverse(first, "tester")
    assert not IntakeFile.objects.filter(reversed_by="tester").exists()


def some_file(chance):
    def coverage():
        plans = chance.sample(["HLT", "DEN"], chance.randint(0, 2))
        return [
            (plan, f"2026-0{chance.choice('147')}-01", chance.choice(["", "", None, "2026-11-30"])) for plan in plans
        ]

    def record():
        number, head = chance.randint(1, 9), chance.randint(1, 3)
        fields = {"coverage": coverage(), "Salary": chance.choice(["", "1", "2", None, None, "much"])}
        if number <= 3 or chance.random() < 0.1:
            return subscriber(number, SubscriberId=chance.choice([tax_id(number)] * 5 + ["F1"]), **fields)
        return dependent(chance.choice([number, number, None]), head, FirstName=f"Kit{number}", **fields)

    data = xml_file(
        *(record() for _ in range(chance.randint(1, 9))), profile=chance.choice(["Enrollment"] * 3 + ["Other"])
    )
    full, as_of = chance.random() < 0.5, chance.choice([None, date(2026, 6, 1)])
    return data, {"full": full, "as_of": as_of if full else None}


@pytest.fixture
def apply(load, profile):
    create_profile(profile.group, "Other", profile.definition, "tester")

    def apply(data, **options):
        file = load(data, **options)
        if status(file) == "held":
            release(file, "tester")
            work.drain()
        return IntakeFile.objects.get(pk=file.pk)

    return apply


@pytest.mark.parametrize("seed", range(10))
def test_a_dry_run_counts_as_the_load_does_and_reversing_that_changes_nothing(apply, load, batch_size, seed):
    chance, done = random.Random(seed), []
    IntakeProfile.objects.update(replacing_plans=[["HLT", "DEN"]] * (seed % 2))
    for _ in range(7):
        (data, options), before = some_file(chance), state()
        batch_size(chance.choice([1, 100]))
        dry = load(data, dry_run=True, **options)
        assert state() == before
        batch_size(chance.choice([2, 100]))
        done.append((file := apply(data, **options), before))
        assert (file.run.status, file.run.counts, terminated(file)) == ("completed", dry.run.counts, terminated(dry))
        while done and chance.random() < 0.3:
            file, before = done.pop()
            reverse(file, "tester")
            assert state() == before
    for file, before in reversed(done):
        reverse(file, "tester")
        assert state() == before


@pytest.mark.parametrize("seed", range(6))
def test_the_same_roster_again_changes_nothing(apply, seed):
    chance = random.Random(seed)
    IntakeProfile.objects.update(replacing_plans=[["HLT", "DEN"]] * (seed % 2))
    for _ in range(4):
        plans = [
            ("HLT", "2026-01-01", ""),
            ("DEN", "2026-04-01", ""),
            ("HLT", "2026-08-01", ""),
            ("DEN", "2099-01-01", ""),
        ]
        listed = chance.sample(range(1, 9), chance.randint(1, 7))
        data = xml_file(*(subscriber(number, chance.sample(plans, chance.randint(0, 3))) for number in listed))
        as_of = chance.choice([None, date(2026, 6, 1)])
        apply(data, full=True, as_of=as_of)
        again = apply(data + b"\n", full=True, as_of=as_of)
        assert (again.run.counts, terminated(again), again.released_holds) == ({"unchanged": len(listed)}, 0, {})


def test_members_stored_before_coverage_had_notes_get_them_from_their_history(apply):
    apply(xml_file(subscriber(1), subscriber(2)))
    apply(xml_file(change(1, [("DEN", "2026-01-01")]), subscriber(3), profile="Other"))
    apply(xml_file(change(1, Salary="1")))

    def stored():
        return list(Member.objects.order_by("pk").values("added_by", "notes")), list(
            MemberChange.objects.order_by("pk").values("notes")
        )

    expected = stored()
    Member.objects.update(added_by=None, notes=None)
    MemberChange.objects.update(notes=None)
    models = {"Member": Member, "MemberChange": MemberChange, "IntakeFile": Mock()}  # A file's columns have new names.
    import_module("intake.migrations.0004_coverage_origins").fill_in(Mock(get_model=lambda _, name: models[name]), None)
    assert stored() == expected and expected[0][0]["notes"]
