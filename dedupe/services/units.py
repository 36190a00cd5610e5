"""A unit's life after its check: review, and leaving the history."""

from collections.abc import Iterator

from django.db.models import QuerySet
from django.db.models.functions import Now

from dedupe.models import Hit, Item, Unit
from dedupe.rules.messages.replies import write_reply
from dedupe.rules.values import REVIEWED, Envelope, ReplyRecord
from dedupe.services import history
from engine import rows
from engine.messages import outbox
from engine.models import InboxMessage, OutboxMessage
from engine.runs import guards

CHANNEL = "dedupe"


def unit_guard(unit_id: int) -> str:
    return f"dedupe unit {unit_id}"


def open_hits(unit: Unit) -> QuerySet[Hit]:
    return unit.hits.filter(item__removed=False)


def reply_records(hits: QuerySet[Hit], status: str) -> Iterator[ReplyRecord]:
    """The hits as a reply's records. `status` names the column that gives each record's status."""
    found = hits.order_by("number").values_list(status, "item__values", "matches")
    return map(ReplyRecord._make, found.iterator())


def send_decisions(unit: Unit, hits: QuerySet[Hit]) -> None:
    """Tell the sender these hits' decisions: in one reply in batch mode, and otherwise in a reply for each hit."""
    if unit.batch_mode:
        _post_reviewed(unit, hits)
        return
    for pk in list(hits.order_by("number").values_list("pk", flat=True)):
        _post_reviewed(unit, Hit.objects.filter(pk=pk))


def _post_reviewed(unit: Unit, hits: QuerySet[Hit]) -> None:
    assert unit.envelope
    reply = write_reply(REVIEWED, Envelope(*unit.envelope), unit.total, reply_records(hits, "decision"))
    post_reply(unit, outbox.write(f"{REVIEWED} {unit.name}", *reply))


def post_reply(unit: Unit, draft: outbox.Draft) -> None:
    """Send a later reply about a unit the way that its last message came, by a queue if any part did."""
    messages = InboxMessage.objects.filter(pk__in=unit.parts.values("message"))
    unit.replies.add(post_answer(messages.order_by("from_queue", "pk").last(), unit.namespace.company_id, draft))


def post_answer(message: InboxMessage | None, company_id: int, draft: outbox.Draft) -> OutboxMessage:
    """Post a reply. A payment file has no message, and its reply is only kept."""
    return outbox.answer(message, draft) if message else outbox.post(CHANNEL, company_id, draft, due=False)[0]


def finish(unit: Unit, actor: str, status: Unit.Status = Unit.Status.FINISHED) -> None:
    unit.status, unit.finished_at, unit.finished_by = status, Now(), actor
    rows.save(unit, ["status", "finished_at", "finished_by"])


def finish_if_nothing_is_left(unit: Unit) -> None:
    """Finish a unit that has no hit left to review. Decisions that wait for Finish count as left."""
    left = open_hits(unit) if unit.waits_for_finish else open_hits(unit).filter(decision="")
    if unit.status == Unit.Status.IN_REVIEW and not left.exists():
        finish(unit, "")


def retire(unit: Unit, status: Unit.Status) -> None:
    """Take a unit out of the history. Its rows stay, to explain the replies that were sent."""
    guards.take([unit_guard(unit.pk)])
    history.drop_keys(unit.items.all())
    finish(unit, "", status)


def remove_items(items: QuerySet[Item]) -> None:
    reviewed = Unit.objects.filter(pk__in=items.values("unit"), status=Unit.Status.IN_REVIEW)
    guards.take([unit_guard(pk) for pk in reviewed.values_list("pk", flat=True)])
    history.drop_keys(items)
    items.update(removed=True)
    for unit in reviewed:
        finish_if_nothing_is_left(unit)
