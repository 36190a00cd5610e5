"""Duplicate checks for other apps: at once, in the caller's transaction, with no message and no review."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from dedupe.models import Hit, Item, Namespace, Unit
from dedupe.rules.values import Prepared
from dedupe.services import history, units
from engine import bulk


class Checked(NamedTuple):
    unit: Unit
    matches: list[list[dict[str, Any]]]  # For each record, the earliest items that it repeats.


@transaction.atomic
def check(namespace: Namespace, name: str, records: Sequence[Mapping[str, str]]) -> Checked:
    """Add the records to the history as one unit. A record that lacks a key or has a bad value raises FormatError."""
    first_place = history.reserve_places(namespace.pk, len(records))
    rules, generation = history.in_force(namespace.pk)
    prepared = [rules.prepare({field: text.strip() for field, text in each.items()}, generation) for each in records]
    unit = add_unit(namespace, name, prepared, first_place)
    history.add_keys([unit], generation)
    matches: dict[int, list[dict[str, Any]]] = {}
    if keys := history.shared_keys(unit):
        bulk.insert(Hit, history.HIT_COLUMNS, list(history.hits_among(unit, keys)))
        matches = dict(unit.hits.values_list("number", "matches"))
        unit.hit_count = len(matches)
        unit.save(update_fields=["hit_count"])
    return Checked(unit, [matches.get(number, []) for number in range(1, len(records) + 1)])


def add_unit(namespace: Namespace, name: str, prepared: Sequence[Prepared], first_place: int) -> Unit:
    """Store a finished unit and its items. They are in the history once the caller has added their keys."""
    unit = Unit.objects.create(
        namespace=namespace, name=name, total=len(prepared), status=Unit.Status.FINISHED, finished_at=timezone.now()
    )
    rows = [
        (item, bulk.as_json(values), key, removal_key, mark, number + 1, unit.pk, first_place + number, False)
        for number, (item, values, key, removal_key, mark) in enumerate(prepared)
    ]
    bulk.insert(Item, [*history.ITEM_COLUMNS, "unit_id", "place", "removed"], rows)
    return unit


@transaction.atomic
def forget(unit: Unit) -> None:
    units.retire(unit, Unit.Status.DELETED)
