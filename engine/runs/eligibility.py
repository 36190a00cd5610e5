"""Which batch a node may take next."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.dispatch import Signal

from engine import bulk
from engine.models import Batch, Run
from engine.runs.progress import with_waiting

chosen = Signal()  # With `job` and `batch_id`. A receiver returns whether it moved the batch to another agent or node.


class Candidate(NamedTuple):
    served_at: Any
    batch_id: int
    job: str | None = None

    def is_reassigned(self) -> bool:
        """Let the routing check a job's batch just before it is taken. If the batch moves, the worker looks again."""
        return bool(self.job) and any(moved for _, moved in chosen.send(Batch, job=self.job, batch_id=self.batch_id))


def stored_names(names: Sequence[str]) -> str:
    """Names of nodes in the form of `Batch.nodes`, where the commas let SQL match a whole name."""
    return f",{','.join(names).casefold()}," if names else ""


@cache
def _queries(node: str) -> list[tuple[str, tuple[Any, ...]]]:
    """The SQL for the next unrouted batch and the next routed one. Idle workers ask often, so it is compiled once."""
    pending = Batch.objects.filter(status=Batch.Status.PENDING)
    first_pending = (
        pending.filter(run=OuterRef("pk"), stage=OuterRef("stage"), job=None).order_by("pk").values("pk")[:1]
    )
    runs = with_waiting(Run.objects.filter(status=Run.Status.RUNNING)).filter(Q(waiting=False))
    unrouted = runs.annotate(next=Subquery(first_pending)).filter(next__isnull=False).order_by("served_at")

    # An agent works one batch at a time, and takes its batches in the order in which they were assigned.
    busy = Batch.objects.filter(status=Batch.Status.LEASED, job=OuterRef("job"), agent=OuterRef("agent"))
    for_this_node = Q(nodes="") | Q(nodes__contains=stored_names([node]))
    routed = pending.filter(
        for_this_node, ~Exists(busy), job__enabled=True, run__status=Run.Status.RUNNING, stage=F("run__stage")
    )
    return [
        unrouted.values_list("served_at", "next")[:1].query.sql_with_params(),
        routed.order_by("pk").values_list("run__served_at", "pk", "job")[:1].query.sql_with_params(),
    ]


def next_batch(node: str) -> Candidate | None:
    """The next batch of the run that has waited longest, so that a small run never waits for a large one."""
    found = (Candidate(*row) for sql, parameters in _queries(node) for row in bulk.select(sql, *parameters))
    return min(found, default=None)
