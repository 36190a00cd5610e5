"""Scheduled jobs. django-q fires each one by its schedule, and it starts runs for whatever is waiting."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.apps.registry import Apps
from django.db.models import QuerySet
from django.db.models.functions import Now
from django_q.models import Schedule

from engine.models import Company, DecisionTable, Job
from engine.system_settings import Setting


class Condition(NamedTuple):
    label: str
    choices: tuple[str, ...] = ()  # With none, it is free text.


@dataclass(frozen=True)
class JobType:
    name: str
    help: str
    backlog: Callable[[QuerySet[Company]], int]
    start: Callable[[], None]  # It may be called by two nodes at once.
    minutes: int
    starts_on: bool = field(default=True, kw_only=True)


@dataclass(frozen=True)
class RoutedJobType(JobType):
    """Its batches go to agents, by a decision table."""

    table: str
    agents: Setting
    conditions: Mapping[str, Condition]


_declared: dict[str, JobType] = {}


def declare(job: JobType) -> None:
    _declared[job.name] = job


def declared() -> dict[str, JobType]:
    return _declared


def routed(name: str) -> RoutedJobType:
    job = _declared[name]
    assert isinstance(job, RoutedJobType)
    return job


def begin(name: str) -> bool:
    """Note that the job runs now, if it is on."""
    return bool(Job.objects.filter(name=name, enabled=True).update(last_run_at=Now()))


def fire(name: str) -> None:
    if begin(name):
        _declared[name].start()


def switch(job: Job, on: bool) -> None:
    """Off, it starts no run and its agents take no batch."""
    Job.objects.filter(pk=job.pk).update(enabled=on)
    fire(job.name)


def add_missing_rows(apps: Apps | None = None, **signal: Any) -> None:
    if apps is not None and not (apps.all_models["django_q"] and "decisiontable" in apps.all_models["engine"]):
        return  # The migration was only partial.
    for name, declaration in _declared.items():
        job, _ = Job.objects.get_or_create(name=name, defaults={"enabled": declaration.starts_on})
        if isinstance(declaration, RoutedJobType):
            DecisionTable.objects.get_or_create(job=job, name=declaration.table)
        how_often = {"schedule_type": Schedule.MINUTES, "minutes": declaration.minutes}
        Schedule.objects.get_or_create(name=name, func=f"{__name__}.fire", args=repr((name,)), defaults=how_often)
