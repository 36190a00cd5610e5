"""Claims on the dashboard and in its search box."""

from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from claims.admin.by_file import numbered
from claims.models import N837, Benefit, Claim, ClaimFile, Fee, Plan, Remittance
from engine.admin.access.scoping import company_ids
from engine.admin.dashboard import Need, Search, WorkList, add_needs, add_search, add_to_menu
from engine.admin.pages import badge


@add_needs
def _needs() -> list[Need]:
    return [
        Need("Pended claims", "caution", Claim, Q(status=Claim.Status.PENDED), "pended/"),
        Need("Claims with changed coverage", "caution", Claim, Q(coverage_changed_by__isnull=False), "reached/"),
    ]


def _claims(request: HttpRequest, claims: QuerySet[Claim], text: str) -> QuerySet[Claim]:
    return claims.filter(numbered(text) | Q(patient_control__iexact=text), company__in=company_ids(request))


def _cells(pages: Any, claim: Claim) -> list[object]:
    return [claim, badge(claim.status), claim.patient_control, claim.company]


add_search(Search("Claims", Claim, _claims, _cells))
add_to_menu(ClaimFile, N837, Claim)
add_to_menu(WorkList("Pended claims", Claim, "pended"), WorkList("Coverage changes", Claim, "reached"))
add_to_menu(Remittance, Plan, Benefit, Fee)
