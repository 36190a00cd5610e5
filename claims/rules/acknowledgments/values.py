"""What an acknowledgment is written from."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from typing import NamedTuple

from claims.rules.x12.values import ClaimFields, Fault, SetEnvelope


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
