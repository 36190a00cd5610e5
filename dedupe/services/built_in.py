"""Namespaces that another app keeps for itself, such as claims' history of adjudicated claims."""

from collections.abc import Sequence
from itertools import count

from dedupe.models import Item, Namespace
from dedupe.rules.namespaces import read_namespace
from dedupe.rules.values import Prepared
from dedupe.services import direct, history, units
from dedupe.services.namespaces import define
from engine import bulk
from engine.models import Company
from engine.runs import guards

_ADD_KEYS = """INSERT INTO dedupe_itemkey (hash, generation, item_id)
    SELECT "key", %s, id FROM dedupe_item WHERE unit_id = %s AND "key" IS NOT NULL ORDER BY 1"""


def _find(company_id: int, xml: str) -> Namespace | None:
    namespaces = bulk.objects(Namespace, "WHERE company_id = %s AND built_in", company_id)
    return next((each for each in namespaces if each.name.startswith(read_namespace(xml).name)), None)


def ensure(company_id: int, xml: str) -> None:
    """Create a company's built-in namespace if it is missing. Call it in a transaction.

    Namespace names are unique, so every company but the first gets a number after the name.
    """
    if _find(company_id, xml):
        return
    guards.take(["built-in namespaces"])
    if not _find(company_id, xml):
        name = read_namespace(xml).name
        names = (f"{name}_{number}" if number > 1 else name for number in count(1))
        free = next(each for each in names if not Namespace.objects.filter(name__iexact=each).exists())
        version = define(Company.objects.get(pk=company_id), xml.replace(name, free, 1), "Sluice")
        Namespace.objects.filter(pk=version.namespace_id).update(built_in=True)


class BuiltIn:
    """A built-in namespace's history. A batch searches it while computing, and adds or removes while storing.

    The namespace has only primary keys. The caller's own guards must keep a search true until the batch is stored.
    """

    def __init__(self, company_id: int, xml: str) -> None:
        namespace = _find(company_id, xml)
        assert namespace, "`ensure` comes first."
        self._namespace = namespace
        self._rules, self._generation = history.in_force(self._namespace.pk)

    def prepare(self, record: dict[str, str]) -> Prepared:
        return self._rules.prepare_text(record, self._generation)

    def _stored(self, items: Sequence[Prepared]) -> list[history.Found]:
        """The stored items that have the primary keys of one of `items`."""
        wanted, primary = {item.key: item.values for item in items if item.key is not None}, self._rules.primary_values
        return [each for each in history.items_with(wanted) if primary(each.values) == primary(wanted[each.hash])]

    def names_like(self, items: Sequence[Prepared]) -> set[str]:
        """The names of the stored items that have the primary keys of one of `items`."""
        return {each.name for each in self._stored(items)}

    def add(self, unit_name: str, items: Sequence[Prepared]) -> None:
        if items:
            first_place = history.reserve_places(self._namespace.pk, len(items))
            unit = direct.add_unit(self._namespace, unit_name, items, first_place)
            bulk.execute(_ADD_KEYS, self._generation, unit.pk)

    def remove(self, items: Sequence[Prepared]) -> None:
        named = {(item.key, item.name) for item in items}
        if ids := [each.id for each in self._stored(items) if (each.hash, each.name) in named]:
            units.remove_items(Item.objects.filter(pk__in=ids))
