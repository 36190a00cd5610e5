"""The listeners that apps declare, each kept alive in a process of its own."""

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
    """It has threads and a node forks, so they cannot share a process. `main` works until its flag is set."""

    def __init__(self, source: str, main: Callable[[Flag], None], *, may_end: bool = False) -> None:
        self.source, self._main, self._may_end = source, main, may_end
        self._child: Child | None = None
        self._over = Flag()
        self._starts_at = self._pause = 0.0

    def tick(self) -> None:
        """Start it, or start it again. The pause doubles for as long as it keeps dying young."""
        now = time.monotonic()
        if self._child and not (self._child.is_alive() or self.has_ended):
            self._child.kill()
            self._pause = 1 if now - self._starts_at > LONGEST_PAUSE else min(2 * self._pause or 1, LONGEST_PAUSE)
            self._child, self._starts_at = None, now + self._pause
            logger.warning("The listener of %s died. Starting it again in %d s.", self.source, self._pause)
        elif self._child is None and now >= self._starts_at:
            self._over, self._starts_at = Flag(), now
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
