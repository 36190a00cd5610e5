"""How an app declares a scheduled job. When its schedule fires, a job starts runs for whatever is waiting."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.apps.registry import Apps
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django_q.models import Schedule as Waker

from engine import bulk, cron
from engine.errors import Refused
from engine.models import Company, DecisionTable, Job, Schedule
from engine.models.jobs import TITLES
from engine.system_settings import Setting


class Condition(NamedTuple):
    label: str
    choices: tuple[str, ...] = ()  # A condition with no choices takes free text.


class Skipped(Refused):
    """Raised by a job that has no fault but does nothing this time, as when its last run is unfinished."""


class Number(NamedTuple):
    """A job's parameter that is a whole number. Its schedules are for all companies."""

    label: str
    least: int
    most: int
    help: str
    required: bool = True

    def for_schedule(self, value: int) -> tuple[int, None, str]:
        """What a schedule stores for this value: its argument, its company and a description."""
        return value, None, f"{value:,} {self.label.lower()}"

    def value(self, argument: int) -> int:
        return argument


class Choice(NamedTuple):
    """A job's parameter that is one of a company's objects. If it is optional, no choice means all objects."""

    label: str
    objects: Callable[[], QuerySet[Any]]
    company_field: str = "company_id"
    help: str = ""
    required: bool = False

    def for_schedule(self, value: Any) -> tuple[int | None, int | None, str]:
        return (value.pk, getattr(value, self.company_field), str(value)) if value else (None, None, "")

    def value(self, argument: int) -> Any:
        if found := self.objects().filter(pk=argument).first():
            return found
        raise Refused(f"Its {self.label.lower()} is gone, or can no longer be scheduled. Choose another.")


@dataclass(frozen=True)
class JobType:
    name: str
    help: str
    backlog: Callable[[QuerySet[Company]], int]
    start: Callable[..., object]  # Takes the parameter's value, if any. Two nodes may call it at once.
    minutes: int | None  # The interval of the job's default schedule, if it has one.
    title: str = field(default="", kw_only=True)  # The plain name that pages show beside `name`, the operators' key.
    waits: str = field(default="Waiting", kw_only=True)  # What `backlog` counts, as a label.
    # For a job that takes in work from outside, which its backlog cannot count: whether it has anywhere to look.
    has_inputs: Callable[[QuerySet[Company]], bool] = field(default=lambda companies: False, kw_only=True)
    starts_on: bool = field(default=True, kw_only=True)
    parameter: Choice | Number | None = field(default=None, kw_only=True)
    # For a job that moves money: the further permissions needed to start or schedule it.
    rights: tuple[str, ...] = field(default=(), kw_only=True)
    # Those that it takes besides in some companies, by their ids, where settings make the job do more.
    rights_in: Callable[[Iterable[int]], tuple[str, ...]] = field(default=lambda company_ids: (), kw_only=True)
    # For a job that cannot be undone: what a run would remove or pay now, by label. It takes what `start` takes.
    at_stake: Callable[..., Mapping[str, int | str]] | None = field(default=None, kw_only=True)
    quick: bool = field(default=False, kw_only=True)  # The job only starts runs, so it fits one transaction.

    @property
    def app(self) -> str:
        return self.start.__module__.partition(".")[0]

    @property
    def needs_schedule(self) -> bool:
        return bool(self.parameter and self.parameter.required)

    def rights_for(self, company_ids: Iterable[int]) -> set[str]:
        """The permissions that someone with access to these companies needs to start or schedule the job."""
        return {*self.rights, *self.rights_in(company_ids)}


@dataclass(frozen=True)
class RoutedJobType(JobType):
    """A job whose batches are assigned to agents by a decision table."""

    table: str
    table_title: str = field(default="", kw_only=True)
    agents: Setting
    conditions: Mapping[str, Condition]


_declared: dict[str, JobType] = {}


def declare(job: JobType) -> None:
    _declared[job.name], TITLES[job.name] = job, job.title


def declared() -> dict[str, JobType]:
    return _declared


def routed(name: str) -> RoutedJobType:
    job = _declared[name]
    assert isinstance(job, RoutedJobType)
    return job


def begin(name: str) -> bool:
    """Record that the job runs now, if it is switched on. Returns whether it is."""
    sql = f"UPDATE engine_job SET last_run_at = {bulk.now()} WHERE name = %s AND enabled RETURNING name"
    return bool(bulk.select(sql, name))


def fire(name: str) -> None:
    if not _declared[name].needs_schedule and begin(name):
        _declared[name].start()


def switch(job: Job, on: bool) -> None:
    """Switch a job on or off. A job that is off starts no run, and its agents take no batch.

    When switched on, a job runs at once if it has a schedule with no parameter. A job that moves money does not: it
    waits for its next scheduled time, however many it has missed.
    """
    moves_money = bool(_declared[job.name].rights)
    if on and moves_money and not job.enabled:
        for schedule in job.schedules.all():
            job.schedules.filter(pk=schedule.pk).update(due_at=next_due(job.name, schedule.cron))
    Job.objects.filter(pk=job.pk).update(enabled=on)
    if not moves_money and job.schedules.filter(enabled=True, argument=None).exists():
        fire(job.name)


def off_while_work_waits(companies: QuerySet[Company]) -> list[str]:
    """The jobs that are meant to run by themselves and have work, but are off or have no schedule that is on."""
    running = set(Schedule.objects.filter(enabled=True, job__enabled=True).values_list("job", flat=True))
    off = [job for job in _declared.values() if job.starts_on and job.minutes and job.name not in running]
    return [job.name for job in off if job.has_inputs(companies) or job.backlog(companies)]


def next_due(name: str, expression: str) -> datetime:
    """The next time that a cron expression names, by the database's clock."""
    return cron.next_time(expression, Job.objects.values_list(Now(), flat=True).get(pk=name))


def add_missing_rows(apps: Apps | None = None, **signal: Any) -> None:
    """After migrating, give each declared job its row, decision table and default schedule."""
    if apps is not None and not (apps.all_models["django_q"] and "schedule" in apps.all_models["engine"]):
        return  # The migration was only partial.
    for name, declaration in _declared.items():
        job, is_new = Job.objects.get_or_create(name=name, defaults={"enabled": declaration.starts_on})
        if isinstance(declaration, RoutedJobType):
            DecisionTable.objects.get_or_create(job=job, name=declaration.table)
        if is_new and declaration.minutes:
            expression = cron.every(declaration.minutes)
            Schedule.objects.create(job=job, cron=expression, due_at=next_due(name, expression))
    each_minute = {"schedule_type": Waker.MINUTES, "minutes": 1, "next_run": timezone.now().replace(second=1)}
    wake = {"func": "engine.jobs.schedules.wake"}
    Waker.objects.update_or_create(name="schedules", defaults=wake, create_defaults=wake | each_minute)
