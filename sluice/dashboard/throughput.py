"""The dashboard's plot of records processed by the runs that completed in the last day."""

from collections import Counter
from datetime import UTC, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from engine.admin.ledgers import rare_rows
from engine.admin.plots import Line, line_plot
from engine.models import Run

MOST_RUNS = 5000
HOURS = 24


class Throughput(NamedTuple):
    period: str
    runs: int
    records: int
    plot: str


def throughput(runs: QuerySet[Run]) -> Throughput:
    """Plot records by the hour. On a day with too many runs to read, plot only the latest runs, by the minute."""
    now = timezone.localtime()
    start = now.replace(minute=0, second=0, microsecond=0).astimezone(UTC) - timedelta(hours=HOURS - 1)
    ended = runs.filter(rare_rows(Run, Q(ended_at__gte=start))).exclude(
        status__in=[Run.Status.REFUSED, Run.Status.CANCELLED]
    )
    latest = list(ended.order_by("-ended_at").values_list("ended_at", "counts")[:MOST_RUNS])
    busy = len(latest) == MOST_RUNS
    step, unit = (timedelta(minutes=1), "Records a minute") if busy else (timedelta(hours=1), "Records an hour")
    records = Counter[int]()
    for at, counts in latest:
        records[((at or now) - start) // step] += sum(counts.values())
    steps = range(min(records) if busy else 0, (now - start) // step + 1)
    line = Line("Records of completed runs", {each: records[each] for each in steps} if latest else {})
    plot = line_plot(unit, [line], unit=unit, name_step=lambda each: f"{timezone.localtime(start + each * step):%H:%M}")
    period = f"since {timezone.localtime(latest[-1][0]):%H:%M}" if busy else f"in the last {HOURS} hours"
    return Throughput(period, len(latest), records.total(), plot)
