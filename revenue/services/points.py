"""Service points. Every change to one writes a ConfigChange, and every change to its data marks the days."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from django.conf import settings
from django.db import transaction

from engine import bulk
from engine.runs import guards
from revenue.models import ChangedDays, ConfigChange, MeterEvent, PointColumn, ServicePoint
from revenue.rules import details
from revenue.rules.days import local_day
from revenue.rules.vocabulary import WHOLE_DAY
from revenue.services.channels import DELIVERED, RECEIVED

FIELDS = ("timezone", "active", "inactive_since", "peer_group", "holidays")


def _values(point: ServicePoint) -> dict[str, Any]:
    values = {name: getattr(point, name) for name in FIELDS}
    return {name: value.isoformat() if isinstance(value, date) else value for name, value in values.items()}


def _add(points: list[ServicePoint], actor: str) -> None:
    ConfigChange.objects.bulk_create(
        ConfigChange(point=point, actor=actor, values={name: [None, new] for name, new in _values(point).items()})
        for point in ServicePoint.objects.bulk_create(points)
    )


def by_number(company_id: int, numbers: Collection[str], column: str, condition: str = "") -> dict[str, Any]:
    """One column of the points that have these numbers. In the SQL of `condition`, the point is `p`."""
    in_list, parameter = bulk.one_of(numbers)
    # The + makes the database go by the numbers, and not through all of the company's points.
    sql = f"SELECT number, {column} FROM revenue_servicepoint p WHERE +company_id = %s AND number {in_list}"
    return dict(bulk.select(f"{sql} {condition}", company_id, parameter))


def _missing(company_id: int, numbers: Collection[str]) -> list[str]:
    """The numbers that have no service point yet. Nobody else can add those points until the transaction ends."""
    if not (missing := set(numbers).difference(by_number(company_id, numbers, "id"))):
        return []
    guards.take([f"service points {company_id}"])
    return sorted(missing.difference(by_number(company_id, missing, "id")))


@transaction.atomic
def ensure(company_id: int, numbers: Collection[str], zone: str, actor: str) -> None:
    missing = _missing(company_id, numbers)
    _add([ServicePoint(company_id=company_id, number=number, timezone=zone) for number in missing], actor)


def change(company_id: int, number: str, values: Mapping[str, Any], actor: str) -> tuple[ServicePoint, str]:
    """Add or change a point, and say which."""
    return change_all(company_id, [(number, values)], actor, zone=settings.TIME_ZONE)[0]


@transaction.atomic
def change_all(
    company_id: int, listed: Sequence[tuple[str, Mapping[str, Any]]], actor: str, *, zone: str
) -> list[tuple[ServicePoint, str]]:
    """`change` for each number and its values, in order. `zone` is that of a new point whose values have none."""
    numbers = dict.fromkeys(number for number, _ in listed)
    missing = set(_missing(company_id, numbers))
    stored = ServicePoint.objects.filter(pk__in=by_number(company_id, numbers, "id").values()).order_by("pk")
    known = {point.number: point for point in stored.select_for_update(no_key=True)}
    added: dict[str, int] = {}  # For each new point, the place of its first row.
    for place, (number, values) in enumerate(listed):
        if number in missing and number not in added:
            added[number], known[number] = place, ServicePoint(company_id=company_id, number=number, timezone=zone)
            _set(known[number], values)
    _add([known[number] for number in added], actor)
    return [
        (known[number], "added" if added.get(number) == place else _update(known[number], values, actor))
        for place, (number, values) in enumerate(listed)
    ]


def _set(point: ServicePoint, values: Mapping[str, Any]) -> None:
    for name in values.keys() & FIELDS:
        setattr(point, name, values[name])
    if point.active:
        point.inactive_since = None
    point.details = _with_details(point.details, values)
    point.details_text = "\n".join(point.details.values())


def _update(point: ServicePoint, values: Mapping[str, Any], actor: str) -> str:
    before, old_details = _values(point), point.details
    _set(point, values)
    changed = {name: [before[name], value] for name, value in _values(point).items() if value != before[name]}
    affects_days = bool(changed)
    for key in sorted(old_details.keys() | point.details.keys()):
        if (old := old_details.get(key, "")) != (text := point.details.get(key, "")):
            changed[details.PREFIX + key] = [old, text]
    if not changed:
        return "unchanged"
    point.save()
    point.changes.create(actor=actor, values=changed, pending=affects_days)
    if "timezone" in changed:
        _move_to_local_days(point, before["timezone"])
    return "changed"


def _with_details(old: Mapping[str, str], values: Mapping[str, Any]) -> dict[str, str]:
    """A point's details after a change. Empty text clears a detail, and one that is not given stays."""
    return {key: text for key, text in sorted({**old, **details.among(values)}.items()) if text}


def add_columns(company_id: int, headings: Mapping[str, str]) -> None:
    """Note a file's further columns, for the company's pages and views. `headings` are all of the file's, by field."""
    columns = (
        PointColumn(company_id=company_id, key=key, heading=text) for key, text in details.among(headings).items()
    )
    PointColumn.objects.bulk_create(columns, ignore_conflicts=True)


def headings_of(company_id: int) -> dict[str, str]:
    """The headings of the company's further columns by key, in the order in which they first came."""
    return dict(PointColumn.objects.filter(company=company_id).values_list("key", "heading"))


def _move_to_local_days(point: ServicePoint, old_zone: str) -> None:
    """After a change of time zone, move timed readings and events to their new local days."""
    for model in (*DELIVERED, *RECEIVED):
        rows = model.objects.filter(point=point).exclude(at=WHOLE_DAY).values_list("day", "at")
        moves = [(new, point.pk, day, at) for day, at in rows if (new := local_day(point.timezone, at)) != day]
        sql = f'UPDATE {model._meta.db_table} SET "day" = %s WHERE point_id = %s AND "day" = %s AND at = %s'
        bulk.execute_many(sql, moves)
    timed = point.events.exclude(at=WHOLE_DAY)
    events = list(timed)
    timed.delete()
    for event in events:
        event.day += local_day(point.timezone, event.at) - local_day(old_zone, event.at)
    MeterEvent.objects.bulk_create(events, ignore_conflicts=True)


def lock(point_ids: Collection[int]) -> dict[int, str]:
    """Lock the points and give their time zones, which then cannot change until the transaction ends."""
    in_list, ids = bulk.one_of(point_ids)
    sql = f"SELECT id, timezone FROM revenue_servicepoint WHERE id {in_list} ORDER BY id"
    return dict(bulk.select(sql + bulk.locking(), ids))


def day_spans(pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Merge pairs of point and day into spans of consecutive days: point, first day and last day."""
    spans: list[list[int]] = []
    for point_id, day in sorted(dict.fromkeys(pairs)):
        if spans and spans[-1][0] == point_id and spans[-1][2] == day - 1:
            spans[-1][2] = day
        else:
            spans.append([point_id, day, day])
    return spans


def mark(spans: Iterable[list[int]]) -> None:
    """Record the `day_spans` whose data changed, for the next ETL."""
    bulk.insert(ChangedDays, ["point_id", "first", "last"], spans)
