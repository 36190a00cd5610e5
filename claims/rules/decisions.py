"""What adjudicating a claim gives. It is plain JSON, with amounts in cents, and is stored as it is."""

from enum import StrEnum
from typing import NotRequired, TypedDict

OVER_FEE, DEDUCTIBLE, COINSURANCE, COPAY, OTHERS_PAID = "CO-45", "PR-1", "PR-2", "PR-3", "OA-23"
NO_BENEFIT, BEFORE_COVERAGE, AFTER_COVERAGE, FILED_LATE, DUPLICATE = "PR-204", "PR-26", "PR-27", "CO-29", "OA-18"
PREDETERMINATION, ENCOUNTER, NOT_PAYABLE = "OA-101", "CO-24", "CO-96"
LABELS = {
    OVER_FEE: "Above the fee that the plan allows",
    DEDUCTIBLE: "Deductible",
    COINSURANCE: "Coinsurance",
    COPAY: "Copay",
    OTHERS_PAID: "Reduced for what other payers paid",
    NO_BENEFIT: "No plan of the member has a benefit for this service",
    BEFORE_COVERAGE: "The service was before coverage began",
    AFTER_COVERAGE: "The service was after coverage ended",
    FILED_LATE: "The claim came after the filing limit",
    DUPLICATE: "Another claim has the same service",
    PREDETERMINATION: "A question about a planned service, not a bill",
    ENCOUNTER: "An encounter report, not a bill",
    NOT_PAYABLE: "Not a covered charge",
    "PR-31": "The patient is not one of our members",
    "CO-16": "The claim lacks something that is needed to decide it",
}


class Pend(StrEnum):
    """Why a claim needs an examiner."""

    NO_MEMBER = "no_member"
    SEVERAL_MEMBERS = "several_members"
    UNKNOWN_PLAN = "unknown_plan"
    NO_FEE = "no_fee"
    UNUSABLE_LINE = "unusable_line"
    NO_ORIGINAL = "no_original"
    OTHER_PROVIDER = "other_provider"


class Pricing(TypedDict):
    """What a priced line's amounts were worked out from. What is "left" is as it stood before the line."""

    fee: int
    allowed: int
    copay: int  # The benefit's. It is charged once a claim.
    coinsurance_percent: str
    deductible_applies: bool
    deductible_left: int
    family_deductible_left: int
    out_of_pocket_left: int


class LineDecision(TypedDict):
    """charged = paid + the adjustments."""

    code: str  # What it was looked up by: its procedure, or else its revenue code.
    charged: int
    paid: int
    adjustments: dict[str, int]  # None is zero, except that a denied line has its one code whatever its charge.
    plan: NotRequired[str]
    filing_days: NotRequired[int]  # If it was filed late.
    duplicate_of: NotRequired[int]  # A claim's number. On a priced line, an examiner has overridden it.
    pricing: NotRequired[Pricing]
