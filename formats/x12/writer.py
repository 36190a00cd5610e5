"""Writes X12 5010, one segment to a line, in memory that does not grow with it.

Segments are built with stand-ins for the delimiters, which `interchange` chooses once it has seen all of the text.
Whatever comes from outside must pass through `text` or `identifier`, which never let a stand-in through.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from formats.money import dollars

USUAL = "*^:~"  # Element, repetition, component, segment.
SPARE = "|><!\\`{}[]@$%"

_ELEMENT, _REPETITION, _COMPONENT, _END = "\x1d", "\x1e", "\x1f", "\n"
_ANY_USUAL = re.compile(f"[{re.escape(USUAL)}]")
_NOT_PLAIN = re.compile(r"[^ -~]")
_UNDECOMPOSED = str.maketrans(
    dict(zip("ØøŁłĐđ\u0131\u2018\u2019\u2013\u2014", "OoLlDdi''--", strict=True))
    | {"ß": "ss", "Æ": "AE", "æ": "ae", "Œ": "OE", "œ": "oe"}
)
_MOST_CENTS = 10**18 - 1  # An amount has at most 18 digits.
_CHUNK = 1 << 16


class Address(NamedTuple):
    qualifier: str  # ISA05 or ISA07
    id: str  # ISA06 or ISA08
    application: str  # GS02 or GS03


class Envelope(NamedTuple):
    sender: Address
    receiver: Address
    control: int  # ISA13 and GS06
    at: datetime
    usage: str  # ISA15
    known_delimiters: Sequence[str]  # Those that the receiver uses, in the order of USUAL.


class Spool:
    """Segments set aside until what comes before them is known. A large number go to a temporary file."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._size = 0
        self._file: IO[str] | None = None

    def add(self, segments: str) -> None:
        self._parts.append(segments)
        self._size += len(segments)
        if self._size > _CHUNK:
            self._file = self._file or TemporaryFile("w+", encoding="ascii", newline="")  # noqa: SIM115
            self._file.write("".join(self._parts))
            self._parts, self._size = [], 0

    def extend(self, chunks: Iterable[str]) -> None:
        for chunk in chunks:
            self.add(chunk)

    def drain(self) -> Iterator[str]:
        if self._file:
            with self._file as file:
                file.seek(0)
                while chunk := file.read(_CHUNK):
                    yield chunk
        yield "".join(self._parts)


def segment(*elements: str) -> str:
    return _ELEMENT.join(elements).rstrip(_ELEMENT) + _END


def composite(*components: str) -> str:
    return _COMPONENT.join(components).rstrip(_COMPONENT)


def identifier(value: str, longest: int) -> str:
    """Prepare a value that the receiver matches by.

    Its punctuation is kept, and the delimiters are chosen around it.
    """
    if not (value.isascii() and value.isprintable()):
        letters = unicodedata.normalize("NFKD", value).translate(_UNDECOMPOSED)
        value = "".join(letter for letter in letters if not unicodedata.combining(letter))
        value = _NOT_PLAIN.sub(lambda found: "?" if found[0].isprintable() else " ", value)
    return value.lstrip()[:longest].rstrip()


def text(value: str, longest: int) -> str:
    """Prepare a name or a message. Spaces take the place of the usual delimiters."""
    if value.isalnum() and value.isascii():
        return value[:longest]
    return _ANY_USUAL.sub(" ", identifier(value, longest)).strip()


def amount(cents: int) -> str:
    """An amount as X12 writes it, without the zeros that end a fraction."""
    return dollars(max(-_MOST_CENTS, min(cents, _MOST_CENTS))).rstrip("0").rstrip(".")


def transaction_set(kind: str, control: int, version: str, body: Iterable[str]) -> Iterator[str]:
    yield segment("ST", kind, f"{control:04}", version)
    count = 2
    for chunk in body:
        count += chunk.count(_END)
        yield chunk
    yield segment("SE", str(count), f"{control:04}")


def functional_group(envelope: Envelope, kind: str, version: str, sets: Iterable[Iterable[str]]) -> Iterator[str]:
    sender, receiver, control, at = envelope[:4]
    day, time = f"{at:%Y%m%d}", f"{at:%H%M}"
    yield segment("GS", kind, sender.application, receiver.application, day, time, str(control), "X", version)
    count = 0
    for chunks in sets:
        count += 1
        yield from chunks
    yield segment("GE", str(count), str(control))


def interchange(envelope: Envelope, content: Iterable[str], groups: int = 1) -> Iterator[str]:
    """Wrap `content` in an ISA and an IEA, and put real delimiters in place of the stand-ins."""
    trailer = segment("IEA", str(groups), f"{envelope.control:09}")
    whole, free = Spool(), set(USUAL + SPARE)
    for chunk in chain([_isa(envelope)], content, [trailer]):
        free -= {mark for mark in free if mark in chunk}
        whole.add(chunk)
    chosen = _choose_delimiters(free, envelope.known_delimiters)
    table = str.maketrans(chosen + _ELEMENT + _REPETITION + _COMPONENT, "????" + chosen[:3])
    for chunk in whole.drain():
        yield chunk.translate(table).replace(_END, chosen[3] + "\n")


def _isa(envelope: Envelope) -> str:
    sender, receiver, control, at, usage = envelope[:5]
    no_secrets = ("00", " " * 10) * 2
    parties = (sender.qualifier, sender.id.ljust(15), receiver.qualifier, receiver.id.ljust(15))
    when = (f"{at:%y%m%d}", f"{at:%H%M}")
    return segment("ISA", *no_secrets, *parties, *when, _REPETITION, "00501", f"{control:09}", "0", usage, _COMPONENT)


def _choose_delimiters(free: set[str], known: Sequence[str]) -> str:
    """Choose delimiters that the text does not contain: the usual ones, else the receiver's, else spares.

    If none is free, the usual one is kept and the text's own character is replaced.
    """
    chosen = ""
    for usual, theirs in zip(USUAL, known, strict=True):
        spares = [mark for mark in (theirs, *SPARE) if mark in free - {*USUAL, *chosen}]
        chosen += usual if usual in free or not spares else spares[0]
    return chosen
