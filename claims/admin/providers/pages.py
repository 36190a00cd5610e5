"""The list of providers, a row's page, and the pages that add, change and remove a row."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern
from django.views.decorators.http import require_POST

from claims.admin.examining import actions
from claims.admin.providers import from_claim
from claims.admin.providers.forms import ProviderForm
from claims.admin.providers.wording import facts_of, masked, what_changed
from claims.admin.wording import claim_badge
from claims.models import Claim, Fee, Provider, ProviderChange
from claims.rules.reference.providers import Row, as_row, payee_of
from claims.services.reference import providers
from engine.admin.access.refusals import require
from engine.admin.access.revealing import MaskedPages
from engine.admin.access.scoping import company_ids
from engine.admin.confirming import Question, ask_first
from engine.admin.filter_titles import titled
from engine.admin.pages import link, list_url, render_page, url_of
from formats.money import amount

MOST_SHOWN = 20
REMOVING = (
    "If this is the only row for its tax id, the provider's new claims will pend, and what it is owed will wait until"
    " it is added again. If it has only left the network, add a dated row instead."
)


def _row(provider: Provider) -> Row:
    return as_row(vars(provider))


def _waiting(provider: Provider) -> QuerySet[Claim]:
    return providers.waiting_for(provider.company_id, provider.npi, provider.tax_id)


class FeesFilter(admin.SimpleListFilter):
    title, parameter_name = "contract", "fees"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("none", "Has no fees, so the general fees apply")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Provider]) -> QuerySet[Provider]:
        return queryset.filter(providers.contract_prices_nothing(company_ids(request))) if self.value() else queryset


@admin.register(Provider)
class ProviderAdmin(MaskedPages[Provider]):
    company_path = "company"
    change_list_template = "admin/claims/provider/list.html"
    list_display = ["name", "npi", "tax_id_ending", "since", "network", "contract", "city", "company"]
    list_filter = [titled("in_network", "whether in network"), FeesFilter, "company"]
    list_select_related = ["company"]
    ordering = ["name", "npi", "id"]
    search_fields = ["name", "=npi", "city", "contract"]
    search_help_text = "A whole NPI, or part of a name, city or contract."

    @admin.display(description="tax id")
    def tax_id_ending(self, provider: Provider) -> str:
        return masked(provider.tax_id)

    @admin.display(description="effective")
    def since(self, provider: Provider) -> str:
        return facts_of(_row(provider))["Effective"]

    def network(self, provider: Provider) -> str:
        return facts_of(_row(provider))["Network"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("claims.add_provider")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.object_url("edit", self.edit_view),
            self.object_url("dated", self.dated_view),
            self.object_url("remove", self.remove_view),
            self.object_url("decide", require_POST(self.decide_view)),
            *super().get_urls(),
        ]

    def page(self, request: HttpRequest, provider: Provider, /, revealed: bool = False) -> HttpResponse:
        rows = Provider.objects.filter(company=provider.company_id, npi=provider.npi)
        rows = rows if provider.npi else rows.filter(tax_id=provider.tax_id)
        dated = rows.order_by("tax_id", F("effective").asc(nulls_first=True))
        history = ProviderChange.objects.filter(company=provider.company_id, payee=payee_of(vars(provider)))
        return self.render(
            request,
            provider,
            revealed,
            has_secrets=True,
            facts={**facts_of(_row(provider), revealed), "Company": provider.company},
            rows=[(row, list(facts_of(_row(row), revealed).values())) for row in dated],
            history=[(each, what_changed(each, revealed)) for each in history.order_by("-pk")[:MOST_SHOWN]],
            whole_history=list_url(request, ProviderChange, q=provider.npi or provider.name),
            most=MOST_SHOWN,
            **(self._claims(request, provider) if request.user.has_perm("claims.view_claim") else {}),
        )

    def _claims(self, request: HttpRequest, provider: Provider) -> dict[str, Any]:
        latest = providers.claims_of(provider.company_id, provider.npi, provider.tax_id).order_by("-number")
        return {
            "waiting": from_claim.size_of(_waiting(provider)),
            "claims": [
                (link(request, claim), claim_badge(claim), claim.received, amount(claim.charged), amount(claim.paid))
                for claim in latest[:MOST_SHOWN]
            ],
        }

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        _require(request, "add_provider")
        return _form_page(request, ProviderForm(request), Provider, "Add a provider")

    def edit_view(self, request: HttpRequest, provider: Provider) -> HttpResponse:
        _require(request, "change_provider")
        return _form_page(request, _form_from(request, provider), provider, "Change the row", _row(provider))

    def dated_view(self, request: HttpRequest, provider: Provider) -> HttpResponse:
        _require(request, "add_provider", "change_provider")
        form = _form_from(request, provider)
        form.initial["effective"] = ""
        return _form_page(request, form, provider, "Add a dated row")

    def remove_view(self, request: HttpRequest, provider: Provider) -> HttpResponse:
        _require(request, "delete_provider")
        question = Question("Remove the row?", REMOVING, facts_of(_row(provider)), "Remove the row")
        if asking := ask_first(request, provider, question):
            return asking
        may_redirect = request.user.has_perm(providers.PAYEE_RIGHT)
        providers.change(provider.company, _row(provider), None, request.user.get_username(), may_redirect=may_redirect)
        messages.success(request, f"Removed a row of {provider}.")
        return HttpResponseRedirect(list_url(request, Provider))

    def decide_view(self, request: HttpRequest, provider: Provider) -> HttpResponse:
        _require(request, "change_claim")
        from_claim.decide(request, _waiting(provider), actions.form_number(request.POST.get("last", "")))
        return HttpResponseRedirect(url_of(provider))


def _require(request: HttpRequest, *permissions: str) -> None:
    require(request, *(f"claims.{permission}" for permission in permissions))


def _form_from(request: HttpRequest, provider: Provider) -> ProviderForm:
    form = ProviderForm(request, provider.company, _row(provider))
    if not form.may_redirect:
        form.fix_payee()
    return form


def _form_page(
    request: HttpRequest, form: ProviderForm, about: Provider | type[Provider], title: str, old: Row | None = None
) -> HttpResponse:
    if (saved := form.save(old)) is None:
        return render_page(request, "admin/claims/provider/form.html", about, title=title, form=form)
    messages.success(request, f"Saved {saved}. Claims that are already decided stand.")
    if saved.contract and not Fee.objects.filter(company=saved.company_id, contract__iexact=saved.contract).exists():
        messages.warning(request, f"The contract {saved.contract} has no fees, so the general fees apply.")
    return HttpResponseRedirect(url_of(saved))
