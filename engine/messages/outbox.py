"""The outbox, through which every reply and output leaves.

A message is posted in the transaction that causes it, and is sent afterwards, at least once. A sender claims messages
in one of two orders: a channel's messages one by one (`claim_next`), or many at once, in order by key (`claim_by_key`).
"""

import tempfile
from collections.abc import Collection, Generator, Iterable, Mapping
from contextlib import closing
from datetime import timedelta
from itertools import islice
from typing import Any, BinaryIO, NamedTuple, cast

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from engine import bulk, leasing
from engine.errors import Refused
from engine.files import storage
from engine.models import InboxMessage, OutboxMessage, StoredFile
from engine.runs import guards

REPLY_TO = "reply-to"  # On a stored reply: the queue that its request asked for.
# JMS requesters expect their correlation id, or else their message's id. RabbitMQ's own message-id names a delivery.
_REQUEST_IDS = ("correlation-id", "amqp-message-id", "message-id")
# While the broker is down, no message is tried, so none has an error. Only their age shows the trouble.
UNSENT = Q(due=True) & (Q(error__gt="") | Q(made_at__lt=Now() - timedelta(minutes=2)))


class Draft(NamedTuple):
    """A message whose body is stored, and which is yet to be posted."""

    title: str
    headers: Mapping[str, str]
    stored: StoredFile
    key: str = ""


def write(title: str, headers: Mapping[str, str], body: Iterable[bytes]) -> Draft:
    """Store a message's body. Write a large body before the transaction that posts the message."""
    with tempfile.SpooledTemporaryFile(1 << 20) as spool:
        for block in body:
            spool.write(block)
        return Draft(title[:300], headers, storage.store(cast(BinaryIO, spool)))


def post(channel: str, company_id: int | None, *drafts: Draft, due: bool = True) -> list[OutboxMessage]:
    """Put messages in the outbox. A message that is not `due` is kept, but not sent.

    Call it in the transaction that the messages report. That transaction must keep others from posting the same keys.
    """
    return OutboxMessage.objects.bulk_create(
        OutboxMessage(channel=channel, company_id=company_id, due=due, **draft._asdict()) for draft in drafts
    )


def answer(request: InboxMessage, draft: Draft) -> OutboxMessage:
    """Post a reply. One to a request from a file is only kept, for the command or the drop folder to hand over."""
    headers = {name: request.headers[name] for name in [REPLY_TO] if request.headers.get(name)}
    if ids := [request.headers[name] for name in _REQUEST_IDS if request.headers.get(name)]:
        headers["correlation-id"] = ids[0]
    addressed = draft._replace(headers={**draft.headers, **headers})
    return post(request.channel, request.company_id, addressed, due=request.from_queue)[0]


def due(channel: str) -> QuerySet[OutboxMessage]:
    return OutboxMessage.objects.filter(channel=channel, due=True)


def mark_sent(messages: QuerySet[OutboxMessage], **values: Any) -> None:
    leasing.end(messages, due=False, sent_at=Now(), error="", **values)


def send_again(message: OutboxMessage, actor: str) -> None:
    """Queue a message once more. Its lease is ended, so that a send that is under way cannot mark it as sent."""
    later = OutboxMessage.objects.filter(key=message.key, channel=message.channel, pk__gt=message.pk)
    if message.key and later.exists():
        raise Refused(f"There is a later reply for {message.key}, which this one must not follow.")
    if not storage.keep(message.stored):
        raise Refused(storage.REMOVED)
    leasing.end(OutboxMessage.objects.filter(pk=message.pk), due=True, error="")


def stop_trying(message: OutboxMessage, actor: str) -> None:
    """Give up on a failing reply, until it is sent again. One with a key is never skipped: later ones build on it."""
    if not leasing.end(OutboxMessage.objects.filter(pk=message.pk, due=True, error__gt="", key=""), due=False):
        raise Refused("The reply is not failing, or later replies must follow it.")


def stable_id(message: OutboxMessage) -> str:
    """The id by which a receiver drops repeats: the same on every copy, and different in every database."""
    return f"{message.channel}-{message.pk}-{message.stored.sha256[:16]}"


class Claim(leasing.RowLease[OutboxMessage]):
    """A sender's lease on some messages. The sender marks them as sent, or ends the lease with `leasing.end`."""

    messages: list[OutboxMessage]

    def only(self, messages: Collection[OutboxMessage]) -> QuerySet[OutboxMessage]:
        """The rows of these messages, for as long as the lease is held."""
        return self.held.filter(pk__in=[message.pk for message in messages])


def claim_next(channel: str, seconds: float) -> Claim | None:
    """Lease the channel's earliest message. While another sender has that message, the later ones wait.

    A message that has an error has lost its place: it is tried again only when no other message is due.
    """
    if not bulk.select("SELECT 1 FROM engine_outboxmessage WHERE channel = %s AND due ORDER BY id LIMIT 1", channel):
        return None  # An idle listener asks ten times a second.
    waiting = due(channel).order_by("pk")
    first = waiting.filter(error="").first() or leasing.free(waiting).first()
    return _claim(channel, [first.pk], seconds) if first else None


def claim_by_key(channel: str, seconds: float, most: int) -> Claim | None:
    """Lease up to `most` messages. Only the earliest of each key is ever on its way, so none can overtake."""
    if not leasing.free(due(channel)).exists():  # Senders ask often, and mostly need no lock.
        return None
    with transaction.atomic():
        guards.take([f"outbox:{channel}"])
        with closing(_ready(channel)) as ready:
            ids = list(islice(ready, most))
        return _claim(channel, ids, seconds)


def _ready(channel: str) -> Generator[int, None, None]:
    """Each key's earliest due message, unless it is leased. As a subquery, this is quadratic on stale statistics."""
    seen: set[str] = set()
    rows = due(channel).annotate(leased=Q(lease_until__gt=Now())).order_by("pk").values_list("pk", "key", "leased")
    for pk, key, is_leased in rows.iterator(chunk_size=200):
        if key not in seen and not is_leased:
            yield pk
        seen.add(key)


def _claim(channel: str, ids: list[int], seconds: float) -> Claim | None:
    wanted = due(channel).filter(pk__in=ids)
    claim = Claim(wanted, seconds)
    if not claim.take(leasing.free(wanted)):
        return None
    claim.messages = list(claim.held.select_related("stored").order_by("pk"))
    return claim if claim.messages else None  # Staff may have ended the lease already, with Send again.
