"""Many small replies at a time. Of those with one key, only the earliest is ever on its way, so none can overtake."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now

from engine.files import storage
from engine.models import OutboxMessage
from engine.runs import guards

LEASE = timedelta(seconds=30)  # A send's time-outs must add up to less.
PUT_OFF = timedelta(seconds=2)


class Note(NamedTuple):
    title: str
    key: str
    body: bytes


def post(channel: str, company_id: int, notes: Sequence[Note]) -> list[OutboxMessage]:
    """Call it in the transaction that they tell of, which must keep others from posting with these keys."""
    files = storage.store_many([note.body for note in notes])
    return OutboxMessage.objects.bulk_create(
        OutboxMessage(channel=channel, company_id=company_id, title=note.title, key=note.key, stored=file, due=True)
        for note, file in zip(notes, files, strict=True)
    )


def due(channel: str) -> QuerySet[OutboxMessage]:
    return OutboxMessage.objects.filter(channel=channel, due=True)


class Round:
    """The right to send some replies. The lease's end is its token, so a round that was lost changes nothing."""

    def __init__(self, channel: str, most: int) -> None:
        earlier = due(channel).filter(key=OuterRef("key"), pk__lt=OuterRef("pk"))
        free = due(channel).exclude(lease_until__gt=Now()).filter(~Exists(earlier)).order_by("pk")
        self.messages: list[OutboxMessage] = []
        if free.exists():  # Senders ask often, and mostly need no lock.
            with transaction.atomic():
                guards.take([f"outbox:{channel}"])
                taken = OutboxMessage.objects.filter(pk__in=list(free.values_list("pk", flat=True)[:most]))
                taken.update(lease_until=Now() + LEASE)
                self.messages = list(taken.select_related("stored").order_by("pk"))

    def held(self, messages: Collection[OutboxMessage]) -> QuerySet[OutboxMessage]:
        ours = OutboxMessage.objects.filter(due=True, lease_until=self.messages[0].lease_until)
        return ours.filter(pk__in=[message.pk for message in messages])

    def sent(self, messages: Collection[OutboxMessage]) -> None:
        mark_sent(self.held(messages))

    def put_off(self, messages: Collection[OutboxMessage], error: str) -> None:
        self.held(messages).update(lease_until=Now() + PUT_OFF, error=error)

    def give_up(self, message: OutboxMessage, error: str) -> bool:
        return bool(self.held([message]).update(due=False, lease_until=None, error=error))


def mark_sent(messages: QuerySet[OutboxMessage, Any]) -> None:
    messages.update(due=False, lease_until=None, sent_at=Now(), error="", headers={})
