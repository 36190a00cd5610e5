"""Which items a dupRemove or a dupDelUOW takes out of the history. An ambiguous message is refused."""

from collections import defaultdict

from django.db.models import QuerySet

from dedupe.models import Item, Request, Unit
from dedupe.rules.values import Envelope
from dedupe.services import history
from dedupe.services.checking.admitting import units_of_group
from dedupe.services.checking.context import own_items
from engine.errors import Refused


def items_to_remove(request: Request) -> list[int]:
    """The ids of the items that a dupRemove names."""
    rules, _ = history.in_force(request.namespace_id)
    meant = _units_meant(request)
    _refuse_while_receiving(request, meant)
    within = set(meant.values_list("pk", flat=True))
    numbers: dict[tuple[int, tuple[str, ...]], int] = {}  # Of the message's items, by removal key: hash and values.
    named = own_items(request).order_by("number")
    for number, key, values in named.values_list("number", "removal_key", "values").iterator():
        if key is not None:
            numbers.setdefault((key, rules.removal_values(values)), number)
    found, units_by_number = [], defaultdict(set)
    for item in history.items_with(key for key, _ in numbers):
        is_meant = not within or item.unit_id in within
        if is_meant and (number := numbers.get((item.hash, rules.removal_values(item.values)), 0)):
            found.append(item.id)
            units_by_number[number].add(item.unit_id)
    for number, unit_ids in sorted(units_by_number.items()):
        if len(unit_ids) > 1:
            raise Refused(
                f"{request.source}: the removal key of its item {number} fits items of several units:"
                f" {_listed(Unit.objects.filter(pk__in=sorted(unit_ids)[:5]))}."
                " Send it again with the UowName and GroupId of the unit that is meant."
            )
    return sorted(set(found))


def count_items_to_delete(request: Request) -> int:
    """How many items a dupDelUOW takes out."""
    named = units_of_group(request)
    standing = named.exclude(status=Unit.Status.REPLACED)
    reruns = _namesakes(request).filter(status__in=Unit.IN_HISTORY, replaces__isnull=False)
    if named.exists() and not standing.exists() and reruns.exists():
        raise Refused(
            f"{request.source}: the unit with GroupId {request.group_id} was replaced by a rerun,"
            f" {_listed(reruns)}. To delete the rerun, give its GroupId."
        )
    return Item.objects.filter(unit__in=standing, removed=False).count()


def _namesakes(request: Request) -> QuerySet[Unit]:
    return history.units_in(request.namespace_id, name=Envelope(*request.envelope).usr["UowName"])


def _units_meant(request: Request) -> QuerySet[Unit]:
    """The units with the message's UowName, deleted ones included, or the one that also has its GroupId."""
    namesakes = _namesakes(request)
    exact = namesakes.filter(group_id=request.group_id).exclude(status=Unit.Status.REPLACED)
    return exact if exact.exists() else namesakes


def _refuse_while_receiving(request: Request, meant: QuerySet[Unit]) -> None:
    """Refuse to remove items of an incomplete unit, which would enter the history after their removal."""
    for unit in meant.filter(status=Unit.Status.RECEIVING):
        if unit.items.filter(removal_key__in=own_items(request).values("removal_key")).exists():
            raise Refused(f"{request.source}: {unit} still waits for parts. Send the dupRemove again after the last.")


def _listed(units: QuerySet[Unit]) -> str:
    return ", ".join(f"{unit.name} (GroupId {unit.group_id})" for unit in units.order_by("pk")[:5])
