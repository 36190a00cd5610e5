"""A namespace's history: putting a unit's items into it, finding what they repeat, and taking items out."""

import heapq
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import orjson
from django.db.models import QuerySet

from dedupe.models import Hit, Item, ItemKey, Namespace, NamespaceVersion, Unit
from dedupe.rules.keys import Rules
from dedupe.rules.matching import find_matches
from dedupe.rules.namespaces import read_namespace
from dedupe.rules.reruns import kept_places
from dedupe.rules.values import Values
from engine import bulk
from engine.runs import guards
from formats.batching import batched

ITEM_COLUMNS = ["name", "values", "key", "removal_key", "number"]  # The fields of `Prepared`, and the item's number.
HIT_COLUMNS = ["item_id", "unit_id", "number", "status", "matches", "decision", "decided_by", "version"]
IDS_PER_STATEMENT = 5000

# Sorted, so that each page of the index is written once, and a large history costs little more than a small one.
_ADD_KEYS = """INSERT INTO dedupe_itemkey (hash, generation, item_id)
    SELECT "key", %s, id FROM dedupe_item WHERE {which} AND "key" IS NOT NULL
    UNION ALL SELECT removal_key, %s, id FROM dedupe_item WHERE {which} AND removal_key IS NOT NULL ORDER BY 1"""
_SHARED_KEYS = """SELECT hash
    FROM (SELECT DISTINCT "key" AS hash FROM dedupe_item WHERE unit_id = %s ORDER BY 1) AS ours
    WHERE EXISTS (SELECT 1 FROM dedupe_itemkey k WHERE k.hash = ours.hash LIMIT 1 OFFSET 1)"""


def namespace_key(namespace_id: int) -> str:
    """The key that makes a namespace's runs go one at a time, so that units which arrive together find each other."""
    return f"dedupe namespace {namespace_id}"


def reserve_places(namespace_id: int, count: int) -> int:
    """The first of `count` new places in the history. Locks the history until the transaction ends."""
    return guards.reserve(f"dedupe places {namespace_id}", count)


def in_force(namespace_id: int) -> tuple[Rules, int]:
    """The rules of the namespace's current version, and the generation of their hashes."""
    current = Namespace.objects.filter(pk=namespace_id).values("current")
    xml, generation = NamespaceVersion.objects.values_list("xml", "generation").get(pk__in=current)
    return read_namespace(xml), generation


def add_keys(unit_ids: Collection[int], generation: int) -> None:
    in_list, ids = bulk.one_of(unit_ids)
    bulk.execute(_ADD_KEYS.format(which=f"unit_id {in_list} AND NOT removed"), generation, ids, generation, ids)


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


def drop_keys(items: QuerySet[Item]) -> None:
    ItemKey.objects.filter(item__in=items.values("pk")).delete()


def shared_keys(unit: Unit) -> list[int]:
    """The unit's keys that more than one item has. Only items with these keys can be hits."""
    return [key for (key,) in bulk.select(_SHARED_KEYS, unit.pk)]


def hits_among(unit: Unit, keys: Collection[int]) -> Iterator[bulk.Row]:
    """The hits among the unit's items that have these keys, as rows of HIT_COLUMNS."""
    rules, _ = in_force(unit.namespace_id)
    status = "potential" if rules.review else Hit.Decision.DUPLICATE.value
    in_list, hashes = bulk.one_of(keys)
    rows = bulk.select(
        'SELECT k.hash, i.id, i.unit_id, i.number, i.name, u.name, i."values" FROM dedupe_itemkey k'
        " JOIN dedupe_item i ON i.id = k.item_id JOIN dedupe_unit u ON u.id = i.unit_id"
        f" WHERE k.hash {in_list} ORDER BY k.hash, i.place",
        hashes,
    )
    for _, alike in groupby((row for row in rows if row[2] != unit.replaces_id), key=itemgetter(0)):
        _, ids, unit_ids, numbers, names, unit_names, texts = zip(*alike, strict=True)
        ours = [place for place, unit_id in enumerate(unit_ids) if unit_id == unit.pk]
        for place, earlier in find_matches(rules, list(map(orjson.loads, texts)), ours).items():
            matches = [{"uow": unit_names[index], "item": names[index], "id": ids[index]} for index in earlier]
            yield ids[place], unit.pk, numbers[place], status, bulk.as_json(matches), "", "", 0
