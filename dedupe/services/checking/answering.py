"""Answer: the message takes effect, and its reply is posted, in one transaction."""

from typing import NamedTuple

from django.db import connection

from dedupe.models import Hit, Item, Request, Unit
from dedupe.rules.messages.replies import write_reply
from dedupe.rules.values import CHECK, DELETE_UNIT, REMOVE, RESPONSE, Envelope
from dedupe.services import history, units
from dedupe.services.checking.admitting import units_of_group
from dedupe.services.checking.context import count_own_items, own_items, request_of
from dedupe.services.checking.removing import count_items_to_delete, items_to_remove
from engine import bulk, rows
from engine.messages import outbox
from engine.runs.kinds import Counts, Done, Stage, recounted
from engine.runs.leases import Lease
from formats.batching import batched


class Reply(NamedTuple):
    request: Request
    draft: outbox.Draft
    to_remove: list[int]


class Answer(Stage[Reply]):
    name, label = "answer", "Answering"

    def compute(self, lease: Lease) -> Reply:
        request, to_remove = request_of(lease.run), []
        envelope = Envelope(*request.envelope)
        if request.repeats:
            request.removed = request.repeats.removed
        elif request.type == REMOVE:
            to_remove = items_to_remove(request)
            request.removed = len(to_remove)
        elif request.type == DELETE_UNIT:
            request.removed = count_items_to_delete(request)
        if unit := request.unit:  # Most units have no hits, and counting them costs far less than a cursor.
            records = units.reply_records(unit.hits.all(), "status") if _count_hits(unit) else iter(())
            reply = write_reply(RESPONSE, envelope, request.total, records)
        else:
            reply = write_reply(RESPONSE, envelope, request.total, [], request.removed)
        return Reply(request, outbox.write(f"{RESPONSE} {envelope.usr['UowName']}", *reply), to_remove)

    def store(self, lease: Lease, result: Reply) -> Done:
        request = result.request
        bulk.follow(request, "message")
        request.reply = units.post_answer(request.message, lease.run.company_id, result.draft)
        rows.save(request, ["reply", "removed"])
        if request.unit:
            request.unit.replies.add(request.reply)
        counts: Counts = {"repeated" if request.repeats else "applied": request.size}
        if request.taken and request.type == CHECK:
            counts = _conclude_check(request)
        elif request.taken and request.type == REMOVE:
            for some in batched(result.to_remove, history.IDS_PER_STATEMENT):
                units.remove_items(Item.objects.filter(pk__in=some))
            own_items(request).delete()
        elif request.taken:
            for unit in units_of_group(request):
                _delete(unit)
        return Done(recounted(lease.run, counts))


def _count_hits(unit: Unit) -> int:
    return int(bulk.select("SELECT COUNT(*) FROM dedupe_hit WHERE unit_id = %s", unit.pk)[0][0])


def _delete(unit: Unit | None) -> None:
    """Delete a unit and the units that it replaced. A part that is sent again afterwards counts as new."""
    while unit:
        units.retire(unit, Unit.Status.DELETED)
        unit.parts.update(taken=False)
        unit = unit.replaces


def _conclude_check(request: Request) -> Counts:
    unit = request.unit
    assert unit
    unit.hit_count = _count_hits(unit)
    unit.status = Unit.Status.IN_REVIEW
    unit.second_person = unit.hit_count > 0 and history.in_force(unit.namespace_id)[0].second_person
    rows.save(unit, ["hit_count", "status", "second_person"])
    were_final = unit.replaces and (unit.replaces.status == Unit.Status.FINISHED or not unit.replaces.waits_for_finish)
    if unit.replaces:
        units.retire(unit.replaces, Unit.Status.REPLACED)
    if not (unit.hit_count and unit.hits.filter(status="potential").exists()):
        units.finish(unit, "")
    elif unit.replaces:
        _keep_decisions(unit, unit.replaces)
        if were_final and unit.waits_for_finish and not unit.hits.filter(decision="").exists():
            units.send_decisions(unit, unit.hits.all())
            units.finish(unit, "")
        units.finish_if_nothing_is_left(unit)
    # The last part's items are the unit's last. A join to them would be quadratic on PostgreSQL's stale statistics.
    stored = count_own_items(request)
    hits = unit.hit_count and unit.hits.filter(number__gt=unit.total - stored).count()
    return {"hit": hits, "clear": stored - hits, "repeated": request.size - stored}


def _keep_decisions(unit: Unit, earlier: Unit) -> None:
    """Copy decisions to a rerun's hits. The sender waits for them again, so final decisions are sent again."""
    kept = ("decision", "decided_by", "decided_at", "note")
    decided = earlier.hits.exclude(decision="").values_list("item__place", *kept)
    as_stored = connection.ops.adapt_datetimefield_value
    by_place = {place: (decision, by, as_stored(at), note) for place, decision, by, at, note in decided}
    places = unit.hits.values_list("pk", "item__place")
    bulk.update(Hit, kept, [(*by_place[place], pk) for pk, place in places if place in by_place])
    if not unit.waits_for_finish:
        units.send_decisions(unit, unit.hits.exclude(decision=""))
