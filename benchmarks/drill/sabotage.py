"""Takes one of the engine's checks out of the drill's nodes, to show that the drill notices."""

import inspect
import re
import textwrap
from typing import Any

from engine.runs import leases

# What is struck out of the source of `Lease.finish`. Locks are still taken, and guards' versions still advance.
# The token and the batch's status are one test: either half alone keeps a batch from being stored twice.
CHECKS = {
    "token": r"(mark_done\b.*:\n +)raise LeaseLost",
    "guards": r"(guards\.take\(.*:\n +)raise Stale",
}


class CheckNotFound(Exception):
    """The engine has changed, so that the drill would run with nothing taken out."""


def finish_without(check: str) -> Any:
    """The method that stores a batch, with the check made harmless."""
    source, found = re.subn(CHECKS[check], r"\1pass", textwrap.dedent(inspect.getsource(leases.Lease.finish)))
    if found != 1:
        raise CheckNotFound(f'Lease.finish no longer has the check "{check}" as {__name__} knows it. Update CHECKS.')
    made: dict[str, Any] = {}
    exec(source, vars(leases), made)
    return made["finish"]


def remove(check: str) -> None:
    leases.Lease.finish = finish_without(check)  # type: ignore[method-assign]
