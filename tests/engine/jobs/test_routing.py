import random
from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models.functions import Now

from engine import system_settings
from engine.jobs import agents, job_types, routing
from engine.jobs.job_types import Condition, RoutedJobType
from engine.models import Batch, DecisionRow, DecisionTable, Job, Node
from engine.nodes import heartbeats, sweeps, work
from engine.runs import eligibility, kinds, leases, lifecycle
from engine.runs.progress import stranded
from engine.system_settings import Setting
from tests.engine.numbers import Note, Numbers, noted

RED = {"colour": ["Red"]}


class Routed(Note):
    def batches(self, run):
        return routing.assign("Counter", [(RED, range(1, 13))], size=2)

    def compute(self, lease):
        return lease.batch.payload["items"][lease.batch.part]


@pytest.fixture
def fired(db, monkeypatch):
    calls = []
    monkeypatch.setattr(system_settings, "_declared", system_settings.declared())
    cap = Setting("Counters", 3, 1, 8, "")
    job = RoutedJobType(
        "Counter", "", len, lambda: calls.append(1), 1, "Who counts", cap, {"colour": Condition("Colour")}
    )
    monkeypatch.setattr(job_types, "_declared", {"Counter": job})
    job_types.add_missing_rows()
    return calls


@pytest.fixture
def start(company, fired, monkeypatch):
    kind = Numbers()
    kind.stages = (Routed(),)
    monkeypatch.setitem(kinds._kinds, "numbers", kind)

    def start():
        with lifecycle.starting(kind, company, company, "Numbers", "tester") as run:
            return run

    return start


def route(*rows):
    table = DecisionTable.objects.get(name="Who counts")
    table.rows.all().delete()
    for position, (conditions, text) in enumerate(rows):
        DecisionRow.objects.create(
            table=table, position=position, conditions=conditions, agents=routing.parse_agents(text)
        )


def join(name):
    return heartbeats.join(name, 1, temporary=False)


def assigned(run):
    found = {}
    for batch in run.batches.order_by("pk"):
        found.setdefault(batch.agent, []).extend(batch.payload["items"])
    return found


def drain(node):
    while work.work_one(node):
        pass


def test_with_an_empty_table_items_go_to_all_agents_in_turn(start):
    run = start()
    assert assigned(run) == {1: [1, 4, 7, 10], 2: [2, 5, 8, 11], 3: [3, 6, 9, 12]}
    work.drain()
    assert noted(run) == list(range(1, 13))


def test_the_first_matching_row_wins_and_each_node_takes_only_its_own(start):
    east, west = join("East"), join("west")
    route(({"colour": "blue"}, "3"), ({"colour": "red"}, "1: east; 2: west"), ({}, "3"))
    run = start()
    drain(east)
    assert noted(run) == [1, 3, 5, 7, 9, 11]
    drain(west)
    assert len(noted(run)) == 12


def test_an_agent_works_one_batch_at_a_time_in_the_order_received(start):
    system_settings.change("Counters", "2", "tester")
    first, second = start(), start()
    one, two = leases.claim(None), leases.claim(None)
    assert leases.claim(None) is None
    with transaction.atomic():
        assert leases._take(second.batches.first().pk, None) is None
        transaction.set_rollback(True)  # A worker is in no transaction that its lost race could break.
    two.finish([])
    assert [(lease.run, lease.batch.payload["items"]) for lease in (one, two, leases.claim(None))] == [
        (first, [1, 3]),
        (first, [2, 4]),
        (first, [6, 8]),
    ]


@pytest.mark.parametrize(("row", "working"), [("1; 2; 3", {1, 2}), ("2, 5", {2}), ("7; 8", {1, 2})])
def test_only_as_many_agents_work_as_the_setting_allows(start, row, working):
    system_settings.change("Counters", "2", "tester")
    route(({}, row))
    assert set(assigned(start())) == working


