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
    """A silence that began before the period is followed back to its start."""
    summaries = DailyReadingSummary.objects.filter(point=point_id)
    earlier = summaries.filter(MEASURED, day__lt=period.first).order_by("-day").values_list("day", flat=True).first()
    period = period._replace(first=earlier + 1) if earlier else period
    rows = summaries.filter(day__range=period).annotate(measured=MEASURED).values_list("day", "energy", "measured")
    known = {day: (energy, measured) for day, energy, measured in rows}
    if not has_baseline and len(known) < FEWEST_DAYS:
        return []
    first = period.first if earlier else min(known, default=period.last)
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
