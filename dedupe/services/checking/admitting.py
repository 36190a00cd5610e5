"""Admit: recognise a redelivered message, and put a unit into the history once its last part has arrived."""

from operator import attrgetter

from django.db.models import F, Max, QuerySet

from dedupe.models import Request, Unit
from dedupe.rules.values import CHECK, DELETE_UNIT, USR, Envelope
from dedupe.services import history
from dedupe.services.checking.context import count_own_items, own_items, request_of
from dedupe.services.checking.overlaps import drop_items_sent_again
from engine import bulk, rows
from engine.errors import Refused
from engine.models import Run
from engine.runs.kinds import Done, Stage, recounted
from engine.runs.leases import Lease

_SAME = ("group_id", "namespace_id", "type", "size", "total", "rerun")  # In a message and its redelivery.
_ALIKE = f"WHERE taken AND {' = %s AND '.join(_SAME)} = %s AND (digest = %s OR values_digest = %s)"


class Admit(Stage[None]):
    """The stage's work is a few statements over many rows, so all of it is in `store`.

    As a rule the batch that reads a message's last items does that work, and this stage needs no batch.
    """

    name, label = "admit", "Adding to the history"

    def store(self, lease: Lease, result: None) -> Done:
        return admit(lease.run)


def admit(run: Run) -> Done:
    request = request_of(run)
    if request.size < request.total:  # Staff may be ending the wait for this part's unit, under the same lock.
        history.reserve_places(request.namespace_id, 0)
    request.repeats = _first_delivery(request)
    request.taken = request.repeats is None
    if request.repeats:
        own_items(request).delete()
        request.unit = request.repeats.unit
    elif request.type == CHECK:
        request.unit = _add_part(request)
    rows.save(request, ["repeats", "taken", "unit"])
    if request.unit and request.unit.status == Unit.Status.RECEIVING:
        stored = count_own_items(request)
        return Done(recounted(run, {"stored": stored, "repeated": request.size - stored}), complete=True)
    return Done()


def _first_delivery(request: Request) -> Request | None:
    if request.type == DELETE_UNIT and units_of_group(request).exists():
        return None
    alike = bulk.objects(Request, _ALIKE, *attrgetter(*_SAME, "digest", "values_digest")(request))
    for earlier in sorted(alike, key=attrgetter("pk"), reverse=True):
        if request.rerun and earlier.unit and earlier.unit.status == Unit.Status.REPLACED:
            continue  # A rerun that equals a since replaced rerun is no redelivery.
        if Envelope(*earlier.envelope).usr["UowName"] == Envelope(*request.envelope).usr["UowName"]:
            return earlier
    return None


def units_of_group(request: Request) -> QuerySet[Unit]:
    units = history.units_in(request.namespace_id, group_id=request.group_id)
    return units.exclude(status=Unit.Status.DELETED).order_by("pk")


def _add_part(request: Request) -> Unit:
    unit = units_of_group(request).last()
    if unit is None or (request.rerun and unit.status != Unit.Status.RECEIVING):
        unit, before, is_rerun = _new_unit(request), 0, request.rerun
    else:
        before = unit.items.aggregate(last=Max("number", default=0))["last"]
        _check_fit(request, unit, before)
        is_rerun = request.rerun or unit.parts.filter(taken=True, rerun=True).exists()
    ours, count = own_items(request), before + request.size
    if before or count < unit.total:
        ours.update(unit=unit, number=F("number") + before)
        if count >= unit.total:  # Only now can an overlap matter, so a unit of many parts is searched once.
            count -= drop_items_sent_again(unit)
        if count < unit.total:
            return unit
    if count > unit.total:
        raise _too_many(request, unit, before)

    place = history.reserve_places(unit.namespace_id, unit.total) - 1
    (unit.items if before else ours).update(unit=unit, place=F("number") + place)
    if is_rerun:
        unit.replaces = _replaced_unit(request, unit)
    if unit.replaces:
        history.keep_places(unit)
    history.add_keys([unit], history.in_force(unit.namespace_id)[1])
    unit.status = Unit.Status.CHECKING
    rows.save(unit, ["replaces", "status"])
    return unit


def _new_unit(request: Request) -> Unit:
    envelope = Envelope(*request.envelope)
    columns: dict[str, object] = {column: envelope.usr.get(element, "") for element, column in USR.items()}
    del columns["namespace"]  # As the sender spelled it.
    columns |= {"namespace_id": request.namespace_id, "batch_mode": envelope.batch_mode}
    columns["business_day"] = envelope.business_day or columns["business_day"]
    rows.add(unit := Unit(**columns, envelope=envelope, total=request.total, status=Unit.Status.RECEIVING))
    return unit


def _whose_group(request: Request, unit: Unit) -> str:
    return f"{request.source}: GroupId {request.group_id} is that of the unit {unit.name}"


def _too_many(request: Request, unit: Unit, before: int) -> Refused:
    return Refused(
        f"{_whose_group(request, unit)}, which has {before} of its totalItems of {unit.total},"
        f" so {request.size} more do not fit. A new unit needs a new GroupId."
    )


def _check_fit(request: Request, unit: Unit, before: int) -> None:
    if unit.status != Unit.Status.RECEIVING:
        raise _too_many(request, unit, before)
    start = _whose_group(request, unit)
    envelope = Envelope(*request.envelope)
    if (request.total, envelope.usr["UowName"]) != (unit.total, unit.name):
        raise Refused(f"{start}, with totalItems {unit.total}. All of its parts must give that name and that total.")
    if envelope.usr.get("BatchMode") and envelope.batch_mode != unit.batch_mode:
        raise Refused(f"{start}, whose BatchMode is {str(unit.batch_mode).lower()}. A later part cannot change that.")


def _replaced_unit(request: Request, unit: Unit) -> Unit | None:
    namesakes = list(history.units_in(unit.namespace_id, name=unit.name).filter(status__in=Unit.IN_HISTORY)[:5])
    if len(namesakes) > 1:
        groups = ", ".join(sorted(found.group_id for found in namesakes))
        raise Refused(
            f"{request.source}: the message is a rerun, but several units are named {unit.name}"
            f" (GroupId {groups}). Delete all but one with dupDelUOW, and send it again."
        )
    return namesakes[0] if namesakes else None
