"""Traps, which stop a worker at a chosen point of a batch, so that a fault or a race can meet it exactly there.

The drill and the workers share a folder. A trap is a file, and a caught worker waits for as long as that file is there.
"""

import json
import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from engine import test_hooks
from engine.runs.leases import CRASHES_TO_HALVE, Lease

CLAIMED, COMPUTED, BEFORE_COMMIT, COMMITTED = "claimed", "computed", "before commit", "committed"
TRIED = "tried to store"  # Whether or not it was let. The engine has no hook there, so `watch` adds one.
MOST_CRASHES = CRASHES_TO_HALVE + 1  # Enough to have a batch halved, and too few to have it set aside.


class Aim(NamedTuple):
    """Where a trap is. It catches the first worker that comes, or, if it is for a `guarded_file`, every one."""

    point: str
    kind: str = ""
    run: int = 0
    batch: int = 0
    worker: int = 0
    guarded_file: str = ""  # Only a batch of this file that has read a guard.

    def fits(self, point: str, lease: Lease) -> bool:
        here = Aim(point, lease.run.kind, lease.run.pk, lease.batch.pk, os.getpid(), self.guarded_file)
        if any(wanted and wanted != found for wanted, found in zip(self, here, strict=True)):
            return False
        if self.guarded_file:
            return bool(lease.seen) and self.guarded_file in lease.run.title
        return bool(self.batch) or lease.batch.crashes < MOST_CRASHES


class Catch(NamedTuple):
    worker: int  # Its process id.
    run: int
    batch: int
    stage: str  # With its kind of run.


class Trap:
    def __init__(self, folder: Path, aim: Aim) -> None:
        # A race's trap sorts first, so that no fault waits for a batch that the race is holding.
        self._path = folder / f"{'a' if aim.guarded_file else 'b'}{uuid.uuid4().hex}.trap"
        (draft := self._path.with_suffix(".draft")).write_text(json.dumps(aim))
        draft.rename(self._path)

    def catch(self) -> Catch | None:
        with suppress(FileNotFoundError):
            return Catch(*json.loads(str(self._path.with_suffix(".catch").readlink())))
        return None

    def open(self) -> None:
        self._path.unlink(missing_ok=True)


def watch(folder: Path) -> None:
    """Make this process, and those that it forks, walk into the folder's traps."""

    def walk_in(sender: str, lease: Lease | None = None, **details: Any) -> None:
        for path in sorted(folder.glob("*.trap")):
            with suppress(FileNotFoundError):
                if lease and (aim := Aim(*json.loads(path.read_text()))).fits(sender, lease):
                    is_first = _tell(path, lease)
                    while (is_first or aim.guarded_file) and path.exists():
                        time.sleep(0.01)

    def finish_and_tell(lease: Lease, result: object) -> None:
        try:
            finish(lease, result)
        finally:
            test_hooks.reach(TRIED, lease=lease)

    test_hooks.reached.connect(walk_in, weak=False)
    finish, Lease.finish = Lease.finish, finish_and_tell  # type: ignore[method-assign, assignment]


def _tell(trap: Path, lease: Lease) -> bool:
    """Note the catch, if it is the first. A symbolic link is made whole in one step, and only once."""
    catch = Catch(os.getpid(), lease.run.pk, lease.batch.pk, f"{lease.run.kind}: {lease.batch.stage}")
    with suppress(FileExistsError):
        trap.with_suffix(".catch").symlink_to(json.dumps(catch))
        return True
    return False
