"""An SQS message's body as an event, and which of two states of a DCR is the older."""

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
GZIP = b"\x1f\x8b"
DCR_URI = re.compile(r"changeRequests/[A-Za-z0-9_-]{1,100}")


class Incoming(NamedTuple):
    document: dict[str, Any]
    type: str
    dcr: str  # Empty if it names none.
    time: int | None
    digest: str


class State(NamedTuple):
    """A DCR's `updatedTime` in an event, and as it was then fetched."""

    event_time: int | None = None
    state_time: int | None = None
    changed: bool = False  # It tells of more than the DCR's creation.

    def is_behind(self, other: "State") -> bool:
        """An output can have fields from both the event and the DCR, so either makes it the older."""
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
    try:
        document = load_json(_unwrapped(body))
    except FormatError as error:
        raise EventError(f"The event's body, {error}") from None
    kind = document.get("type") if isinstance(document, dict) else None
    if not (isinstance(kind, str) and 0 < len(kind) <= 100 and kind.isprintable()):
        raise EventError('The event has no "type", such as CHANGE_REQUEST_CREATED.')
    subject = document["object"] if isinstance(document.get("object"), dict) else document
    uri = subject.get("uri", document.get("uri"))
    dcr = uri if isinstance(uri, str) and DCR_URI.fullmatch(uri) else ""
    return Incoming(document, kind, dcr, updated_time(subject), digest_of(json.dumps(document, sort_keys=True)))


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def updated_time(dcr: object) -> int | None:
    """In milliseconds since 1970. Reltio can be set to write times as ISO text."""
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
