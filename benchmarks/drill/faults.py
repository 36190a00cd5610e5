"""The drill's faults. They reach only the processes that it has started."""

import random
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil
from django.db import OperationalError, connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from benchmarks.drill.nodes import Node
from benchmarks.drill.traps import BEFORE_COMMIT, CLAIMED, COMMITTED, COMPUTED, TRIED, Aim, Catch, Trap
from benchmarks.postgres import Server
from engine.models import Batch
from engine.nodes import sweeps
from enrichment.services.enriching import ENRICHMENT

WORKER, NODE, FREEZE, DATABASE = "workers killed", "nodes killed", "nodes frozen", "database restarts"
OVERTAKE = "workers overtaken"
WEIGHTS = {WORKER: 8, NODE: 5, OVERTAKE: 5, FREEZE: 2, DATABASE: 1}
FROZEN_SECONDS = 4  # Longer than the database lets a node keep its locks.
# A few faults are spread over about a wave's batches, so that they meet late stages too. Many come close together.
BATCHES_TO_COVER, LEAST_SPACING = 80, 1
RIVAL_SECONDS = 20  # The longest wait for another worker to redo a batch.


class Saboteur:
    """Sets a trap for one fault at a time, and strikes the worker that walks into it."""

    def __init__(self, server: Server, nodes: list[Node], folder: Path, chance: random.Random, faults: int) -> None:
        self.server, self.nodes, self.folder, self.chance, self.left = server, nodes, folder, chance, faults
        self.done: Counter[str] = Counter()
        self.stages: set[str] = set()
        self.frozen: Node | None = None
        self._thaws_at = 0.0
        self._spacing = max(LEAST_SPACING, BATCHES_TO_COVER / max(1, faults))
        self._firsts = [NODE, WORKER, DATABASE, FREEZE]  # So that even a short drill has each.
        # Most stages have a unique key that stops a second copy too. This one has only the lease.
        self._fault, self._aim = OVERTAKE, Aim(COMPUTED, kind=ENRICHMENT.name)
        self._trap: Trap | None = None
        self._due = 0.0  # The number of stored batches at which the next trap is set.

    def tend(self) -> None:
        if self.frozen and time.monotonic() > self._thaws_at:
            self.frozen.signal_all(signal.SIGCONT)
            self.frozen = None
        for node in self.nodes:
            node.tend()

    def strike(self) -> None:
        """Set the next fault's trap when it is due, and inflict the fault once the trap has caught a worker."""
        if self.left and not self._trap and _stored_batches() >= self._due:
            self._trap = Trap(self.folder, self._aim)
        if not ((trap := self._trap) and (catch := trap.catch())):
            return
        if self._aim.point == CLAIMED:  # To strike at any point of the work, and not only where a trap can be.
            trap.open()
            time.sleep(self.chance.uniform(0, 0.05))
        has_hit = self._inflict(trap, catch)
        trap.open()
        self._trap = None
        if has_hit:
            self.done[self._fault] += 1
            self.stages.add(catch.stage)
            self.left -= 1
            self._choose_next()

    def _choose_next(self) -> None:
        faults = [fault for fault in WEIGHTS if not (fault == FREEZE and self.frozen)]
        fault = self._firsts.pop() if self._firsts else self.chance.choices(faults, [WEIGHTS[f] for f in faults])[0]
        point = self.chance.choice([CLAIMED, CLAIMED, COMPUTED, BEFORE_COMMIT, COMMITTED])
        self._fault, self._aim = fault, Aim(COMPUTED if fault == OVERTAKE else point)
        self._due = _stored_batches() + self.chance.uniform(0, 2 * self._spacing)

    def _inflict(self, trap: Trap, catch: Catch) -> bool:
        """Say whether the fault hit."""
        if not (found := self._find(catch)):
            return False
        node, worker = found
        if self._fault == OVERTAKE:
            return self._overtake(trap, catch)
        if self._fault == WORKER:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        elif self._fault == NODE:
            node.restart()
        elif self._fault == FREEZE:
            node.signal_all(signal.SIGSTOP)
            self.frozen, self._thaws_at = node, time.monotonic() + FROZEN_SECONDS
            _run_out(Batch.objects.filter(node__name=node.name))
        else:
            self.server.stop(self.chance.choice(["fast", "immediate"]))
            self.server.start()
            connection.close()
        return True

    def _overtake(self, trap: Trap, late: Catch) -> bool:
        """Have another worker redo and store a batch that the late worker has computed. Then let the late one go on.

        The run is kept from going further meanwhile, since a run that has ended refuses the batch for that reason.
        """
        rival = Trap(self.folder, Aim(BEFORE_COMMIT, batch=late.batch))
        batch = Batch.objects.filter(pk=late.batch)

        def is_overtaken() -> bool:
            _run_out(batch.filter(worker=late.worker))
            with suppress(OperationalError):
                sweeps.sweep()  # As the nodes do, but only every two seconds.
            return bool(rival.catch()) or not batch.filter(status__in=["pending", "leased"]).exists()

        self._wait(is_overtaken, late)
        onward = Trap(self.folder, Aim(COMPUTED, run=late.run))
        tried = Trap(self.folder, Aim(TRIED, batch=late.batch, worker=late.worker))
        rival.open()
        trap.open()
        self._wait(tried.catch, late)
        tried.open()
        onward.open()
        return bool(rival.catch() and tried.catch())

    def _wait(self, is_over: Callable[[], object], late: Catch) -> None:
        deadline = time.monotonic() + RIVAL_SECONDS
        while not is_over() and self._find(late) and time.monotonic() < deadline:
            self.tend()
            time.sleep(0.05)

    def _find(self, catch: Catch) -> tuple[Node, psutil.Process] | None:
        """The caught worker and its node, unless an earlier fault has ended or frozen the worker."""
        with suppress(psutil.NoSuchProcess):
            worker = psutil.Process(catch.worker)
            for node in self.nodes:
                if node is not self.frozen and node.has(worker):
                    return node, worker
        return None


def _stored_batches() -> int:
    return Batch.objects.filter(status=Batch.Status.DONE).count()


@transaction.atomic
def _run_out(batches: QuerySet[Batch]) -> None:
    """End leases now, as if a minute had passed. Short leases would also run out by chance, on a busy machine."""
    unlocked = batches.filter(status=Batch.Status.LEASED).select_for_update(skip_locked=True, of=["self"])
    Batch.objects.filter(pk__in=list(unlocked.values_list("pk", flat=True))).update(lease_until=Now() - timedelta(1))
