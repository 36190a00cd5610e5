"""Amounts, marks and faults, as every page of claims shows them."""

from typing import Any

from claims.models import N837
from claims.rules.masking import masked_tag
from claims.rules.values import Fault
from engine.admin.pages import badge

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


def amount(cents: int) -> str:
    return f"{'-' if cents < 0 else ''}{abs(cents) // 100:,}.{abs(cents) % 100:02}"


def never_paid(reason: str) -> str:
    return badge("unpayable", N837.Unpayable(reason).label) if reason else ""


def described(fault: Fault) -> dict[str, Any]:
    return {**fault, "place": PLACES[fault["level"]], "what": fault["element"] or masked_tag(fault["tag"])}
