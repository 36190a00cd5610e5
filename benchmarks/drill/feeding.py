"""Feeds waves of work to the nodes, without waiting for one file before sending the next."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from django.db import transaction

from benchmarks.drill.traps import COMPUTED, Aim, Trap
from benchmarks.drill.workload.steps import Race, Step
from benchmarks.drill.workload.waves import Workload


class Feeder:
    def __init__(self, workload: Workload, folder: Path) -> None:
        self.workload, self.folder = workload, folder
        self.waves = 0
        self._queues: deque[deque[Step]] = deque()  # One for each app.

    @property
    def is_amid_a_wave(self) -> bool:
        return bool(self._queues)

    def begin_wave(self) -> None:
        self.waves += 1
        self._queues = deque(deque(self._steps(each)) for each in self.workload.wave(self.waves))

    def _steps(self, of_one_app: Sequence[Step | Race]) -> Iterator[Step]:
        for step in of_one_app:
            yield from self._race(step) if isinstance(step, Race) else [step]

    def _race(self, race: Race) -> list[Step]:
        """The trap holds every worker that computes the batch, so no fault can let the batch go before the change."""
        trap = Trap(self.folder, Aim(COMPUTED, kind=race.kind, guarded_file=race.file))
        return [Step(race.send), Step(race.change, lambda: bool(trap.catch())), Step(trap.open, race.has_changed)]

    def feed(self) -> bool:
        """Take one step, if any is due. If a frozen node's lock stops the step, it is undone, and comes again."""
        for _ in range(len(self._queues)):
            self._queues.rotate(-1)
            if (steps := self._queues[-1])[0].is_due():
                transaction.atomic(steps[0].action)()
                steps.popleft()
                if not steps:
                    self._queues.pop()
                return True
        return False
