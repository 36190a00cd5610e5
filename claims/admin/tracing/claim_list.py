"""The list of claims: its search, and its columns."""

from collections import defaultdict
from typing import Any

from django.contrib import admin
from django.db.models import Max, Min, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html, format_html_join

from claims.admin.by_file import FileFilter, numbered
from claims.admin.tracing.search import TYPED, SearchForm, posted_query
from claims.admin.wording import UNPAYABLE_FILTER, charge, claim_badge, never_paid, period
from claims.models import Claim, Decision, Provider, ServiceLine
from claims.services.reference.providers import billed_tax_id
from claims.services.tracing.finding import Sought, conditions, with_patient_control
from engine.admin.access.refusals import require_to
from engine.admin.access.scoping import company_ids, only_company
from engine.admin.ledgers import LedgerWithPages
from engine.admin.pages import in_words, link, list_url
from formats.money import amount
from intake.admin.members import LINKS
from intake.models import Member
from intake.services.masking import masks_of


class RowsFileFilter(FileFilter):
    path = "row__file"


class ClaimList(LedgerWithPages[Claim]):
    change_list_template = "admin/claims/claim/list.html"
    company_path = "company"
    form_parameters = Sought._fields
    list_display = ["claim", "state", "patient", "provider", "control", "service", charge, "payment", "payments"]
    list_display_links = None
    list_filter = ["status", UNPAYABLE_FILTER, "company", RowsFileFilter]
    list_select_related = ["company"]
    search_parameters = (*TYPED, "who")
    ordering = ["-company_id", "-number"]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        require_to(request, "view", self.model)
        if request.method == "POST":
            return HttpResponseRedirect(f"{request.path}?{posted_query(request)}")
        return super().changelist_view(request, {"search": SearchForm(request), **(extra_context or {})})

    def get_search_results(
        self, request: HttpRequest, claims: QuerySet[Claim], term: str
    ) -> tuple[QuerySet[Claim], bool]:
        if not (form := SearchForm(request)).is_valid():
            return claims.none(), False
        if (term := term.strip()) and "file" in request.GET:
            claims = claims.filter(numbered(term) | Q(patient_control__icontains=term))
        elif term:
            claims = claims.filter(known_as(request, term))
        return claims.filter(*conditions(form.sought(), company_ids(request))), False

    def prepare_rows(self, request: HttpRequest, rows: list[Claim]) -> None:
        patients, providers = _patients(request, rows), _provider_names(rows)
        dates, payments = _service_dates(rows), _payments(request, rows)
        for claim in rows:
            name, group = patients.get(claim.member_id or 0, ("-", ""))
            provider = providers.get(claim.pk) or "Not listed"
            company = "" if only_company(request) else claim.company
            vars(claim)["cells"] = {
                "claim": _over(link(request, claim), in_words(claim.type), company),
                "patient": _over(name, group),
                "provider": _over(provider, claim.billing_npi),
                "service": dates.get(claim.pk, ""),
                "payments": format_html_join("", "<div>{}</div>", zip(payments[claim.pk].values())),
            }

    def claim(self, claim: Any) -> Any:
        return claim.cells["claim"]

    @admin.display(description="status")
    def state(self, claim: Claim) -> str:
        return format_html("{} {}", claim_badge(claim), never_paid(claim.unpayable))

    @admin.display(description="member")
    def patient(self, claim: Any) -> Any:
        return claim.cells["patient"]

    def provider(self, claim: Any) -> Any:
        return claim.cells["provider"]

    @admin.display(description="patient control")
    def control(self, claim: Claim) -> str:
        return claim.patient_control

    def service(self, claim: Any) -> Any:
        return claim.cells["service"]

    @admin.display(description="paid")
    def payment(self, claim: Claim) -> str:
        return amount(claim.paid) if claim.sequence else ""

    @admin.display(description="payment")
    def payments(self, claim: Any) -> Any:
        return claim.cells["payments"]


def known_as(request: HttpRequest, text: str) -> Q:
    """The claims with this claim number or patient control number. Each is looked up by itself, in its own index."""
    by_number = Claim.objects.filter(numbered(text), company__in=company_ids(request))
    return Q(pk__in=by_number.values("pk").union(with_patient_control(text).values("pk")))


def _over(main: object, *asides: object) -> str:
    return format_html("{}{}", main, format_html_join("", '<div class="aside">{}</div>', zip(filter(None, asides))))


def _patients(request: HttpRequest, claims: list[Claim]) -> dict[int, tuple[str, str]]:
    members = Member.objects.filter(pk__in={claim.member_id or 0 for claim in claims}).select_related("group")
    masks = masks_of(member.group_id for member in members)
    return {
        each.pk: (link(request, each, masks[each.group_id].name(each.data) or each), f"Group {each.group}")
        for each in members
    }


def _provider_names(claims: list[Claim]) -> dict[int, str | None]:
    """For each claim, the name in the newest row of the provider with its NPI and tax id."""
    rows = Provider.objects.filter(company=OuterRef("company"), npi=OuterRef("billing_npi"), tax_id=OuterRef("tax_id"))
    billed = Claim.objects.filter(pk__in=[claim.pk for claim in claims]).annotate(tax_id=billed_tax_id(""))
    return dict(billed.values_list("pk", Subquery(rows.order_by("-pk").values("name")[:1])))


def _service_dates(claims: list[Claim]) -> dict[int, str]:
    lines = ServiceLine.objects.filter(claim__in=claims, date__isnull=False)
    spans = lines.values_list("claim").annotate(Min("date"), Max("date"))
    return {pk: period(str(first), str(last)) for pk, first, last in spans}


def _payments(request: HttpRequest, claims: list[Claim]) -> dict[int, dict[int, str]]:
    """Each claim's payments as links, by their numbers."""
    found: dict[int, dict[int, str]] = defaultdict(dict)
    decisions = Decision.objects.filter(claim__in=claims).select_related("remittance")
    for decision in decisions.only("claim", "remittance__number").order_by("claim_id", "sequence"):
        if payment := decision.remittance:
            found[decision.claim_id][payment.number] = link(request, payment, payment.number)
    return found


LINKS["Claims"] = lambda request, member: list_url(request, Claim, member=member.pk)
