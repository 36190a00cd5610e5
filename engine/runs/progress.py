"""Where a run stands, and what it waits for."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Case, Q, QuerySet, Sum, When

from engine.models import Batch, Run
from engine.models.jobs import job_in_words
from engine.runs.kinds import kind_of
from engine.runs.waiting_rule import runs_ahead, waits
from engine.system_settings import FAILOVER


class StageProgress(NamedTuple):
    name: str
    label: str
    state: str  # done, current or later
    done: int
    total: int


def progress(run: Run) -> list[StageProgress]:
    finished = Q(status__in=[Batch.Status.DONE, Batch.Status.DISCARDED])
    rows = run.batches.exclude(status=Batch.Status.HALVED).values_list("stage")
    sizes = {row[0]: row[1:] for row in rows.annotate(done=Sum("size", filter=finished, default=0), all=Sum("size"))}
    stages = kind_of(run).stages
    current = [stage.name for stage in stages].index(run.stage)
    passed = current + (run.status == Run.Status.COMPLETED)
    return [
        StageProgress(
            stage.name,
            stage.label,
            "done" if place < passed else "current" if place == current else "later",
            *sizes.get(stage.name, (0, 0)),
        )
        for place, stage in enumerate(stages)
    ]


def shown_status(run: Run) -> str:
    """The status that pages show. It is plain "completed", in green, only if no record waits for a person."""
    if run.status != Run.Status.COMPLETED:
        return run.status
    if kind_of(run).was_dry_run(run):
        return "checked"
    if run.has_errors:
        return "completed_with_errors"
    return "completed_with_exceptions" if any(map(run.counts.get, kind_of(run).exceptions)) else run.status


def chain(run: Run) -> Iterator[Run]:
    """The run and those that continue its work, such as an 837's load, conversion and adjudication.

    A run's children are looked up after it is yielded, so a caller that waits for each run also sees those it starts.
    """
    yield run
    for child in run.children.order_by("pk"):
        yield from chain(child)


def with_waiting(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.annotate(waiting=Case(When(waits(), status=Run.Status.RUNNING, then=True), default=False))


def blocker(run: Run) -> Run | None:
    """The run that this one waits for. Of several, a held or stalled run comes first, then the earliest."""
    if run.status != Run.Status.RUNNING or not (run.in_line or run.after_id):
        return None
    ahead = runs_ahead(run)
    return min(ahead, key=lambda other: (other.status == Run.Status.RUNNING, other.receipt), default=None)


def stuck_behind(run: Run) -> Run | None:
    """The held or stalled run that this one cannot pass until a person acts."""
    ahead = blocker(run)
    return ahead if ahead is None or ahead.status != Run.Status.RUNNING else stuck_behind(ahead)


def switched_off(run: Run) -> str:
    """The name of the switched-off job that the run's batches wait for, or ""."""
    paused = run.batches.filter(status=Batch.Status.PENDING, job__enabled=False)
    return paused.values_list("job", flat=True).first() or ""


def stranded(run: Run) -> str:
    """Why no worker can take the run's batches, in words for staff, or "" if workers can."""
    if run.status != Run.Status.RUNNING:
        return ""
    if job := switched_off(run):
        return f"The job “{job_in_words(job)}” is switched off."
    stuck = run.batches.filter(status=Batch.Status.PENDING, stranded_at__isnull=False).exclude(nodes="")
    if found := list(stuck.values_list("nodes", flat=True).distinct()):
        names = ", ".join(sorted({name for stored in found for name in stored.strip(",").split(",")}))
        return f"Its nodes are down ({names}). The work moves to a live node after {FAILOVER.get()} seconds."
    return ""
