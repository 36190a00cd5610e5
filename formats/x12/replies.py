"""Addressing a reply to the sender of an X12 file. The reply must be valid even if the sender's values are not."""

from collections.abc import Container
from datetime import date, datetime
from typing import NamedTuple

from formats.x12 import writer as x12
from formats.x12.received import InterchangeEnvelope

UNKNOWN = "UNKNOWN"
_QUALIFIERS = {"01", "14", "20", "27", "28", "29", "30", "33", "ZZ"}


class Stamp(NamedTuple):
    """An acknowledgment's control number and time, and the day on which the file that it answers was received."""

    control: int  # ISA13 and GS06. The sets take this number and the next ones.
    at: datetime  # Local time.
    received: date


def element(values: list[str], number: int) -> str:
    return values[number].strip() if number < len(values) else ""


def one_of(code: str, allowed: Container[str], otherwise: str) -> str:
    return code if code in allowed else otherwise


def known_id(*candidates: str, longest: int = 80) -> str:
    """The first candidate with the two characters that an id needs, or else UNKNOWN."""
    for candidate in candidates:
        if len(value := x12.identifier(candidate, longest)) > 1:
            return value
    return UNKNOWN


def reply_envelope(stamp: Stamp, interchange: InterchangeEnvelope, gs: list[str]) -> x12.Envelope:
    isa = interchange["header"]
    us = _address(element(isa, 7), element(isa, 8), element(gs, 3))
    them = _address(element(isa, 5), element(isa, 6), element(gs, 2))
    usage = "P" if element(isa, 15) == "P" else "T"
    return x12.Envelope(us, them, stamp.control, stamp.at, usage, interchange["delimiters"])


def _address(qualifier: str, name: str, application: str) -> x12.Address:
    name = x12.identifier(name, 15) or UNKNOWN
    return x12.Address(one_of(qualifier, _QUALIFIERS, "ZZ"), name, known_id(application, name, longest=15))
