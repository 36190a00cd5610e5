import os
import sqlite3
import threading
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.db.models.functions import Now

from engine.errors import Refused
from engine.models import Batch, Node
from engine.nodes import heartbeats, sweeps, work
from engine.runs import guards, leases, lifecycle
from engine.runs.leases import LeaseLost
from engine.runs.progress import blocker, progress, stuck_behind
from tests.engine.numbers import noted

ALL = list(range(8))


def finished(run):
    work.drain()
    run.refresh_from_db()
    return run


def raising(error, number):
    def action(lease):
        if number in lease.batch.payload.get("numbers", [])[lease.batch.part]:
            raise error

    return action


def test_a_run_goes_through_its_stages_and_its_counts_add_up(start):
    run = start()
    work.work_one()
    run.refresh_from_db()
    assert [(stage.state, stage.done, stage.total) for stage in progress(run)] == [("current", 4, 8), ("later", 0, 0)]
    assert (finished(run).status, run.counts, noted(run)) == ("completed", {"noted": 8}, ALL)


def test_a_batch_whose_lease_ran_out_is_stored_once(start):
    run = start()
    slow = leases.claim(None)
    result = slow.stage.compute(slow)
    sweeps.sweep()
    assert slow.held.exists()
    slow.held.update(lease_until=Now() - timedelta(seconds=1))
    sweeps.sweep()
    quick = leases.claim(None)
    assert quick.batch == slow.batch
    with pytest.raises(LeaseLost):
        slow.finish(result)
    quick.finish(quick.stage.compute(quick))
    assert noted(finished(run)) == ALL


def test_a_long_batch_renews_its_lease_or_learns_that_it_is_lost(start):
    start()
    lease = leases.claim(None)
    lease.held.update(lease_until=Now() - timedelta(seconds=1))
    lease.row.renewed -= lease.row.seconds
    lease.renew()
    sweeps.sweep()
    assert lease.held.exists()
    leases.give_back(lease.held)
    lease.row.renewed -= lease.row.seconds
    with pytest.raises(LeaseLost):
        lease.renew()


def test_a_moved_guard_has_the_batch_computed_again_at_no_cost(start, at):
    run, computed = start(), []

    def interfere(lease):
        computed.append(lease.batch.pk)
        if len(computed) <= 5:
            guards.take(["numbers"])

    with at("computed", interfere):
        assert noted(finished(run)) == ALL
    assert computed.count(computed[0]) == 6
    assert not run.batches.exclude(failures=0, crashes=0).exists()


def test_a_failing_batch_is_halved_until_the_bad_item_is_alone(start, at, caplog):
    run = start()
    with at("before commit", raising(ValueError("900110001"), 5)):
        assert (finished(run).status, noted(run)) == ("stalled", [0, 1, 2, 3, 4, 6, 7])
    aside = run.batches.get(status="set_aside")
    assert (aside.size, aside.error.splitlines()[0]) == (1, "ValueError")
    assert "900110001" not in aside.error
    lifecycle.retry(run, "tester")
    assert (finished(run).status, noted(run)) == ("completed", ALL)


def test_what_is_set_aside_holds_up_only_its_key_until_it_is_discarded(start, at):
    bad = start("a")
    with at("computed", raising(ValueError(), 5)):
        work.drain()
    behind, apart = start("a"), start("b")
    assert (finished(apart).status, finished(behind).stage) == ("completed", "total")
    assert blocker(behind) == stuck_behind(behind) == bad
    lifecycle.discard_set_aside(bad, "tester")
    assert (finished(bad).counts, finished(behind).status) == ({"noted": 7, "lost": 1}, "completed")


def test_a_batch_that_keeps_killing_its_worker_is_set_aside_too(start):
    run = start()
    while lease := leases.claim(None):
        if 5 in lease.batch.payload["numbers"][lease.batch.part]:
            leases.fail(lease.held, "Its worker died.", crashed=True)
        else:
            lease.finish(lease.stage.compute(lease))
    assert (finished(run).status, len(noted(run))) == ("stalled", 7)


def test_a_database_outage_costs_no_attempt(start, at):
    run, outages = start(), iter(range(10))

    def lose_the_database(lease):
        if next(outages, None) is not None:
            raise OperationalError

    with at("before commit", lose_the_database):
        assert noted(finished(run)) == ALL
    assert not run.batches.exclude(failures=0, crashes=0).exists()


def test_a_refusal_ends_the_run_with_its_cause(start, at):
    run = start()
    with at("computed", raising(Refused("Too small."), 0)):
        assert (finished(run).status, run.message, noted(run)) == ("refused", "Too small.", [])


def test_a_batch_in_hand_is_not_stored_once_its_run_is_cancelled(start, at):
    run = start()
    with at("computed", lambda lease: lifecycle.cancel(run, "tester")):
        assert (finished(run).status, noted(run)) == ("cancelled", [])
    lifecycle.retry(run, "tester")
    assert noted(finished(run)) == ALL
    with pytest.raises(Refused, match="completed"):
        lifecycle.cancel(run, "tester")


@pytest.mark.parametrize(
    ("state", "dead"),
    [
        ({}, False),
        ({"born": -100}, True),
        ({"pid": 2**31 - 1}, True),
        ({"host": "elsewhere", "pid": 2**31 - 1}, False),
        ({"host": "elsewhere", "heartbeat_at": Now() - timedelta(seconds=31)}, True),
    ],
    ids=["running", "pid-reused", "process-gone", "other-machine", "silent"],
)
def test_a_dead_nodes_work_is_taken_at_once(start, state, dead):
    start()
    node = heartbeats.join("one", 1, temporary=False)
    lease = leases.claim(node)
    Node.objects.update(**state)
    sweeps.sweep()
    assert lease.held.exists() == heartbeats.alive().exists() == (not dead)
    assert Batch.objects.get(pk=lease.batch.pk).crashes == 0


@pytest.mark.parametrize(("share", "cores", "workers"), [(80, 2, 2), (50, 2, 1), (1, 2, 1), (80, 4, 3), (80, 16, 13)])
def test_workers_follow_the_cpu_share(sluice, monkeypatch, share, cores, workers):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(cores), raising=False)
    sluice("setting", "CpuSharePercent", share)
    assert heartbeats.worker_count() == (min(workers, 4) if connection.vendor == "sqlite" else workers)


@pytest.mark.django_db(transaction=True)
def test_racing_workers_store_each_batch_once_and_keep_each_keys_order(start, at):
    started, order = [start("a") for _ in range(8)], []

    def worker():
        try:
            while len(order) < len(started):
                work.work_one()
        finally:
            connection.close()

    with at("before commit", lambda lease: lease.batch.stage == "total" and order.append(lease.run)):
        threads = [threading.Thread(target=worker, daemon=True) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(60)
    assert order == started
    assert [noted(run) for run in started] == [ALL] * len(started)
    assert not Batch.objects.exclude(failures=0).exists()


def test_a_batch_names_a_full_database_and_goes_on_once_there_is_room(start, at, monkeypatch):
    monkeypatch.setattr(work, "FULL_DISK_SECONDS", 0)
    run, full = start(), OperationalError()
    full.__cause__ = sqlite3.OperationalError()
    full.__cause__.sqlite_errorname = "SQLITE_FULL"
    with at("computed", raising(full, 0)):
        work.work_one()
    assert run.batches.filter(error__startswith="The disk is full", failures=0).count() == 1
    assert (finished(run).status, noted(run)) == ("completed", ALL)
