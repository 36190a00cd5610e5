"""The one record of a claim that adjudication works on."""

from datetime import date

from msgspec import Struct

from claims.rules.adjudication.accumulators import Entry
from claims.rules.adjudication.decisions import LineDecision
from claims.rules.adjudication.pends import Ruling
from claims.rules.x12.values import ClaimFields

NEW_CLAIM, REPLACEMENT, VOID = "1", "7", "8"  # The frequency codes of CLM05-3.


class CurrentDecision(Struct, gc=False):
    """A claim's decision that has not been reversed."""

    lines: list[LineDecision]
    member_id: int | None
    coverage: list[list[str]]
    entries: list[Entry]

    @property
    def overrides_a_duplicate(self) -> bool:
        return any("pricing" in line and "duplicate_of" in line for line in self.lines)


class ClaimRecord(Struct, eq=False):
    """What was billed, and how far adjudication has come. The fields before `held` are those of `models.Claim`."""

    row_id: int
    number: int
    payee: str
    names_claim: int | None
    unpayable: str
    status: str
    received: date  # For a replacement that has taken effect, the day on which the original was received.
    member_id: int | None
    household: int | None
    original_id: int | None
    sequence: int
    paid: int
    pend_reason: str
    pend_detail: str
    awaits_approval: bool
    held: bool
    ruling: Ruling
    arrived: date  # The day on which the claim's own file was received.
    bill: ClaimFields
    decision: CurrentDecision | None = None

    @property
    def is_correction(self) -> bool:
        return self.bill.frequency in (VOID, REPLACEMENT)
