from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from claims.admin.by_file import FileFilter, numbered
from claims.admin.row_contents import contents
from claims.admin.wording import amount, never_paid
from claims.models import Claim
from engine.admin.ledgers import LedgerWithPages
from engine.admin.pages import badge, in_words, link, render_page
from engine.admin.scoping import company_ids
from engine.models import Batch


class RowsFileFilter(FileFilter):
    path = "row__file"


@admin.register(Claim)
class ClaimAdmin(LedgerWithPages[Claim]):
    company_path = "company"
    list_display = ["claim", "state", "claim_type", "patient_control", "charge", "received", "unpaid", "company"]
    list_filter = ["status", "unpayable", "company", RowsFileFilter]
    list_select_related = ["company"]
    ordering = ["-company_id", "-number"]
    search_fields = ["patient_control"]
    search_help_text = "A whole claim number or, once a file is chosen, part of a patient control number."

    def get_search_results(
        self, request: HttpRequest, claims: QuerySet[Claim], term: str
    ) -> tuple[QuerySet[Claim], bool]:
        if not (term := term.strip()):
            return claims, False
        if "file" in request.GET:
            return claims.filter(numbered(term) | Q(patient_control__icontains=term)), False
        return claims.filter(numbered(term), company__in=company_ids(request)), False  # The index starts with it.

    def claim(self, claim: Claim) -> str:
        return str(claim)

    @admin.display(description="status")
    def state(self, claim: Claim) -> str:
        return badge(claim.status)

    @admin.display(description="type")
    def claim_type(self, claim: Claim) -> str:
        return in_words(claim.type)

    @admin.display(description="charged")
    def charge(self, claim: Claim) -> str:
        return amount(claim.charged)

    @admin.display(description="never paid")
    def unpaid(self, claim: Claim) -> str:
        return never_paid(claim.unpayable)

    def page(self, request: HttpRequest, claim: Claim, /) -> HttpResponse:
        return render_page(
            request,
            "admin/claims/claim/page.html",
            claim,
            badge=self.state(claim),
            facts=_facts(claim),
            origin=_origin(request, claim),
            lines=[
                vars(line) | {"charged": amount(line.charged), "modifiers": line.modifiers.split()}
                for line in claim.lines.order_by("number")
            ],
        )


def _facts(claim: Claim) -> dict[str, object]:
    parties = contents(claim.row, revealed=False)["parties"]
    return {
        "Company": claim.company,
        "Type": in_words(claim.type),
        "Patient": parties["Patient"]["Name"],
        "Patient control": claim.patient_control,
        "Billing provider": parties["Billing provider"]["Name"],
        "Billing NPI": parties["Billing provider"]["NPI"],
        "Charged": amount(claim.charged),
        "Received": claim.received,
    }


def _origin(request: HttpRequest, claim: Claim) -> dict[str, object]:
    origin: dict[str, object] = {"File": link(request, claim.row.file), "N837 row": link(request, claim.row)}
    if batch := Batch.objects.filter(pk=claim.batch_id).first():
        run = link(request, batch.run, f"Run {batch.run_id}")
        origin |= {"Converted": batch.ended_at, "Run": run, "Agent": batch.agent, "Node": batch.node}
    return origin
