"""The one way out for replies."""

import tempfile
from collections.abc import Iterable, Mapping
from typing import BinaryIO, NamedTuple, cast

from engine import storage
from engine.models import OutboxMessage, StoredFile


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
    OutboxMessage.objects.filter(pk=message.pk).update(due=True, lease_until=None, error="")
