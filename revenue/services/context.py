"""What every stage of a task starts from."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta

from django.db.models import QuerySet

from engine.models import Batch, Run
from engine.runs.kinds import Counts, Result, Stage, Work, in_batches
from revenue.models import ServicePoint, TaskRun

ANALYSED = timedelta(days=90)  # Unless the task has a baseline end date.


def task_of(run: Run) -> TaskRun:
    return TaskRun.objects.get(run=run)


def numbers_in(text: str) -> list[str]:
    return [number for line in text.splitlines() if (number := line.strip())]


def points_of(task: TaskRun) -> QuerySet[ServicePoint]:
    points = ServicePoint.objects.filter(company=task.company_id)
    if task.peer_group:
        points = points.filter(peer_group=task.peer_group)
    return points.filter(number__in=numbers) if (numbers := numbers_in(task.points)) else points


def ids_in(batch: Batch) -> list[int]:
    return list(batch.payload["points"][batch.part])


def end_of(task: TaskRun) -> date:
    assert task.end_date
    return task.end_date


def baseline_end_of(task: TaskRun) -> date:
    return task.baseline_end_date or end_of(task) - ANALYSED


def add_figures(task: TaskRun, counts: Counts) -> None:
    its = TaskRun.objects.filter(pk=task.pk)
    figures = Counter(its.select_for_update(no_key=True).values_list("figures", flat=True).get())
    figures.update(counts)
    its.update(figures=figures)


class PointStage(Stage[Result]):
    """A subtask that works through the task's service points in chunks. The stage has the subtask's name."""

    def points(self, task: TaskRun) -> QuerySet[ServicePoint]:
        return points_of(task)

    def batches(self, run: Run) -> Iterable[Work]:
        task = task_of(run)
        ids = list(self.points(task).order_by("pk").values_list("pk", flat=True)) if task.does(self.name) else []
        return in_batches("points", ids, task.chunk_size)

    def discard(self, batch: Batch) -> Counts:
        """Leave a point out. Only the task's last subtask counts points, so that each is counted once."""
        is_last = self.name in (TaskRun.Subtask.ANALYZE, task_of(batch.run).subtask)
        return {"left_out": batch.size} if is_last else {}
