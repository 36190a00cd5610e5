"""What a job's agents are doing, for people to read."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Max, Min, Q, QuerySet, Sum
from django.db.models.functions import Now

from engine.jobs import routing
from engine.models import Batch, Job

RATE_SECONDS = 60


@dataclass
class Agent:
    number: int
    nodes: list[str] = field(default_factory=list)
    active: str = ""
    last: str = ""
    waiting: int = 0
    stranded_since: datetime | None = None
    moved: bool = False
    unused: bool = False  # No row of the decision table can give this agent work.


class Overview(NamedTuple):
    agents: list[Agent]
    per_second: float  # Over the last minute.


def overview(job: Job) -> Overview:
    router = routing.Router(job.name)
    agents = {number: Agent(number) for number in range(1, router.cap + 1)}

    def agent(number: int | None) -> Agent:
        return agents.setdefault(number or 0, Agent(number or 0))  # An agent above a lowered cap may have a batch.

    used = set()
    for row in router.rows:
        for number, names in router.agents_of(row):
            used.add(number)
            agent(number).nodes += [name for name in names if name not in agent(number).nodes]
        if not any(row.conditions.values()):  # This row matches everything, so later rows are never reached.
            for number in agents.keys() - used:
                agents[number].unused = True
            break
    for working, name in job.batches.filter(status=Batch.Status.LEASED).values_list("agent", "node__name"):
        agent(working).active = name or ""
    done = job.batches.filter(status=Batch.Status.DONE)
    for worked, name in reversed(done.order_by("-ended_at").values_list("agent", "node__name")[:200]):
        if worked in agents:
            agents[worked].last = name or ""
    stuck = Count("pk", filter=Q(stranded_at__isnull=False) & ~Q(nodes=""))
    backlog = routing.waiting(job.name).values_list("agent").annotate(Sum("size"), Min("stranded_at"), stuck=stuck)
    for number, items, since, still_stuck in backlog:
        found = agent(number)
        found.waiting, found.stranded_since, found.moved = items, since, bool(since and not still_stuck)
    return Overview([agents[number] for number in sorted(agents)], _rate(done))


def _rate(done: QuerySet[Batch]) -> float:
    lately = done.filter(ended_at__gt=Now() - timedelta(seconds=RATE_SECONDS))
    found = lately.aggregate(items=Sum("size", default=0), start=Min("started_at"), end=Max("ended_at"))
    seconds = (found["end"] - found["start"]).total_seconds() if found["start"] else 0
    return float(found["items"] / max(seconds, 1))
