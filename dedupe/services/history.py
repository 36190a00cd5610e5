"""A namespace's history: putting a unit's items into it, finding what they repeat, and taking items out."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import orjson
from django.db import connection
from django.db.models import F, QuerySet
from django.db.models.lookups import Exact

from dedupe.models import Item, ItemKey, Unit
from dedupe.rules.keys import Rules
from dedupe.rules.namespaces import read_namespace
from dedupe.rules.reruns import kept_places
from dedupe.rules.values import Values
from dedupe.services import candidates
from engine import bulk
from engine.runs import guards
from formats.batching import batched

ITEM_COLUMNS = ["name", "values", "key", "removal_key", "mark", "number"]  # `Prepared`, and the item's number.
HIT_COLUMNS = ["item_id", "unit_id", "number", "status", "matches", "decision", "decided_by", "version"]
IDS_PER_STATEMENT = 5000

_IN_FORCE = """SELECT v."xml", v.generation FROM dedupe_namespaceversion v
    JOIN dedupe_namespace n ON n.current_id = v.id WHERE n.id = %s"""
# Sorted, so that each page of the index is written once, and a large history costs little more than a small one.
_ADD_KEYS = """INSERT INTO dedupe_itemkey (hash, place, mark, day, generation, item_id)
    SELECT "key", place, mark, %s, %s, id FROM dedupe_item WHERE {which} AND "key" IS NOT NULL
    UNION ALL SELECT removal_key, place, NULL, %s, %s, id FROM dedupe_item WHERE {which} AND removal_key IS NOT NULL
    ORDER BY 1"""
_SHARED_KEYS = """SELECT hash
    FROM (SELECT DISTINCT "key" AS hash FROM dedupe_item WHERE unit_id = %s ORDER BY 1) AS ours
    WHERE EXISTS (SELECT 1 FROM dedupe_itemkey k WHERE k.hash = ours.hash ORDER BY k.place LIMIT 1 OFFSET 1)"""
# Each form makes its database seek every hash, whatever its statistics say.
_WITH_HASHES = {
    "sqlite": """json_each(%s) w CROSS JOIN dedupe_itemkey k ON k.hash = w.value
        CROSS JOIN dedupe_item i ON i.id = k.item_id""",
    "postgresql": """jsonb_array_elements_text(%s::jsonb) w,
        LATERAL (SELECT * FROM dedupe_itemkey WHERE hash = w.value::bigint OFFSET 0) k,
        LATERAL (SELECT * FROM dedupe_item WHERE id = k.item_id LIMIT 1) i""",
}


class Found(NamedTuple):
    """An item of the history, and the primary or removal hash by which it was found."""

    hash: int
    id: int
    unit_id: int
    name: str
    values: Values


def namespace_key(namespace_id: int) -> str:
    """The key that makes a namespace's runs go one at a time, so that units which arrive together find each other."""
    return f"dedupe namespace {namespace_id}"


def reserve_places(namespace_id: int, count: int) -> int:
    """The first of `count` new places in the history. Locks the history until the transaction ends."""
    return guards.reserve(f"dedupe places {namespace_id}", count)


def in_force(namespace_id: int) -> tuple[Rules, int]:
    """The rules of the namespace's current version, and the generation of their hashes."""
    [(xml, generation)] = bulk.select_often(_IN_FORCE, namespace_id)
    return read_namespace(xml), generation


def units_in(namespace_id: int, **key: str) -> QuerySet[Unit]:
    """The namespace's units that have a `name` or a `group_id`.

    Adding 0 makes the database go by that key's index, and not through all of the namespace's units.
    """
    return Unit.objects.filter(Exact(F("namespace") + 0, namespace_id), **key)


def add_keys(units: Iterable[Unit], generation: int) -> None:
    by_day = defaultdict(list)
    for unit in units:
        by_day[unit.day.toordinal()].append(unit.pk)
    for day, of_the_day in by_day.items():
        in_list, ids = bulk.one_of(of_the_day)
        bulk.execute(_ADD_KEYS.format(which=f"unit_id {in_list} AND NOT removed"), *[day, generation, ids] * 2)


def keep_places(rerun: Unit) -> None:
    """Give a rerun's items the places of the items that they replace, in one sorted pass over both units."""
    for some in batched(_kept_places(rerun), IDS_PER_STATEMENT):
        bulk.update(Item, ["place"], some)


def _kept_places(rerun: Unit) -> Iterator[tuple[int, int]]:
    rules, _ = in_force(rerun.namespace_id)
    # The old items' hashes come from ItemKey, since a cancelled re-keying leaves wrong ones on the items.
    old = ItemKey.objects.filter(item__unit=rerun.replaces_id).order_by("hash", "item__place")
    new = rerun.items.exclude(key=None).order_by("key", "number")
    rows: Iterable[bulk.Row] = heapq.merge(
        old.values_list("hash", "item__unit", "item__place", "item__values").iterator(),
        new.values_list("key", "unit", "pk", "values").iterator(),
        key=itemgetter(0),
    )
    for _, alike in groupby(rows, key=itemgetter(0)):
        by_place: dict[int, Values] = {}
        by_id: dict[int, Values] = {}
        for _, unit_id, place_or_id, values in alike:
            (by_id if unit_id == rerun.pk else by_place)[place_or_id] = values
        yield from kept_places(rules, by_place, by_id)


def items_with(hashes: Iterable[int]) -> Iterator[Found]:
    """The history's items that have one of these hashes. Different keys can have the same hash."""
    sql = f'SELECT k.hash, i.id, i.unit_id, i.name, i."values" FROM {_WITH_HASHES[connection.vendor]}'
    for *row, values in bulk.select(sql, bulk.as_json(set(hashes))):
        yield Found._make([*row, orjson.loads(values)])


def drop_keys(items: QuerySet[Item]) -> None:
    ItemKey.objects.filter(item__in=items.values("pk")).delete()


def shared_keys(unit: Unit) -> list[int]:
    """The unit's keys that more than one item has. Only items with these keys can be hits."""
    return [key for (key,) in bulk.select(_SHARED_KEYS, unit.pk)]


def hits_among(unit: Unit, keys: Collection[int]) -> Iterator[bulk.Row]:
    """The hits among the unit's items that have these keys, as rows of HIT_COLUMNS."""
    return candidates.hit_rows(unit, in_force(unit.namespace_id)[0], keys)
