"""What an acknowledgment is written from, and cleaning the sender's values: it must be valid even if the 837 is not."""

from collections.abc import Callable, Iterable
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from claims.rules.x12.values import ClaimFields, Fault, SetEnvelope
from formats.x12.replies import UNKNOWN
from formats.x12.writer import segment


class AckClaim(Struct):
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


def nm1(role: str, kind: str, last: str, first: str, qualifier: str, code: str) -> str:
    return segment("NM1", role, kind, last or UNKNOWN, first, "", "", "", qualifier, code)


@lru_cache(maxsize=4096)
def d8(iso: str) -> str:
    """CCYYMMDD, or "" for what is no date that a validator would take."""
    try:
        day = date.fromisoformat(iso)
    except ValueError:
        return ""
    return f"{day:%Y%m%d}" if day.year >= 1800 else ""
