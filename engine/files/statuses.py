"""The statuses of received files. Each is one database condition, which both labels a row and filters the list."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import Case, Q, QuerySet, When

from engine.models import Run
from engine.runs.waiting_rule import waits


class Status(NamedTuple):
    code: str  # What commands and JSON report.
    condition: Q  # On the file's model. Of a file type's statuses, a file meets exactly one.
    admin_code: str = ""  # What the admin shows and filters by, if that differs.

    @property
    def shown(self) -> str:
        return self.admin_code or self.code


def counted(outcome: str) -> Q:
    """The files with a record of this outcome. The condition can be negated, even where the count is absent."""
    return Q(run__counts__has_key=outcome, **{f"run__counts__{outcome}__gt": 0})


UNFINISHED = {
    "running": Q(run__status=Run.Status.RUNNING) & ~waits("run__"),
    "waiting": Q(run__status=Run.Status.RUNNING) & waits("run__"),
    "held": Q(run__status=Run.Status.HELD),
    "stalled": Q(run__status=Run.Status.STALLED),
}
COMPLETED = Q(run__status=Run.Status.COMPLETED)
REFUSED = Q(run__status=Run.Status.REFUSED)
CANCELLED = Q(run__status=Run.Status.CANCELLED)

OPEN_STATUSES = [Status(code, condition) for code, condition in UNFINISHED.items()]
USUAL_STATUSES = [
    Status("completed", COMPLETED & ~counted("rejected")),
    Status("completed_with_errors", COMPLETED & counted("rejected")),
    Status("refused", REFUSED),
    *OPEN_STATUSES,
    Status("cancelled", CANCELLED),
]


def statuses_by_id(files: QuerySet[Any], statuses: Sequence[Status]) -> dict[int, Status]:
    place = Case(*(When(status.condition, then=number) for number, status in enumerate(statuses)))
    return {pk: statuses[number] for pk, number in files.values_list("pk", place)}
