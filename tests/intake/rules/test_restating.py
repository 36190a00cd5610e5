"""A record that only restates its member is spared the coverage rules, which must make no difference."""

import random
from collections import Counter

import pytest

from intake.rules.loading import previewing
from tests.builders import dependent, insured, subscriber
from tests.intake.previews import Group, hd, span, until

SEEDS = 100
SPANS = [
    span("HLT"),
    span("HLT", end=""),
    span("HLT", end="0630"),
    span("HLT", "0701"),
    span("hlt"),
    span("HDP", "0401"),
    span("DEN", end=""),
    span("DEN", end="1231"),
    ("", "", ""),
]


def some_xml(rng, number):
    fields = {"coverage": rng.sample(SPANS, rng.choice([0, 1, 1, 1, 2]))}
    fields |= rng.choice([{}, {}, {"City": ""}, {"City": "Austin"}, {"SubscriberId": ""}, {"Gender": "?"}])
    head = rng.choice([1] * 9 + [4])
    return subscriber(number, **fields) if number in (1, 4) else dependent(number, of=head, **fields)


def some_loop(rng, number):
    """An 834's record, which mostly lists coverage, and now and then ends some."""
    action, plans = rng.choice(["030"] * 6 + ["001", "021", "024", "025"]), []
    for plan in rng.sample(["HLT", "DEN", "HLT*GOLD", "DEN*GOLD", "HLT*gold"], rng.choice([0, 1, 1, 2])):
        own_action = rng.choice(["030"] * 6 + ["021", "024"])
        plans += hd(own_action, plan, rng.choice(["0101"] * 5 + ["0701", ""]), rng.choice(["", "", "", "0630"]))
    return insured(number, action, *[until("0630")] * (action == "024"), *plans, of=None if number in (1, 4) else 1)


def some_weeks(rng):
    some_record = rng.choice([some_xml, some_loop])
    roster = [some_record(rng, number) for number in range(1, 5)]
    for _ in range(6):
        facts = {"full": rng.random() < 0.7, "as_of": rng.choice(["", "2026-03-01"])}
        facts["replacing_plans"] = rng.choice([(), [["HLT", "HDP"]]])
        more = [some_record(rng, rng.randint(1, 4)) for _ in range(rng.random() < 0.2)]
        yield rng.sample([*roster, *more], rng.choice([3, 4, 4])), facts
        number = rng.randint(1, 4)
        roster[number - 1] = some_record(rng, number)


def history(seed):
    group, told = Group(), []
    for records, facts in some_weeks(random.Random(seed)):
        outcomes = group.load(*records, **facts)
        people = {key: (each.data, each.notes, each.version) for key, each in group.families.people.items()}
        told.append((outcomes, group.doubts, people))
    return told


def test_outcomes_and_members_are_those_that_the_whole_rules_give(monkeypatch):
    answers, only_restates = Counter(), previewing.only_restates

    def counted(*arguments):
        answers[answer := only_restates(*arguments), bool(arguments[-1])] += 1
        return answer

    monkeypatch.setattr(previewing, "only_restates", counted)
    found = list(map(history, range(SEEDS)))
    assert len(answers) == 4 and min(answers.values()) > SEEDS / 2
    monkeypatch.setattr(previewing, "only_restates", lambda *arguments: False)
    assert found == list(map(history, range(SEEDS)))


@pytest.mark.parametrize(("full", "outcome", "left"), [(False, "unchanged", ""), (True, "changed", "0831")])
def test_a_record_that_restates_one_plan_of_two_still_leaves_the_other_out(full, outcome, left):
    group = Group()
    group.load(subscriber(1, coverage=[span("DEN"), span("HLT")]))
    assert group.load(subscriber(1, coverage=[span("HLT")]), full=full) == [outcome]
    assert group[1] == f"DEN 0101-{left}, HLT 0101-"
