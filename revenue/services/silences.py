"""The spells in which service points gave no actual reading, though readings were coming in."""

from collections.abc import Collection, Iterable

from django.db.models import Q

from revenue.models import DailyReadingSummary, MeterEvent, ServicePoint
from revenue.rules.evidence import Period, Silence
from revenue.rules.vocabulary import MICRO, EventType

SAMPLE = 100  # Points that show whether a company without peers had readings on a day.
FEWEST_DAYS = 14  # With readings, for a point without a baseline to be expected to send more.
MEASURED = Q(estimated=False) & (Q(step__isnull=False) | Q(energy__gt=0) | Q(backwards__gt=0))


def days_with_readings(company_id: int, period: Period) -> set[int]:
    """For a company without peers. On any other day it is the feed that is missing, and not a meter."""
    points = ServicePoint.objects.filter(company=company_id, active=True).order_by("pk")[:SAMPLE]
    summaries = DailyReadingSummary.objects.filter(point__in=list(points), day__range=period)
    return set(summaries.values_list("day", flat=True).distinct())


def silences_of(point_id: int, period: Period, fed: Collection[int], *, has_baseline: bool) -> list[Silence]:
    summaries = DailyReadingSummary.objects.filter(point=point_id)
    rows = summaries.filter(day__range=period).annotate(measured=MEASURED).values_list("day", "energy", "measured")
    known = {day: (energy, measured) for day, energy, measured in rows}
    if not has_baseline and len(known) < FEWEST_DAYS:
        return []
    first = period.first if summaries.filter(day__lt=period.first).exists() else min(known, default=period.last)
    outages = MeterEvent.objects.filter(point=point_id, type=EventType.OUTAGE, day__range=period)
    excused = set(outages.values_list("day", flat=True))
    days = (day for day in range(first, period.last + 1) if (day in known or day in fed) and day not in excused)
    return _spells((day, *known.get(day, (0, False))) for day in days)


def _spells(days: Iterable[tuple[int, int, bool]]) -> list[Silence]:
    spells: list[dict[int, int]] = [{}]
    for day, energy, measured in days:
        if measured:
            spells.append({})
        else:
            spells[-1][day] = energy
    return [Silence(list(spell), sum(spell.values()) / MICRO) for spell in spells if spell]
