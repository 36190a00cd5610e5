"""The list of remittances, each one's page, and the list of providers that owe money."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.urls import URLPattern
from django.utils import timezone

from claims.admin.by_file import numbered
from claims.admin.payments import wording
from claims.admin.payments.sending import PagesWith835s
from claims.models import ForwardBalance, Remittance
from claims.services.remittance import by_hand
from engine.admin.access.refusals import require_to
from engine.admin.access.scoping import company_ids
from engine.admin.files.downloads import attachment
from engine.admin.ledgers import rare_rows
from engine.admin.pages import link, render_page
from formats.money import amount


class SendingFilter(admin.SimpleListFilter):
    title, parameter_name = "835", "sending"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("waits", "Waits to be sent")]

    def queryset(self, request: HttpRequest, remittances: QuerySet[Remittance]) -> QuerySet[Remittance]:
        return remittances.filter(rare_rows(Remittance, by_hand.UNSENT)) if self.value() else remittances


@admin.register(Remittance)
class RemittanceAdmin(PagesWith835s[Remittance]):
    change_list_template = "admin/claims/remittance/list.html"
    list_display = ["numbered", "paid_to", "whose", "payment", "carried", "claims", "company", "made_at"]
    list_filter = [SendingFilter, "company"]
    list_select_related = ["company", "group"]
    lookups = ("payment_run",)
    search_fields = ["payee_name", "npi"]
    search_help_text = "A whole payment number or NPI, or part of a payee's name."

    def get_search_results(
        self, request: HttpRequest, remittances: QuerySet[Remittance], term: str
    ) -> tuple[QuerySet[Remittance], bool]:
        if not (term := term.strip()):
            return remittances, False
        return remittances.filter(numbered(term) | Q(payee_name__icontains=term) | Q(npi=term)), False

    @admin.display(description="payment")
    def numbered(self, remittance: Remittance) -> str:
        return f"Payment {remittance.number}"

    @admin.display(description="payee")
    def paid_to(self, remittance: Remittance) -> str:
        return wording.payee_of(remittance)

    @admin.display(description="group")
    def whose(self, remittance: Remittance) -> str:
        return wording.whose_money(remittance.group, remittance.pooled)

    @admin.display(description="paid")
    def payment(self, remittance: Remittance) -> str:
        return amount(remittance.paid)

    @admin.display(description="owed after")
    def carried(self, remittance: Remittance) -> str:
        return amount(remittance.carried_forward) if remittance.carried_forward else ""

    def get_urls(self) -> list[URLPattern]:
        return [self.page_url("owing", self.owing_view), *super().get_urls()]

    def remittances_of(self, remittance: Remittance) -> QuerySet[Remittance]:
        return Remittance.objects.filter(pk=remittance.pk)

    def file_of(self, remittance: Remittance) -> StreamingHttpResponse:
        return attachment(remittance.stored, str(remittance))

    def page(self, request: HttpRequest, remittance: Remittance, /, revealed: bool = False) -> HttpResponse:
        payment_run = remittance.payment_run
        history = {
            "File": str(remittance),
            "Company": remittance.company,
            "Payment run": payment_run and link(request, payment_run),
            "Made": remittance.made_at,
            "Approved by": payment_run.approved_by if payment_run else remittance.run.started_by,
            "Sending": _sending(remittance),
            "Last downloaded": wording.when_by(remittance.downloaded_at, remittance.downloaded_by),
        }
        return self.render(
            request,
            remittance,
            revealed,
            title=self.numbered(remittance),
            is_subpage=False,
            facts=wording.facts_of(remittance),
            history=history,
            debt=wording.debt_in_words(remittance),
            **wording.claims_context(request, remittance.decisions.order_by("pk").values_list("pk", flat=True)),
        )

    def owing_view(self, request: HttpRequest) -> HttpResponse:
        require_to(request, "view", self.model)
        balances = ForwardBalance.objects.filter(company__in=company_ids(request), cents__gt=0)
        largest_first = balances.select_related("company", "group").order_by("-cents", "pk")
        page = Paginator(largest_first, wording.PER_PAGE).get_page(request.GET.get("page"))
        latest = Remittance.objects.filter(company__in=company_ids(request), number__in=[each.number for each in page])
        payments = {(each.company_id, each.number): each for each in latest}
        rows = [
            {
                "balance": balance,
                "payee": wording.payee_of(payment := payments[balance.company_id, balance.number]),
                "owes": amount(balance.cents),
                "link": link(request, payment, self.numbered(payment)),
                "day": timezone.localdate(payment.made_at),
            }
            for balance in page
        ]
        total = amount(balances.aggregate(total=Sum("cents", default=0))["total"])
        template = "admin/claims/remittance/owing.html"
        return render_page(request, template, Remittance, title="Providers that owe", rows=rows, page=page, total=total)


def _sending(remittance: Remittance) -> str:
    if not remittance.written_at:
        waits = "The 835 waits to be sent."
        return f"{waits} Only a copy was downloaded." if remittance.downloaded_at else waits
    when = wording.when_by(remittance.written_at, remittance.taken_by)
    return f"Downloaded on {when}, to send by hand." if remittance.taken_by else f"Written to a folder on {when}"
