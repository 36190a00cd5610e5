"""Reading an event from an SQS message, and telling which of two states of a data change request (DCR) is older."""

import base64
import hashlib
import json
import re
import zlib
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from enrichment.rules.documents import load_json
from enrichment.rules.errors import EventError
from formats.errors import FormatError

MOST_BYTES = 10_000_000  # Unzipped. SQS itself carries at most 1 MiB.
CREATED = "CHANGE_REQUEST_CREATED"
DCR_TYPES = (CREATED, "CHANGE_REQUEST_CHANGED", "CHANGE_REQUEST_REMOVED")
# The prefixes of Reltio's event types that are not about a DCR, and so can be skipped.
OTHER_SUBJECTS = (
    *("ENTITY_", "ENTITIES_", "RELATION_", "RELATIONSHIP_", "RELATIONSHIPS_", "GROUP_", "INTERACTION_", "GRAPH_"),
    *("ACTIVITY_", "ANALYTICS_", "MATCHES_", "NOT_MATCHES_", "AS_MATCHES_", "POTENTIAL_MATCHES_"),
)
GZIP = b"\x1f\x8b"
DCR_URI = re.compile(r"changeRequests/[A-Za-z0-9_-]{1,100}")


class Incoming(NamedTuple):
    document: dict[str, Any]
    type: str
    dcr: str  # The DCR's URI. Empty if the event names none.
    time: int | None
    digest: str
    sns_id: str  # The same in each delivery of one SNS notification. Empty if SNS did not wrap the event.


class State(NamedTuple):
    """A DCR's `updatedTime` in an event, and as it was then fetched."""

    event_time: int | None = None
    state_time: int | None = None
    changed: bool = False  # The event is a change or a removal, not the DCR's creation.

    def is_behind(self, other: "State") -> bool:
        """Whether this state is older than `other`.

        An output uses both the event and the DCR, so either time counts.
        """
        if _before(self.event_time, other.event_time) or _before(self.state_time, other.state_time):
            return True
        return other.changed and not self.changed and not _before(other.event_time, self.event_time)

    def after(self, other: "State") -> "State":
        return State(
            self.event_time or other.event_time, self.state_time or other.state_time, self.changed or other.changed
        )


def _before(one: int | None, other: int | None) -> bool:
    return one is not None and other is not None and one < other


def read_event(body: str) -> Incoming:
    document, sns_id = _document(body), ""
    if isinstance(document, dict) and "Type" in document and "type" not in document:
        document, sns_id = _document(_sns_message(document)), str(document.get("MessageId") or "")
    kind = document.get("type") if isinstance(document, dict) else None
    if not (isinstance(kind, str) and 0 < len(kind) <= 100 and kind.isprintable()):
        raise EventError('The event has no "type", such as CHANGE_REQUEST_CREATED.')
    subject = document["object"] if isinstance(document.get("object"), dict) else document
    uri = subject.get("uri", document.get("uri"))
    dcr = uri if isinstance(uri, str) and DCR_URI.fullmatch(uri) else ""
    digest = digest_of(json.dumps(document, sort_keys=True))
    return Incoming(document, kind, dcr, updated_time(subject), digest, sns_id)


def _document(body: str) -> Any:
    try:
        return load_json(_unwrapped(body))
    except FormatError as error:
        raise EventError(f"The event's body, {error}") from None


def _sns_message(envelope: dict[str, Any]) -> str:
    """The event inside an SNS notification. SNS wraps events unless the subscription has raw delivery."""
    if envelope["Type"] == "SubscriptionConfirmation":
        raise EventError("SNS asks that the queue's subscription be confirmed. Confirm it in AWS, or no event comes.")
    if envelope["Type"] != "Notification" or not isinstance(message := envelope.get("Message"), str):
        raise EventError('The event has no "type", and is not an SNS "Notification" with a "Message".')
    return message


def identity(event: Incoming, message_id: str) -> str:
    """The digest by which an event's copies are recognised.

    With no time, two changes of one DCR can have equal bodies, so the message's id then counts too.
    """
    return event.digest if event.time is not None else digest_of(f"{event.digest} {event.sns_id or message_id}")


def is_cut_short(event: object) -> bool:
    """Whether Reltio left the object out, as it does when an event is too large for the queue."""
    return isinstance(event, dict) and event.get("exceededQueueSizeLimit") is True


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def updated_time(dcr: object) -> int | None:
    """A DCR's updatedTime, in milliseconds since 1970. Reltio can be set to write times as ISO text."""
    time = dcr.get("updatedTime") if isinstance(dcr, dict) else None
    with suppress(ValueError, OverflowError):
        if isinstance(time, str):
            time = int(time) if time.isdecimal() else datetime.fromisoformat(time).timestamp() * 1000
        if isinstance(time, int | float) and not isinstance(time, bool) and abs(time) < 2**63:
            return round(time)
    return None


def _unwrapped(body: str) -> str:
    try:
        data = base64.b64decode("".join(body.split()), validate=True)
    except ValueError:
        return body  # No JSON object is base64.
    try:
        if data.startswith(GZIP):
            unzipper = zlib.decompressobj(wbits=31)
            data = unzipper.decompress(data, MOST_BYTES + 1)
            if len(data) > MOST_BYTES:
                raise EventError(f"Unzipped, the event has more than {MOST_BYTES // 10**6} MB, which is the limit.")
            if not unzipper.eof:
                raise zlib.error
        return data.decode()
    except zlib.error:
        raise EventError("The event's gzip data is damaged or cut short.") from None
    except UnicodeDecodeError:
        return body
