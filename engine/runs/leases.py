"""Taking a batch, and the three ways to part with it: finish it, give it back, or fail it."""

import os
import time
import uuid
from collections.abc import Collection
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from engine import hooks
from engine.jobs import routing
from engine.models import Batch, Node, Run
from engine.runs import eligibility, guards, stages
from engine.runs.kinds import Done, Stage, kind_of
from engine.system_settings import LEASE_SECONDS

# Two tries tell a fault from bad luck. A death says less about a batch than an error does, so it takes more of them.
FAILURES_TO_HALVE, FAILURES_TO_SET_ASIDE = 2, 3
CRASHES_TO_HALVE, CRASHES_TO_SET_ASIDE = 3, 10


class LeaseLost(Exception):
    """The batch is someone else's now, or its run has stopped."""


class Stale(Exception):
    """A guard moved after it was read."""


@dataclass
class Lease:
    batch: Batch
    seconds: int
    renewed: float = field(default_factory=time.monotonic)
    seen: dict[str, int] = field(default_factory=dict)

    @property
    def run(self) -> Run:
        return self.batch.run

    @property
    def stage(self) -> Stage[Any]:
        return kind_of(self.run).stage(self.batch.stage)

    @property
    def held(self) -> QuerySet[Batch]:
        """The batch, for as long as it is ours."""
        return Batch.objects.filter(pk=self.batch.pk, token=self.batch.token, status=Batch.Status.LEASED)

    def guard(self, key: str) -> int:
        """Call it before reading what the key stands for. Finishing moves the version on by one."""
        self.seen[key] = guards.version(key)
        return self.seen[key]

    def guard_all(self, keys: Collection[str]) -> None:
        self.seen |= guards.versions(keys)

    def renew(self) -> None:
        """For a batch that streams a whole file. It is cheap enough to call for every block."""
        if time.monotonic() - self.renewed > self.seconds / 4:
            if not self.held.update(lease_until=Now() + timedelta(seconds=self.seconds)):
                raise LeaseLost
            self.renewed = time.monotonic()

    @transaction.atomic
    def finish(self, result: object) -> None:
        if not self.held.update(status=Batch.Status.DONE, ended_at=Now()):
            raise LeaseLost
        if any(version != self.seen[key] + 1 for key, version in guards.take(self.seen).items()):
            raise Stale
        done = self.stage.store(self, result)
        # Locked last, so that on PostgreSQL the batches of one run store their rows side by side.
        run = stages.locked(self.batch.run_id)
        if run.status != Run.Status.RUNNING:
            raise LeaseLost
        stages.move_on(run, done)
        hooks.reach("before commit", lease=self)


def claim(node: Node | None) -> Lease | None:
    while found := eligibility.next_batch(node.name if node else ""):
        if found.job and routing.redeal(found.job, only=found.batch_id):  # The routing has changed since the sweep.
            routing.redeal(found.job)
        elif lease := _take(found.batch_id, node):
            return lease
    return None


def _take(batch_id: int, node: Node | None) -> Lease | None:
    token, seconds = uuid.uuid4().hex, LEASE_SECONDS.get()
    # Two workers may have picked one batch, or two batches of one agent. The condition, or the index, lets one win.
    with suppress(IntegrityError), transaction.atomic():
        Batch.objects.filter(pk=batch_id, status=Batch.Status.PENDING).update(
            status=Batch.Status.LEASED,
            token=token,
            started_at=Now(),
            lease_until=Now() + timedelta(seconds=seconds),
            node=node,
            worker=os.getpid(),
        )
    for batch in Batch.objects.filter(pk=batch_id, token=token).select_related("run"):
        return Lease(batch, seconds)
    return None


def give_back(batches: QuerySet[Batch]) -> None:
    """At no cost in attempts."""
    leased = batches.filter(status=Batch.Status.LEASED)
    if leased.exists():
        leased.update(status=Batch.Status.PENDING, token="")


def fail(batches: QuerySet[Batch], error: str, *, crashed: bool = False) -> None:
    leased = batches.filter(status=Batch.Status.LEASED)
    counter = "crashes" if crashed else "failures"
    for pk in list(leased.values_list("pk", flat=True)):
        with transaction.atomic():
            if leased.filter(pk=pk).update(status=Batch.Status.PENDING, error=error, **{counter: F(counter) + 1}):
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
