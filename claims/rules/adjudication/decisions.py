"""The adjustment codes, and a line's decision. A decision is plain JSON with amounts in cents, stored as it is."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal
from typing import NotRequired, TypedDict

OVER_FEE, DEDUCTIBLE, COINSURANCE, COPAY, PRIOR_PAYERS = "CO-45", "PR-1", "PR-2", "PR-3", "OA-23"
NO_BENEFIT, BEFORE_COVERAGE, AFTER_COVERAGE, FILED_LATE, DUPLICATE = "PR-204", "PR-26", "PR-27", "CO-29", "OA-18"
AFTER_RECEIPT, PREDETERMINATION, ENCOUNTER, NOT_PAYABLE = "CO-110", "OA-101", "CO-24", "CO-96"
BALANCE_BILL, LIMIT_REACHED, OUT_OF_NETWORK, NOT_A_MEMBER = "PR-45", "PR-119", "PR-242", "PR-31"
LABELS = {
    OVER_FEE: "Above the fee that the plan allows",
    BALANCE_BILL: "Above the fee that the plan allows, which a provider out of network may bill to the member",
    LIMIT_REACHED: "The plan's annual maximum or limit of visits is reached",
    DEDUCTIBLE: "Deductible",
    COINSURANCE: "Coinsurance",
    COPAY: "Copay",
    PRIOR_PAYERS: "What prior payers paid or wrote off",
    AFTER_RECEIPT: "The service is dated after the claim was received",
    NO_BENEFIT: "No plan of the member has a benefit for this service",
    BEFORE_COVERAGE: "The service was before coverage began",
    AFTER_COVERAGE: "The service was after coverage ended",
    FILED_LATE: "The claim came after the filing limit",
    DUPLICATE: "Another claim has the same service",
    PREDETERMINATION: "A predetermination of benefits, not a bill",
    ENCOUNTER: "An encounter report, not a bill",
    NOT_PAYABLE: "Not a covered charge",
    NOT_A_MEMBER: "The patient is not one of our members",
    OUT_OF_NETWORK: "The provider is out of network",
    "CO-16": "The claim lacks something that is needed to decide it",
    "CO-4": "The modifier does not fit the procedure",
    "CO-19": "A work injury, for which the workers' compensation carrier is liable",
    "CO-20": "An injury that a liability carrier covers",
    "CO-21": "An injury for which a no-fault carrier is liable",
    "CO-22": "Another payer may cover this care first",
    "CO-109": "The claim is another payer's",
    "CO-151": "The claim does not support this many services",
    "CO-50": "The service was not medically necessary",
    "CO-197": "The service was not authorized beforehand",
    "CO-226": "The provider did not send what we asked for",
    "PR-227": "The member did not send what we asked for",
    "CO-234": "The procedure is not paid by itself",
    "CO-252": "A document is needed to decide the claim",
    "PR-96": "Not a covered charge, and the patient owes it",
}
# The other reasons divide a priced line's charge, so an examiner cannot deny a claim with them.
DENIALS = [code for code in LABELS if code.partition("-")[2] not in ("1", "2", "3", "23", "45")]


class Pricing(TypedDict):
    """What a priced line's amounts were worked out from. What is "left" is as it stood before the line.

    A key that is not required is there only if its rule applied.
    """

    fee: int  # 0 if there was no fee row.
    allowed: int
    copay: int  # The benefit's copay, which is charged once for each service date of a claim.
    coinsurance_percent: str
    deductible_applies: bool
    deductible_left: int
    family_deductible_left: int
    out_of_pocket_left: int | None  # None is no limit.
    by_hand: NotRequired[int]  # The price that an examiner set, in place of the fee times the units.
    percent_of_charges: NotRequired[str]
    contract: NotRequired[str]  # The fee row's, as is the next.
    fee_modifier: NotRequired[str]
    not_in_contract: NotRequired[str]  # The provider's contract, if it has no fee for the line.
    base_units: NotRequired[int]
    percents: NotRequired[list[list[str]]]  # Each modifier that changed the price, and its percent.
    out_of_network: NotRequired[bool]
    benefit_modifier: NotRequired[str]
    visit: NotRequired[list[int]]  # Which visit of the plan year this is, and how many the benefit allows.
    year_start: NotRequired[str]  # The plan year's first day, unless that is in January.
    family_out_of_pocket_left: NotRequired[int]
    annual_max_left: NotRequired[int]


class PaidBefore(TypedDict):
    """What we paid for the same service under the patient's other coverage, as another member."""

    claim: int
    members: list[int]
    allowed: int
    paid: int
    left: int  # To the patient.


class LineDecision(TypedDict):
    """charged = paid + the adjustments."""

    code: str  # The code by which the line was priced: its procedure, or else its revenue code.
    charged: int
    paid: int
    adjustments: dict[str, int]  # Cents by code. Zeros are left out, except under a denied line's code.
    plan: NotRequired[str]
    plan_type: NotRequired[str]  # On one line of a decision, if the plan had a type.
    coverage_ended: NotRequired[str]  # The last day of coverage for the service, if that denied the line.
    filing_days: NotRequired[int]  # The plan's filing limit, if the claim missed it.
    excluded: NotRequired[str]  # The range of codes that the plan excludes, if that denied the line.
    visits_per_year: NotRequired[int]  # The benefit's limit, if that denied the line.
    visits: NotRequired[list[str]]  # The dates that used the limit up.
    duplicate_of: NotRequired[int]  # A claim's number. On a priced line, an examiner overrode the duplicate.
    remarks: NotRequired[dict[str, str]]  # A denial's remark codes, each with its meaning.
    pricing: NotRequired[Pricing]
    paid_before: NotRequired[PaidBefore]
    as_primary: NotRequired[dict[str, int]]  # On a secondary claim, the adjustments as if we were primary.


def denial_codes(lines: list[LineDecision]) -> set[str]:
    """The codes with which lines were denied. What prior payers paid of a denied line is no reason."""
    return {code for line in lines if "pricing" not in line for code in line["adjustments"] if code != PRIOR_PAYERS}


def is_owed(code: str) -> bool:
    """Whether the patient owes an adjustment."""
    return code.startswith("PR-")


def owed_by_patient(lines: Iterable[LineDecision]) -> int:
    return sum([cents for line in lines for code, cents in line["adjustments"].items() if is_owed(code)])


def to_the_cent(cents: Decimal) -> int:
    return int(cents.to_integral_value(ROUND_HALF_UP))
