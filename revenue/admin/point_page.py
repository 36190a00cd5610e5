"""The page of one service point."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.http import HttpRequest
from django.utils.text import capfirst

from engine.admin.plots import Line
from revenue.admin.display import daily_plot, day_name, findings_page, may_view, page_of
from revenue.models import ConfigChange, DailyReadingSummary, Finding, MeterEvent, Score, ServicePoint
from revenue.rules.vocabulary import MICRO, WHOLE_DAY

DAYS_PLOTTED = 120


def point_context(request: HttpRequest, point: ServicePoint) -> dict[str, Any]:
    events = page_of(request, "events", point.events.order_by("-day", "-at", "-type"))
    changes = page_of(request, "changes", point.changes.order_by("-id"))
    return {
        "facts": {
            "Company": point.company,
            "Latest score": _score(point),
            "Active": _in_words(point.active),
            "Inactive since": point.inactive_since,
            "Time zone": point.timezone,
            "Holidays": point.holidays or "Those of the time zone's country",
            "Peer group": point.peer_group,
        },
        "plot": _plot(point),
        "findings": findings_page(request, point.findings.all()) if may_view(request, Finding) else None,
        "events": events,
        "event_rows": [(_when(event, point.timezone), event) for event in events],
        "changes": changes,
        "change_rows": [(change, list(_describe(change))) for change in changes],
    }


def _score(point: ServicePoint) -> str:
    latest = Score.objects.filter(point=point).first()
    if latest is None:
        return "Not analysed yet"
    score = "Too little data" if latest.score is None else f"{latest.score:.1f} of 100"
    return f"{score}, on the days to {latest.end_date}"


def _plot(point: ServicePoint) -> str:
    latest = list(DailyReadingSummary.objects.filter(point=point).order_by("-day")[:DAYS_PLOTTED])
    days = [each for each in latest if each.day > latest[0].day - DAYS_PLOTTED]
    complete = [each for each in days if each.step is not None]
    doubtful = {each.day: each.energy / MICRO for each in complete if each.estimated or each.outage}
    lines = [
        Line("Measured", {each.day: each.energy / MICRO for each in complete if each.day not in doubtful}),
        Line("Estimated, or with an outage", doubtful),
        Line("Ran backwards", {each.day: abs(each.backwards) / MICRO for each in complete if each.backwards}),
    ]
    return daily_plot("kWh used on each of its last days.", lines, span=[each.day for each in days])


def _when(event: MeterEvent, zone: str) -> str:
    if event.at == WHOLE_DAY:
        return day_name(event.day)
    return f"{datetime.fromtimestamp(event.at, ZoneInfo(zone)):%Y-%m-%d %H:%M}"


def _describe(change: ConfigChange) -> Iterator[str]:
    labels = {field.name: capfirst(str(field.verbose_name)) for field in ServicePoint._meta.fields}
    for name, (old, new) in change.values.items():
        if old is not None:
            yield f"{labels[name]}: from {_in_words(old)} to {_in_words(new)}"
        elif new not in (None, ""):
            yield f"{labels[name]}: {_in_words(new)}"


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return str(value or "blank")
