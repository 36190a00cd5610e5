"""Cron schedules, which django-q fires. They only ever call the product's own functions."""

from collections.abc import Callable
from datetime import datetime

from django.utils import timezone
from django_q.models import Schedule

from engine.errors import Refused


def check_cron(text: str) -> str:
    text = " ".join(text.split())
    try:
        if len(text.split()) != 5 and not text.startswith("@"):
            raise ValueError
        _next(text)
    except (ValueError, KeyError):
        raise Refused(
            "That is not a cron expression that ever fires. Give minute, hour, day, month and weekday, as in 0 2 * * *."
        ) from None
    return text


def _next(cron: str) -> datetime:
    from croniter import croniter

    found: datetime = croniter(cron, timezone.localtime()).get_next(datetime)
    return found


def put(name: str, cron: str, function: Callable[[int], object], argument: int) -> None:
    values = {"func": f"{function.__module__}.{function.__name__}", "args": repr((argument,)), "cron": cron}
    if not Schedule.objects.filter(name=name, **values).exists():
        remove(name)
        Schedule.objects.create(name=name, schedule_type=Schedule.CRON, next_run=_next(cron), **values)


def remove(name: str) -> None:
    Schedule.objects.filter(name=name).delete()


def next_run(name: str) -> datetime | None:
    found: datetime | None = Schedule.objects.filter(name=name).values_list("next_run", flat=True).first()
    return found