def test_changing_the_cap_or_the_table_in_mid_run_strands_nothing(start):
    east, west = join("east"), join("west")
    route(({}, "1: east; 2: east; 3: east"))
    run = start()
    work.work_one(east)
    system_settings.change("Counters", "1", "tester")
    work.work_one(east)
    assert set(run.batches.filter(status="done").values_list("agent", flat=True)) == {1}
    route(({}, "1: west"))
    assert not work.work_one(east)
    drain(west)
    assert noted(run) == list(range(1, 13))


def test_work_whose_nodes_are_all_down_is_shown_and_then_moves(start):
    east = join("east")
    route(({}, "1: east; 2: north, south"))
    run = start()
    drain(east)
    sweeps.sweep()
    assert "down (north, south)" in stranded(run)
    one, two, _ = agents.overview(Job.objects.get(name="Counter")).agents
    assert (one.last, one.waiting, two.nodes, two.waiting, two.moved) == ("east", 0, ["north", "south"], 6, False)
    assert two.stranded_since
    assert not work.work_one(east)
    Batch.objects.filter(agent=2).update(stranded_at=Now() - timedelta(seconds=system_settings.FAILOVER.get()))
    sweeps.sweep()
    assert work.work_one(east)
    north = join("north")
    assert not work.work_one(east)
    drain(north)
    assert len(noted(run)) == 12


def test_a_dead_nodes_batch_goes_to_the_agents_other_node(start):
    east, west = join("east"), join("west")
    route(({}, "1: east, west"))
    run = start()
    leases.claim(east)
    assert agents.overview(Job.objects.get(name="Counter")).agents[0].active == "east"
    assert not work.work_one(west)
    Node.objects.filter(pk=east.pk).update(born=-100)
    sweeps.sweep()
    drain(west)
    assert len(noted(run)) == 12


def test_a_halved_batch_keeps_its_route(start, at):
    route(({}, "2"))
    run = start()
    with at("computed", lambda lease: 1 / (lease.batch.size - 2)):
        work.drain()
    assert (len(noted(run)), set(run.batches.values_list("agent", flat=True))) == (12, {2})


def test_a_job_that_is_off_neither_fires_nor_works(start, fired):
    job, run = Job.objects.get(name="Counter"), start()
    job_types.switch(job, on=False)
    job_types.fire("Counter")
    assert (fired, work.work_one(), stranded(run)) == ([], False, "The job “Counter” is switched off.")
    job_types.switch(job, on=True)
    assert (fired, work.work_one()) == ([1], True)


@pytest.mark.parametrize("seed", range(4))
def test_the_next_routed_batch_is_the_one_that_testing_every_batch_would_give(start, seed):
    rng, runs = random.Random(seed), [start() for _ in range(4)]
    jobs = [Job.objects.create(name=name, enabled=name != "off") for name in ("B", "a", "off")]
    for batch in Batch.objects.all():
        batch.job, batch.agent = rng.choice(jobs), rng.randint(1, 3)
        batch.nodes = rng.choice(["", ",east,", ",eastern,", ",west,east,"])
        batch.save()
    busy = rng.choice(Batch.objects.all())
    Batch.objects.filter(pk=busy.pk).update(status="leased")
    lifecycle.cancel(stopped := rng.choice([run for run in runs if run != busy.run]), "tester")
    others = Batch.objects.exclude(job=busy.job, agent=busy.agent).exclude(job="off").exclude(run=stopped)
    for expected in others.exclude(nodes=",eastern,").order_by("pk"):
        assert eligibility.next_batch("East").batch_id == expected.pk
        expected.delete()
    assert eligibility.next_batch("East") is None


def test_a_sweep_finds_the_stranded_work_in_a_long_backlog(start, monkeypatch):
    monkeypatch.setattr(routing, "SWEPT_ONE_BY_ONE", 2)
    join("east")
    route(({}, "1: east; 2: north"))
    start(), start()
    sweeps.sweep()
    assert set(Batch.objects.filter(stranded_at=None).values_list("agent", flat=True)) == {1}
