"""What a claim's page leads with: the totals, the patient, the provider and the care, as they were billed."""

from collections import Counter
from typing import Any

from django.http import HttpRequest

from claims.admin.examining.accumulators import member_links
from claims.admin.row_contents import bill_facts, lines_in_words, masked_bills, name_of, party_facts
from claims.admin.wording import period
from claims.models import Claim
from claims.rules.adjudication.decisions import LABELS, LineDecision, owed_by_patient
from claims.rules.x12.meanings import ADJUSTMENT_GROUPS, RELATIONSHIPS
from claims.rules.x12.values import ClaimFields
from formats.money import amount


def summary(request: HttpRequest, claim: Claim, decided: list[LineDecision]) -> dict[str, Any]:
    """`decided` is the lines of the decision that stands, and is empty if none does."""
    bill = masked_bills([claim.pk])[claim.pk]
    adjustments = Counter[str]()
    for line in decided:
        adjustments.update(line["adjustments"])
    return {
        "totals": _totals(claim, decided),
        "patient": _patient(request, claim, bill),
        "provider": _provider(bill),
        "care": {"Service dates": service_dates(bill), **bill_facts(claim.type, bill)},
        "lines": lines_in_words(bill),
        "adjustments": [
            {"code": code, "meaning": LABELS[code], "borne": ADJUSTMENT_GROUPS[code[:2]], "amount": amount(cents)}
            for code, cents in adjustments.items()
        ],
    }


def service_dates(bill: ClaimFields) -> str:
    days = [day for line in bill.lines for day in (line.first_day, line.last_day) if day]
    return period(min(days, default=""), max(days, default=""))


def _totals(claim: Claim, decided: list[LineDecision]) -> dict[str, str]:
    outcome = {
        "Allowed": sum(line["pricing"]["allowed"] for line in decided if "pricing" in line),
        "Paid": claim.paid,
        "Owed by the patient": owed_by_patient(decided),
    }
    return {"Charged": amount(claim.charged)} | {name: amount(n) if decided else "" for name, n in outcome.items()}


def _patient(request: HttpRequest, claim: Claim, bill: ClaimFields) -> dict[str, object]:
    is_dependent = bill.relationship != "18"
    return {
        "Name": name_of(bill.patient),
        "Member": member_links(request, [claim.member_id])[claim.member_id] if claim.member_id else "None found",
        "Relationship": RELATIONSHIPS.get(bill.relationship, bill.relationship),
        "Subscriber": is_dependent and name_of(bill.subscriber),
        "Group": bill.group,
        "Patient control": claim.patient_control,
    }


def _provider(bill: ClaimFields) -> dict[str, str]:
    rendering = sorted({line.rendering for line in bill.lines} - {""})
    return party_facts(bill.provider, "NPI") | {"Rendering NPI": ", ".join(rendering)}
