"""The one way out for replies."""

import tempfile
import time
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, BinaryIO, NamedTuple, cast

from django.db.models.functions import Now

from engine.errors import Refused
from engine.files import storage
from engine.models import OutboxMessage, StoredFile

LEASE = timedelta(seconds=5)
PUT_OFF = timedelta(minutes=1)


class Letter(NamedTuple):
    title: str
    headers: Mapping[str, str]
    stored: StoredFile


def write(title: str, headers: Mapping[str, str], body: Iterable[bytes]) -> Letter:
    """Store the body. A large one should be written before the transaction that posts it."""
    with tempfile.SpooledTemporaryFile(1 << 20) as spool:
        for block in body:
            spool.write(block)
        return Letter(title[:300], headers, storage.store(cast(BinaryIO, spool)))


def post(channel: str, company_id: int, letter: Letter, *, due: bool = True) -> OutboxMessage:
    """Call it in the transaction that the reply tells of. One that is not due is only kept."""
    return OutboxMessage.objects.create(
        channel=channel,
        company_id=company_id,
        title=letter.title,
        headers=letter.headers,
        stored=letter.stored,
        due=due,
    )


def send_again(message: OutboxMessage, actor: str) -> None:
    """Ending the lease keeps a send that is under way from marking it as sent."""
    if (
        message.key
        and OutboxMessage.objects.filter(key=message.key, channel=message.channel, pk__gt=message.pk).exists()
    ):
        raise Refused(f"There is a later reply for {message.key}, which this one must not follow.")
    if not storage.keep(message.stored):
        raise Refused(storage.REMOVED)
    OutboxMessage.objects.filter(pk=message.pk).update(due=True, lease_until=None, error="")


def stable_id(message: OutboxMessage) -> str:
    """The same on every copy, and not that of another database's reply with the same number."""
    return f"{message.channel}-{message.pk}-{message.stored.sha256[:16]}"


class Claim:
    """The right to send one reply. The lease's end is its token, so a claim that was lost changes nothing."""

    def __init__(self, message: OutboxMessage, now: datetime) -> None:
        self.message = message
        self._clock = now, time.monotonic()

    def take(self) -> bool:
        return self._change(self._now() + LEASE)

    def renew(self) -> None:
        if self.message.lease_until and self.message.lease_until - self._now() < LEASE / 2:
            self.take()

    def sent(self) -> None:
        self._change(None, due=False, sent_at=Now(), error="")

    def release(self) -> None:
        self._change(None)

    def put_off(self, error: str) -> None:
        """Let the later replies pass, and try this one again after a while."""
        self._change(self._now() + PUT_OFF, error=error)

    def _now(self) -> datetime:
        """By the database's clock."""
        then, read_at = self._clock
        return then + timedelta(seconds=time.monotonic() - read_at)

    def _change(self, lease_until: datetime | None, **values: Any) -> bool:
        ours = OutboxMessage.objects.filter(pk=self.message.pk, due=True, lease_until=self.message.lease_until)
        if changed := ours.update(lease_until=lease_until, **values):
            self.message.lease_until = lease_until
        return bool(changed)


def claim(channel: str) -> Claim | None:
    """The earliest due reply. While another sender has it, the rest wait. Those that were put off come last."""
    due = OutboxMessage.objects.filter(channel=channel, due=True).select_related("stored").annotate(now=Now())
    message = due.filter(error="").order_by("pk").first()
    message = message or due.exclude(lease_until__gt=Now()).order_by("pk").first()
    if message is None or (message.lease_until and message.lease_until > message.now):
        return None
    found = Claim(message, message.now)
    return found if found.take() else None
