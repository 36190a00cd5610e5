"""Leasing a batch to a worker, and the three ways that the lease ends: finished, given back, or failed."""

import os
from collections.abc import Collection
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet

from engine import bulk, leasing, postgres, rows, statement_limits, test_hooks
from engine.models import Batch, Node, Run
from engine.runs import eligibility, guards, stages
from engine.runs.kinds import Done, Stage, kind_of
from engine.system_settings import LEASE_SECONDS

# Two failures tell a fault from bad luck. A worker's death is less often the batch's fault, so more deaths are allowed.
FAILURES_TO_HALVE, FAILURES_TO_SET_ASIDE = 2, 3
CRASHES_TO_HALVE, CRASHES_TO_SET_ASIDE = 3, 10

_TAKE = """SET status = 'leased', token = %s, node_id = %s, worker = %s, started_at = {now}, lease_until = {until}
    WHERE id = %s AND status = 'pending'"""
_MARK_DONE = """UPDATE engine_batch SET status = 'done', ended_at = {now}
    WHERE id = %s AND token = %s AND status = 'leased' RETURNING id, {limit}"""


class LeaseLost(Exception):
    """Another worker has the batch now, or the batch's run has stopped."""


class Stale(Exception):
    """A guard's version changed after the batch read it, so the batch must be computed again."""


@dataclass
class Lease:
    """A worker's right to one batch, and the versions of the guards that the batch has read."""

    batch: Batch
    row: leasing.RowLease[Batch]
    seen: dict[str, int] = field(default_factory=dict)

    @property
    def run(self) -> Run:
        return self.batch.run

    @property
    def stage(self) -> Stage[Any]:
        return kind_of(self.run).stage(self.batch.stage)

    @property
    def held(self) -> QuerySet[Batch]:
        """The batch's row, for as long as this worker has the lease."""
        return self.row.held

    @property
    def seconds_to_store(self) -> float:
        """The time that each of the statements which store the batch may take."""
        return self.row.seconds * statement_limits.LEASES_FOR_LONG_WORK

    def may_go_on(self) -> bool:
        """Whether the batch may also do brief work of the next stages, which spares them their batches.

        It must be the last of its stage, and on its first try, so that a fault counts against the stage that has it.
        """
        return not (self.batch.failures or self.batch.crashes or stages.has_other_work(self.batch))

    def guard(self, key: str) -> int:
        """Note a guard's version, before reading the data that it guards. `finish` checks it and adds one."""
        self.seen[key] = guards.version(key)
        return self.seen[key]

    def guard_all(self, keys: Collection[str]) -> None:
        self.seen |= guards.versions(keys)

    def renew(self) -> None:
        """Keep the lease during long work, such as reading a whole file. It is cheap enough for every block."""
        if not self.row.renew():
            raise LeaseLost

    @transaction.atomic
    def finish(self, result: object) -> None:
        """Store the batch's result exactly once: all of it rolls back if the lease was lost or a guard has changed."""
        # Nobody can take the batch while its row is locked, so storing may take longer than the lease.
        mark_done = _MARK_DONE.format(now=bulk.now(), limit=statement_limits.until_commit(self.seconds_to_store))
        if not bulk.select_often(mark_done, self.batch.pk, self.row.token):
            raise LeaseLost
        if any(version != self.seen[key] + 1 for key, version in guards.take(self.seen).items()):
            raise Stale
        done = self.stage.store(self, result)
        # The run is locked last, so that on PostgreSQL the batches of one run store their rows side by side.
        run = stages.locked(self.batch.run_id)
        if run.status != Run.Status.RUNNING:
            raise LeaseLost
        stages.move_on(run, done, saving=stages.PROGRESS)
        test_hooks.reach("before commit", lease=self)


def claim(node: Node | None) -> Lease | None:
    while found := eligibility.next_batch(node.name if node else ""):
        if not found.is_reassigned() and (lease := _take(found.batch_id, node)):
            return lease
    return None


def claim_of(run_id: int) -> Lease | None:
    """Lease a batch of one run to a process that is no node's worker. If that process dies, the lease runs out."""
    while found := eligibility.next_batch_of(run_id):
        if lease := _take(found.batch_id, None):
            return lease
    return None


def _take(batch_id: int, node: Node | None) -> Lease | None:
    row = leasing.RowLease(Batch.objects.all(), LEASE_SECONDS.get(), pk=batch_id, status=Batch.Status.LEASED)
    take = _TAKE.format(now=bulk.now(), until=rows.from_now(row.seconds))
    limit = statement_limits.for_session(row.seconds)  # It is set only if the batch is won.
    also = f"{limit} || {postgres.not_waiting_for_disk()}"  # A lease that a crash undoes is lost like any other.
    # Two workers may have picked two batches of one agent. The index `one_batch_per_agent` lets only one of them win.
    with suppress(IntegrityError):
        for batch in rows.updated(Batch, take, row.token, node and node.pk, os.getpid(), batch_id, also=also):
            batch.run = stages.current(batch.run_id)
            return Lease(batch, row)
    return None


def give_back(batches: QuerySet[Batch]) -> None:
    """Make leased batches pending again, without counting a failure."""
    leased = batches.filter(status=Batch.Status.LEASED)
    if leased.exists():
        leasing.end(leased, status=Batch.Status.PENDING)


def fail(batches: QuerySet[Batch], error: str, *, crashed: bool = False) -> None:
    """Count a failure, or a worker's death, against leased batches, and make them pending again."""
    leased = batches.filter(status=Batch.Status.LEASED)
    counter = "crashes" if crashed else "failures"
    one_more: dict[str, Any] = {counter: F(counter) + 1}
    for pk in list(leased.values_list("pk", flat=True)):
        with transaction.atomic():
            if leasing.end(leased.filter(pk=pk), status=Batch.Status.PENDING, error=error, **one_more):
                _narrow_down(Batch.objects.get(pk=pk))


def _narrow_down(batch: Batch) -> None:
    """Halve a batch that keeps failing, until its bad item is alone and can be set aside."""
    if batch.size > 1 and (batch.failures >= FAILURES_TO_HALVE or batch.crashes >= CRASHES_TO_HALVE):
        first = batch.size // 2
        for skip, size in [(batch.skip, first), (batch.skip + first, batch.size - first)]:
            half = copy(batch)
            half.pk, half.skip, half.size, half.failures, half.crashes, half.error = None, skip, size, 0, 0, ""
            half.save()
        batch.status = Batch.Status.HALVED
        batch.save()
    elif batch.failures >= FAILURES_TO_SET_ASIDE or batch.crashes >= CRASHES_TO_SET_ASIDE:
        batch.status = Batch.Status.SET_ASIDE
        batch.save()
        stages.move_on(stages.locked(batch.run_id), Done())
