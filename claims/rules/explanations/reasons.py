"""Why the plan did not pay an amount, and what a service was, in words for the member."""

from decimal import Decimal

from claims.rules.adjudication import decisions as codes
from claims.rules.adjudication.decisions import LineDecision
from claims.rules.x12.meanings import REVENUE_CODES
from claims.rules.x12.values import LineFields
from formats.money import amount

REASONS = {
    codes.OVER_FEE: "Plan discount. The charge is above the amount that your plan allows.",
    codes.BALANCE_BILL: (
        "The charge is above the amount that your plan allows. This provider is out of network, and may bill you for"
        " the difference. It does not count toward your deductible or out-of-pocket maximum."
    ),
    codes.LIMIT_REACHED: "You have reached a limit on what your plan covers in a plan year.",
    codes.DEDUCTIBLE: "Deductible: what you pay each plan year before your plan starts to pay for such care.",
    codes.COINSURANCE: "Coinsurance: your share of the allowed amount, after any copay and deductible.",
    codes.COPAY: "Copay: the fixed amount that you pay for this kind of care.",
    codes.PRIOR_PAYERS: "Your other insurance paid this amount, or had it taken off the charge.",
    codes.AFTER_RECEIPT: "The claim dates this service after the day on which we received the claim.",
    codes.NO_BENEFIT: "Your plan does not cover this service.",
    codes.BEFORE_COVERAGE: "You had this service before your coverage began.",
    codes.AFTER_COVERAGE: "You had this service after your coverage ended.",
    codes.FILED_LATE: "The provider sent the claim too late.",
    codes.DUPLICATE: "This service was already billed to us, and is not paid twice.",
    codes.PREDETERMINATION: "The provider asked about planned care, and did not ask for payment.",
    codes.ENCOUNTER: "The provider reported this care, and did not ask for payment.",
    codes.NOT_PAYABLE: "Your plan does not cover this charge.",
    codes.NOT_A_MEMBER: "We could not find the patient among our members.",
    codes.OUT_OF_NETWORK: "This provider is out of network, and your plan does not cover this service out of network.",
    "CO-16": "The claim lacks information that we need from the provider.",
    "CO-4": "The provider's billing codes for this service do not fit together.",
    "CO-19": "This care is for a work injury, so the claim should go to workers' compensation.",
    "CO-20": "This care is for an injury that liability insurance covers.",
    "CO-21": "This care is for an injury that no-fault insurance covers.",
    "CO-22": "You may have other insurance that pays for this care first.",
    "CO-109": "The provider should send this claim to another insurer.",
    "CO-151": "The information that we have does not support this many services.",
    "CO-50": "We decided that this service was not medically necessary.",
    "CO-197": "This service needed our approval beforehand, and did not have it.",
    "CO-226": "The provider did not send the information that we asked for.",
    "PR-227": "We did not get the information that we asked you for.",
    "CO-234": "This service is not paid separately.",
    "CO-252": "We need a document from the provider to decide this claim.",
    "PR-96": "Your plan does not cover this charge.",
}
# Broad on purpose: a letter may be opened by someone else, and the provider's own description may name a diagnosis.
_KINDS_OF_CARE = [
    ("00100", "01999", "Anesthesia"),
    ("10004", "69990", "Surgery or procedure"),
    ("70010", "79999", "Imaging or radiology"),
    ("80047", "89398", "Laboratory test"),
    ("99202", "99499", "Visit"),
]


def dollars(cents: int) -> str:
    return f"${amount(cents)}"


def kind_of_care(line: LineFields) -> str:
    code = line.code.upper()
    if not code:
        return REVENUE_CODES.get(line.revenue_code.zfill(4)[:3], "Facility care")
    if code.startswith("D"):
        return "Dental care"
    return next(
        (kind for first, last, kind in _KINDS_OF_CARE if code.isdigit() and first <= code <= last), "Medical care"
    )


def reason(code: str, line: LineDecision) -> str:
    """The reason for one of a line's adjustments, with the term of the plan on which it rests, if that is stored."""
    return f"{REASONS[code]} {_term(code, line)}".strip()


def _term(code: str, line: LineDecision) -> str:
    pricing = line.get("pricing")
    match code:
        case codes.COPAY if pricing:
            return f"Your plan's copay is {dollars(pricing['copay'])}."
        case codes.COINSURANCE if pricing:
            return f"Your plan sets it at {Decimal(pricing['coinsurance_percent']).normalize():f}%."
        case codes.LIMIT_REACHED if "visits_per_year" in line:
            return f"The limit on visits for this service is {line['visits_per_year']}."
        case codes.LIMIT_REACHED if pricing and "annual_max_left" in pricing:
            return f"{dollars(pricing['annual_max_left'])} was left of your annual maximum."
        case codes.NO_BENEFIT if "excluded" in line:
            return f"It excludes the services coded {line['excluded']}."
        case codes.FILED_LATE if "filing_days" in line:
            return f"Your plan allows {line['filing_days']} days from the service."
        case codes.DUPLICATE if "duplicate_of" in line:
            return f"See claim {line['duplicate_of']} for anything that you owe."
    return ""
