"""The inbox, through which every message arrives. A message is stored before it is read, and kept if it fails."""

import io
import logging
from collections.abc import Callable, Mapping
from typing import BinaryIO

from django.db import transaction
from django.db.models import Q

from engine import rows
from engine.database import is_outage
from engine.errors import OUR_FAULT, Refused
from engine.failures import describe
from engine.files import storage
from engine.messages import outbox
from engine.models import Company, InboxMessage, Run
from engine.runs import stages
from formats.blocks import MAX_FILE
from formats.quoting import printable

FAILED = ~Q(error="") | Q(run__status=Run.Status.REFUSED)
NOT_AS_SENT = "The message could not be kept as it came, so it cannot be replayed. Ask the sender to correct it."
REFUSED, CANCELLED = "refused", "cancelled"  # The codes of error replies.
BY_STAFF = "Staff cancelled this work, so it has had no effect."
logger = logging.getLogger(__name__)

# Takes a message's content and headers, and the error's code and cause. None means that the message gets no reply.
DraftError = Callable[[BinaryIO, Mapping[str, str], str, str], outbox.Draft | None]

_channels: dict[str, Callable[[InboxMessage, str], Run]] = {}
_error_drafters: dict[str, DraftError] = {}


def open_channel(name: str, accept: Callable[[InboxMessage, str], Run], draft_error: DraftError | None = None) -> None:
    """Register a channel. `accept(message, actor)` must be quick: it starts a message's run, or raises Refused."""
    _channels[name] = accept
    if draft_error:
        _error_drafters[name] = draft_error


def receive(
    channel: str, stream: BinaryIO, source: str, actor: str, headers: Mapping[str, str] | None = None
) -> InboxMessage:
    """Store a message and start its run. One with `headers` came from a queue: acknowledge it once this returns."""
    flaw = cause = ""
    if headers is not None:
        stream, headers, flaw, cause = _fit_to_keep(stream, headers)
    stored = storage.store(stream)
    with transaction.atomic():
        message = InboxMessage(
            channel=channel,
            source=printable(source),
            from_queue=headers is not None,
            headers=headers or {},
            stored=stored,
            flaw=flaw,
        )
        rows.add(message)
        if flaw:
            message.error = f"{cause} {NOT_AS_SENT}"
        else:
            cause = _start_run(message, actor)
        _save(message)
        if message.error:
            _answer_error(message, REFUSED, cause)
    return message


def _fit_to_keep(stream: BinaryIO, headers: Mapping[str, str]) -> tuple[BinaryIO, dict[str, str], str, str]:
    """The part of a queue's message that can be stored, with the code and the cause of any flaw.

    Refusing the message is no answer, since the queue would deliver it again for ever.
    """
    shown = {name.replace("\0", "␀"): value.replace("\0", "␀") for name, value in headers.items()}
    if (size := stream.seek(0, io.SEEK_END)) > MAX_FILE:
        stream.seek(0)
        start = io.BytesIO(stream.read(storage.CHUNK_SIZE))
        cause = f"The message has {size:,} bytes, and the limit is {MAX_FILE:,}. Only its start is kept."
        return start, shown, InboxMessage.Flaw.TOO_LARGE, cause
    if shown != headers:
        return stream, shown, InboxMessage.Flaw.NUL_IN_HEADER, "A header has a NUL character, shown here as ␀."
    return stream, shown, "", ""


@transaction.atomic
def replay(message: InboxMessage, actor: str) -> None:
    """Try a failed message again, behind the messages that have arrived since."""
    message.refresh_from_db(from_queryset=InboxMessage.objects.select_for_update(no_key=True))
    if not InboxMessage.objects.filter(FAILED, pk=message.pk).exists():
        raise Refused("Only a message that has failed can be replayed.")
    if message.flaw:
        raise Refused(NOT_AS_SENT)
    _start_run(message, actor)
    _save(message)


def dismiss(message: InboxMessage, actor: str) -> None:
    """Give up on a failed message. It is kept, but no longer waits for a person."""
    if not InboxMessage.objects.filter(FAILED, pk=message.pk, dismissed_by="").update(dismissed_by=actor):
        raise Refused("The message has not failed, or is already dismissed.")


def undo_dismissal(message: InboxMessage, actor: str) -> None:
    InboxMessage.objects.filter(pk=message.pk).update(dismissed_by="")


def _start_run(message: InboxMessage, actor: str) -> str:
    """Start the message's run, or else note the error and give the cause that its sender may be told."""
    message.run, message.error, message.dismissed_by = None, "", ""
    try:
        with transaction.atomic():
            run = _channels[message.channel](message, actor)
        message.run, message.company = run, run.company
    except Refused as refusal:
        message.error = str(refusal).replace("\0", "␀")
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("Message %s could not be taken in.", message.pk)
        message.error = describe(error)
        return OUR_FAULT
    return message.error


def _save(message: InboxMessage) -> None:
    if message.company is None and len(companies := Company.objects.all()[:2]) == 1:
        message.company = companies[0]
    rows.save(message)


def _answer_error(message: InboxMessage, code: str, cause: str) -> None:
    """Tell the sender why the message had no effect: once, however often staff try the message again."""
    if message.error_reply_id or not (draft_error := _error_drafters.get(message.channel)):
        return
    if draft := draft_error(storage.open_stored(message.stored), message.headers, code, cause):
        message.error_reply = outbox.answer(message, draft)
        message.save(update_fields=["error_reply"])


def error_of(run: Run) -> tuple[str, str] | None:
    """The code and the cause to tell the sender, if the run was refused or cancelled."""
    errors = {Run.Status.REFUSED.value: (REFUSED, run.message), Run.Status.CANCELLED.value: (CANCELLED, BY_STAFF)}
    return errors.get(run.status)


def _answer_abandoned(run: Run, **signal: object) -> None:
    if error := error_of(run):
        for message in InboxMessage.objects.filter(run=run):
            _answer_error(message, *error)


stages.ended.connect(_answer_abandoned)
