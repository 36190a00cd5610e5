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
    return f",{','.join(names).casefold()}," if names else ""


@cache
def _queries(node: str) -> list[tuple[str, tuple[Any, ...]]]:
    """Idle workers ask often, so these are compiled once."""
    pending = Batch.objects.filter(status=Batch.Status.PENDING)
    its_next = pending.filter(run=OuterRef("pk"), stage=OuterRef("stage"), job=None).order_by("pk").values("pk")[:1]
    runs = with_waiting(Run.objects.filter(status=Run.Status.RUNNING)).filter(Q(waiting=False))
    plain = runs.annotate(next=Subquery(its_next)).filter(next__isnull=False).order_by("served_at")

    # An agent works one batch at a time, and takes them in the order in which they were dealt.
    busy = Batch.objects.filter(status=Batch.Status.LEASED, job=OuterRef("job"), agent=OuterRef("agent"))
    ours = Q(nodes="") | Q(nodes__contains=stored_names([node]))
    routed = pending.filter(
        ours, ~Exists(busy), job__enabled=True, run__status=Run.Status.RUNNING, stage=F("run__stage")
    )
    return [
        plain.values_list("served_at", "next")[:1].query.sql_with_params(),
        routed.order_by("pk").values_list("run__served_at", "pk", "job")[:1].query.sql_with_params(),
    ]


def next_batch(node: str) -> Candidate | None:
    """Runs take turns, so a small one never waits for a large one."""
    found = (Candidate(*row) for sql, parameters in _queries(node) for row in bulk.select(sql, *parameters))
    return min(found, default=None)
