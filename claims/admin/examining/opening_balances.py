"""The list of opening balances, and their upload with its preview."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from claims.admin.examining.accumulators import accumulators_links, plan_year_in_words
from claims.admin.examining.company_form import CompanyForm
from claims.models import Claim, OpeningBalance
from claims.rules.reference.balances import Balance
from claims.services.accumulators import opening
from engine.admin.access.refusals import require, require_to
from engine.admin.access.scoping import choices_for, company_ids
from engine.admin.pages import badge, render_page
from engine.errors import Refused
from engine.models import Company
from formats.money import amount
from formats.tables.reader import MOST_BYTES

ROWS_SHOWN = 100
MOST_PREVIEWED = 50_000  # The checked rows travel in the preview's form, so that nothing is stored before the load.
AMOUNTS = ("deductible", "out_of_pocket", "paid")


class UploadForm(CompanyForm):
    file = forms.FileField(
        allow_empty_file=True,
        help_text="A CSV or Excel table with the columns member, plan, date, deductible and out_of_pocket. "
        "It may also have group, paid, network, birth_date and first_name.",
    )


def opening_balances_view(request: HttpRequest) -> HttpResponse:
    require_to(request, "view", Claim)
    balances = OpeningBalance.objects.filter(company__in=company_ids(request)).order_by("-pk")
    page = Paginator(balances, ROWS_SHOWN).get_page(request.GET.get("page"))
    names = accumulators_links([each.member_id for each in page])
    rows = [{"balance": each, "name": names[each.member_id], "amounts": _amounts(each)} for each in page]
    template = "admin/claims/claim/opening_balances.html"
    return render_page(request, template, Claim, title="Opening balances", page=page, rows=rows)


def upload_view(request: HttpRequest) -> HttpResponse:
    require(request, "claims.change_claim")
    form, mistakes = UploadForm(request), list[str]()
    try:
        if "checked" in request.POST:
            form = UploadForm(request, bound=False)
            return _load(request)
        if form.is_valid():
            return _preview(request, form.company, form.cleaned_data["file"])
    except Refused as refusal:
        mistakes = str(refusal).split("\n")
    template = "admin/claims/claim/opening_upload.html"
    return render_page(request, template, Claim, title="Upload opening balances", form=form, mistakes=mistakes)


def _preview(request: HttpRequest, company: Company, file: Any) -> HttpResponse:
    table = opening.read_balances(company, file.name, file.read(MOST_BYTES + 1))
    if len(balances := list(table.balances.values())) > MOST_PREVIEWED:
        raise Refused(f"{table.file} has more than {MOST_PREVIEWED:,} balances, the limit. Upload it in parts.")
    changes = opening.changes_by(balances)
    wanted = [change for change in changes if change.outcome != opening.UNCHANGED]
    shown = sorted(wanted, key=lambda change: not change.earlier)[:ROWS_SHOWN]
    names = accumulators_links([change.balance.member_id for change in shown])
    checked = [company.pk, table.file, opening.latest_replaced(changes), balances]
    return render_page(
        request,
        "admin/claims/claim/opening_preview.html",
        Claim,
        title=f"Preview of {table.file}",
        counts=opening.counts_of(changes),
        size=len(wanted),
        totals=[amount(sum(getattr(change.balance, name) for change in wanted)) for name in AMOUNTS],
        notes=table.notes[:ROWS_SHOWN],
        more_notes=max(len(table.notes) - ROWS_SHOWN, 0),
        rows=[_row(change, names[change.balance.member_id]) for change in shown],
        checked=signing.dumps(checked, salt=_salt(request), compress=True),
    )


def _row(change: opening.Change, name: str) -> dict[str, object]:
    new = change.balance
    return {
        "balance": new,
        "name": name,
        "badge": badge("changed" if change.earlier else "added", change.outcome.capitalize()),
        "year": plan_year_in_words(new.year, new.year_start_month),
        "amounts": _amounts(new),
        "earlier": [{"balance": each, "amounts": _amounts(each)} for each in change.earlier],
    }


def _amounts(balance: Balance | OpeningBalance) -> list[str]:
    return [amount(getattr(balance, name)) for name in AMOUNTS]


def _salt(request: HttpRequest) -> str:
    return f"opening balances of user {request.user.pk}"


def _load(request: HttpRequest) -> HttpResponse:
    try:
        company_id, name, seen, rows = signing.loads(request.POST["checked"], salt=_salt(request), max_age=24 * 3600)
    except signing.BadSignature:
        raise Refused("The preview has expired. Upload the file again.") from None
    company = get_object_or_404(choices_for(request, Company), pk=company_id)
    loaded = opening.load_balances(
        company, name, list(map(Balance._make, rows)), request.user.get_username(), seen=seen
    )
    messages.success(request, f"Loaded {name}. {loaded.summary}")
    if loaded.warning:
        messages.warning(request, loaded.warning)
        return redirect("admin:claims_claim_reached")
    return redirect("admin:claims_claim_opening")
