"""Cron expressions, read by the wall clock of TIME_ZONE."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from engine.errors import Refused


def check_cron(text: str) -> str:
    text = " ".join(text.split())
    try:
        if len(text.split()) != 5 and not text.startswith("@"):
            raise ValueError
        next_time(text, timezone.now())
    except (ValueError, KeyError):
        raise Refused(
            "That is not a cron expression that ever fires. Give minute, hour, day, month and weekday, as in 0 2 * * *."
        ) from None
    return text


def every(minutes: int) -> str:
    """The cron expression that fires at this interval."""
    if minutes < 60:
        return f"*/{minutes} * * * *".replace("*/1 ", "* ")
    return f"0 */{minutes // 60} * * *".replace("*/1 ", "* ") if minutes < 24 * 60 else "0 0 * * *"


def next_time(cron: str, after: datetime) -> datetime:
    """When the expression next fires.

    A time that daylight saving skips fires an hour later. A repeated time fires once, unless the hour is `*`.
    """
    from croniter import croniter

    zone = timezone.get_default_timezone()
    wall = after.astimezone(zone).replace(tzinfo=None, fold=0)
    times = croniter(cron, wall)
    found: datetime
    while (found := times.get_next(datetime).replace(tzinfo=zone).astimezone(UTC)) <= after:
        pass
    if cron == "@hourly" or cron.split()[1:2] == ["*"]:
        elapsed: timedelta = croniter(cron, wall).get_next(datetime) - wall
        unbroken = after.astimezone(UTC) + elapsed
        if croniter.match(cron, unbroken.astimezone(zone).replace(tzinfo=None, fold=0)):
            return min(found, unbroken)
    return found
