"""The records that reading an 837 gives, from envelopes down to service lines. Those that are stored are plain JSON."""

from typing import Any, Literal, NamedTuple, NotRequired, cast

from msgspec import Struct

from claims.rules.adjudication.decisions import PaidBefore
from formats.x12 import received
from formats.x12.received import TAG as TAG
from formats.x12.received import Fault as Fault
from formats.x12.received import GroupEnvelope as GroupEnvelope
from formats.x12.received import InterchangeEnvelope as InterchangeEnvelope
from formats.x12.received import Kind as Kind
from formats.x12.received import Level as Level

ClaimType = Literal["professional", "institutional", "dental"]


class ClaimRange(NamedTuple):
    """Consecutive claims of one set, or none, that can be checked without the rest of the file."""

    claims: int
    place: dict[str, Any]  # A `claim_ranges.Place`: where the range is in the file. It holds no member's data.


class SetEnvelope(received.SetEnvelope):
    claim_type: ClaimType | Literal[""]  # "" if it is not an 837 that Sluice reads, which is a fault.
    reference: str  # BHT03
    encounter: bool  # BHT06 is RP.
    transaction_type: NotRequired[str]  # BHT06
    submitter_id: str  # NM109 of NM1*41
    submitter_name: str
    receiver_id: str  # NM109 of NM1*40
    receiver_name: str


class TransactionSet(NamedTuple):
    envelope: SetEnvelope
    claim_ranges: list[ClaimRange]


class Group(NamedTuple):
    envelope: GroupEnvelope
    sets: list[TransactionSet]


class Interchange(NamedTuple):
    envelope: InterchangeEnvelope
    groups: list[Group]


class Block(NamedTuple):
    """Consecutive segments, one to a line, with the sender's delimiters within each."""

    level: Level  # provider, subscriber, patient or claim
    position: int  # Of the first segment, in the file.
    text: str


class CheckedClaim(NamedTuple):
    position: int  # Of its CLM.
    line: int
    control: str  # CLM01
    charged: int  # CLM02 in cents, or 0 if it cannot be read.
    service_lines: int
    blocks: list[Block]  # The loops above the claim, then the claim's own segments.
    faults: list[Fault]  # Its own, and those of every loop and envelope around it.


class Checked(NamedTuple):
    claims: list[CheckedClaim]
    loose: list[Fault]  # The faults in the range that belong to no claim, such as those of an empty loop.


class Party(Struct, gc=False):
    """A provider or a person. What the claim leaves out is ""; dates are ISO. SQL reads a party's JSON too."""

    id: str = ""  # NM109: an NPI, or a member's id.
    last: str = ""  # Or an organisation's name.
    first: str = ""
    is_person: bool = False
    tax_id: str = ""
    birth_date: str = ""
    gender: str = ""
    street: str = ""
    city: str = ""
    state: str = ""
    postal_code: str = ""


class _Fields(Struct, omit_defaults=True, gc=False):
    """What was billed. Most fields of most claims are empty, and their JSON leaves those out."""


class LineFields(_Fields):
    """A service line as it was billed."""

    qualifier: str = ""  # The list that the procedure is from, such as HC or AD.
    code: str = ""  # The procedure.
    modifiers: list[str] = []
    description: str = ""  # The provider's own words for the procedure, if any.
    revenue_code: str = ""
    units: str = ""  # A plain decimal; "1" where a dental line leaves it out.
    charged: int = 0  # In cents.
    date: str = ""  # Its own DTP*472, or for a dental line the claim's. It may be "".
    date_to: str = ""
    control: str = ""  # REF*6R
    place: str = ""  # Its own place of service: SV105 or SV303.
    prior_payers_paid: int = 0  # The sum of SVD02, in cents.
    service: str = ""  # The code by which the line is priced: its procedure, or else its revenue code.
    first_day: str = ""  # The line's dates, or else the statement's. The two are equal unless there is a range.
    last_day: str = ""
    in_minutes: bool = False
    in_days: bool = False
    non_covered: bool = False  # SV207 has an amount.
    emergency: bool = False  # By its own marks or codes, or by the claim's.
    rendering: str = ""  # The NPI of its own rendering provider or else the claim's, unless that one is billing.
    tooth: str = ""  # Its teeth and areas of the mouth.
    owed: int | None = None  # On a secondary claim, what the prior payer left to the patient, in cents.
    paid_before: PaidBefore | None = None  # Never read from a claim: `other_coverage.coordinated` adds it.


class ClaimFields(_Fields, kw_only=True):
    """A claim as it was billed. To add a field here or to a line, read it in `fields` and raise its EDITION."""

    edition: int
    provider: Party
    rendering: Party | None = None  # NM1*82 of the claim itself.
    subscriber: Party
    patient: Party  # The subscriber again, if there is no patient loop.
    relationship: str = ""  # PAT01, or 18.
    group: str = ""  # SBR03
    responsibility: str = ""  # SBR01
    filing_code: str = ""  # SBR09
    facility: str = ""  # CLM05-1
    frequency: str = ""  # CLM05-3
    original_claim: str = ""  # REF*F8 of the claim itself.
    statement_from: str = ""  # DTP*434
    statement_to: str = ""
    diagnoses: list[str] = []
    prior_payers_paid: int = 0  # The sum of AMT*D, in cents.
    predetermination: bool = False  # CLM19 of a dental claim.
    payer_id: str = ""  # NM1*PR of the subscriber's loop.
    payer_name: str = ""
    currency: str
    assigned: bool = False  # CLM08 is Y. With W, the patient has refused to assign the benefits.
    is_stay: bool = False  # An institutional claim for an inpatient.
    died: str = ""  # The patient's date of death, if the claim gives one.
    prior_result: str = ""  # A `prior_payers.PriorResult`.
    accident_marks: list[str] = []  # This list and the next name segments and codes, in the notation of `parts`.
    unhandled_parts: list[str] = []
    lines: list[LineFields] = []


def is_rejected(faults: list[Fault]) -> bool:
    return bool(faults) and not all(fault["warning"] for fault in faults)


class Finding(NamedTuple):
    """A fault whose position in the file is not yet known. `at` adds the position."""

    tag: str
    loop: str
    element: str
    code: str
    kind: Kind
    message: str
    warning: bool = False

    def at(self, level: Level, position: int, line: int) -> Fault:
        return cast(Fault, {"level": level, "position": position, "line": line, **self._asdict()})


Found = list[tuple[int, Finding]]  # Each with the index of its segment within a block.


def has_errors(found: Found) -> bool:
    return not all(finding.warning for _, finding in found)
