"""The dashboard's list of running runs. It takes the same few queries however many runs there are."""

from typing import Any, NamedTuple

from django.db.models import Case, Count, OuterRef, Q, QuerySet, Subquery, Sum, When

from engine.admin.ledgers import rare_rows
from engine.admin.pages import url_of
from engine.models import Batch, Run
from engine.runs.kinds import kind_of

SHOWN = 10


class Row(NamedTuple):
    run: Run
    url: str
    stage: str
    done: int
    total: int
    waits_for: str


def running(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.filter(rare_rows(Run, Q(status=Run.Status.RUNNING)))


def rows(runs: QuerySet[Run], has_node: bool) -> list[Row]:
    """The oldest runs, with the progress of the stage that each run is in."""
    earlier = Run.objects.filter(status__in=Run.OPEN, key=OuterRef("key"), receipt__lt=OuterRef("receipt"))
    needs_nobody = Case(When(status=Run.Status.RUNNING, then=1), default=0)
    ahead = Subquery(earlier.order_by(needs_nobody, "receipt").values("pk")[:1])
    shown: list[Any] = list(running(runs).annotate(ahead=ahead).select_related("company").order_by("pk")[:SHOWN])
    open_runs = Run.objects.in_bulk([0, *(pk for run in shown for pk in (run.ahead, run.after_id) if pk)])
    stages = _stages(shown)
    found = []
    for run in shown:
        figures, labels = stages.get((run.pk, run.stage), {}), {each.name: each.label for each in kind_of(run).stages}
        stage = f"{labels[run.stage]} ({list(labels).index(run.stage) + 1} of {len(labels)})"
        cause = _run_ahead(run, open_runs) or _missing_resource(figures, has_node)
        found.append(Row(run, url_of(run), stage, figures.get("done", 0), figures.get("total", 0), cause))
    return found


def _stages(runs: list[Run]) -> dict[tuple[int, str], Any]:
    pending = Q(status=Batch.Status.PENDING)
    batches = Batch.objects.filter(run__in=runs).exclude(status=Batch.Status.HALVED)
    figures = batches.values("run", "stage").annotate(
        total=Sum("size"),
        done=Sum("size", filter=Q(status__in=[Batch.Status.DONE, Batch.Status.DISCARDED]), default=0),
        leased=Count("pk", filter=Q(status=Batch.Status.LEASED)),
        switched_off=Count("pk", filter=pending & Q(job__enabled=False)),
        stranded=Count("pk", filter=pending & Q(stranded_at__isnull=False) & ~Q(nodes="")),
    )
    return {(each["run"], each["stage"]): each for each in figures}


def _run_ahead(run: Any, runs: dict[int, Run]) -> str:
    after, ahead = runs.get(run.after_id), runs.get(run.ahead) if run.in_line else None
    blocker = ahead or (after if after and after.status in Run.UNDER_WAY else None)
    return f"Run {blocker.pk}, which is {blocker.status}" if blocker else ""


def _missing_resource(figures: dict[str, int], has_node: bool) -> str:
    if figures.get("switched_off"):
        return "Its job, which is switched off"
    if not has_node:
        return "A node"
    if figures.get("leased"):
        return ""
    return "Its own nodes, which are down" if figures.get("stranded") else "A free worker"
