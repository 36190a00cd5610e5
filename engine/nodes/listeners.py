"""Listeners, which wait for input such as messages or dropped files. A node keeps each alive in its own process."""

import logging
import signal
import sys
import time
from collections.abc import Callable

from engine.nodes.children import Child
from engine.nodes.shared_memory import Flag

GRACE_SECONDS = 5
LONGEST_PAUSE = 30
logger = logging.getLogger(__name__)


class Listener:
    """Runs `main` until its flag is set. That takes a process of its own, as `main` has threads and a node forks."""

    def __init__(self, source: str, main: Callable[[Flag], None], *, may_end: bool = False) -> None:
        self.source, self._main, self._may_end = source, main, may_end
        self._child: Child | None = None
        self._over = Flag()
        self._start_time = self._pause = 0.0

    def tick(self) -> None:
        """Start or restart the process. The pause before a restart doubles while it keeps dying soon after starting."""
        now = time.monotonic()
        if self._child and not (self._child.is_alive() or self.has_ended):
            self._child.kill()
            self._pause = 1 if now - self._start_time > LONGEST_PAUSE else min(2 * self._pause or 1, LONGEST_PAUSE)
            self._child, self._start_time = None, now + self._pause
            logger.warning("The listener of %s died. Starting it again in %d s.", self.source, self._pause)
        elif self._child is None and now >= self._start_time:
            self._over, self._start_time = Flag(), now
            self._child = Child(self._run)

    @property
    def has_ended(self) -> bool:
        return self._may_end and self._child is not None and self._child.exit_status == 0

    def stop(self) -> None:
        if self._child:
            self._over.set()
            self._child.wait(GRACE_SECONDS)
            self._child.kill()
            self._child = None

    def _run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._over.set())
        try:
            self._main(self._over)
        except Exception:
            logger.exception("The listener of %s failed.", self.source)
            sys.exit(1)


_declared: list[Callable[[], Listener | None]] = []


def declare(make: Callable[[], Listener | None]) -> None:
    """Have every node run a listener. `make` returns None on a machine that is not set up for that listener."""
    _declared.append(make)


def configured() -> list[Listener]:
    return [listener for make in _declared if (listener := make())]
