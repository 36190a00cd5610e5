"""What an acknowledgment is written from, and cleaning the sender's values: it must be valid even if the 837 is not."""

from collections.abc import Callable, Container, Iterable
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from claims.rules.x12.values import ClaimFields, Fault, SetEnvelope
from formats.x12.writer import identifier, segment

UNKNOWN = "UNKNOWN"


class Stamp(NamedTuple):
    """An acknowledgment's control number and time, and the day on which its 837 was received."""

    control: int  # ISA13 and GS06. The sets take this number and the next ones.
    at: datetime  # Local time.
    received: date


class AckClaim(NamedTuple):
    number: int
    control: str  # CLM01
    charged: int  # In cents.
    fields: ClaimFields
    faults: list[Fault]  # With those of the loops and envelopes around the claim.


class AckSet(NamedTuple):
    envelope: SetEnvelope
    loose: list[Fault]
    flawed: Callable[[], Iterable[list[Fault]]]  # The faults of each claim that has any, in file order.
    claims: Callable[[], Iterable[AckClaim]]  # In file order.


def element(values: list[str], number: int) -> str:
    return values[number].strip() if number < len(values) else ""


def nm1(role: str, kind: str, last: str, first: str, qualifier: str, code: str) -> str:
    return segment("NM1", role, kind, last or UNKNOWN, first, "", "", "", qualifier, code)


def one_of(code: str, allowed: Container[str], otherwise: str) -> str:
    return code if code in allowed else otherwise


def known_id(*candidates: str, longest: int = 80) -> str:
    """The first candidate with the two characters that an id needs, or else UNKNOWN."""
    for candidate in candidates:
        if len(value := identifier(candidate, longest)) > 1:
            return value
    return UNKNOWN


@lru_cache(maxsize=4096)
def d8(iso: str) -> str:
    """CCYYMMDD, or "" for what is no date that a validator would take."""
    try:
        day = date.fromisoformat(iso)
    except ValueError:
        return ""
    return f"{day:%Y%m%d}" if day.year >= 1800 else ""
