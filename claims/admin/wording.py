"""Amounts, marks and faults, as every page of claims shows them."""

from typing import Any

from django.contrib import admin

from claims.models import N837, Claim, PendReason
from claims.rules.adjudication.pends import REASONS, Difference
from claims.rules.x12.masking import masked_tag
from claims.rules.x12.values import Fault
from engine.admin.filter_titles import titled
from engine.admin.pages import badge
from formats.money import amount
from intake.rules.schema import Meaning
from intake.services.masking import Mask

PLACES = {
    "interchange": "Interchange",
    "group": "Group",
    "set": "Set",
    "header": "Header",
    "provider": "Billing provider",
    "subscriber": "Subscriber",
    "patient": "Patient",
    "claim": "Claim",
}
PEND_REASONS = {code: reason.label for code, reason in REASONS.items()}
UNPAYABLE_FILTER = titled("unpayable", "reason for not being payable", admin.ChoicesFieldListFilter)
PAST_PEND_REASONS = {**PEND_REASONS, PendReason.UNRECORDED: "Reason not recorded"}


def never_paid(reason: str) -> str:
    return badge("unpayable", N837.Unpayable(reason).label) if reason else ""


def claim_badge(claim: Claim) -> str:
    """A decided claim has its own tone only once nothing is left for an examiner to do."""
    left = {
        "on hold": claim.hold,
        "to approve": claim.awaits_approval,
        "to look at again": claim.difference or claim.coverage_changed_by_id,
    }
    if what := next((what for what, applies in left.items() if applies), ""):
        return badge("held", f"{claim.get_status_display()}, {what}")
    return badge(claim.status)


@admin.display(description="charged")
def charge(claim: Claim | N837) -> str:
    return amount(claim.charged)


@admin.display(description="not payable")
def unpaid(claim: Claim | N837) -> str:
    return never_paid(claim.unpayable)


def period(first: str, last: str) -> str:
    return first if last in ("", first) else f"{first} to {last}"


def signed(cents: int) -> str:
    return f"+{amount(cents)}" if cents > 0 else amount(cents)


def difference_in_words(difference: Difference) -> dict[str, str]:
    reason = difference["pend_reason"]
    outcome = f"Pended: {PEND_REASONS[reason].lower()}" if reason else difference["status"].capitalize()
    return {"outcome": outcome, "plan": signed(difference["paid"]), "member": signed(difference["owed"])}


def coverage_in_words(coverage: list[list[str]], mask: Mask) -> str:
    meanings = (Meaning.PLAN_CODE, Meaning.COVERAGE_START, Meaning.COVERAGE_END)
    spans = [map(mask.copy, meanings, span) for span in coverage]
    return "; ".join(f"{plan} from {start}{end and f' to {end}'}" for plan, start, end in spans) or "none"


def described(fault: Fault) -> dict[str, Any]:
    return {**fault, "place": PLACES[fault["level"]], "what": fault["element"] or masked_tag(fault["tag"])}
