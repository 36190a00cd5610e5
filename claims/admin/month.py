"""A month at a glance: the figures of a company or a group customer, each a link to its claims."""

from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize
from django.utils import timezone

from claims.admin.tracing.search import group_field
from claims.admin.wording import PAST_PEND_REASONS, signed
from claims.models import Claim
from claims.rules.adjudication.decisions import LABELS
from claims.rules.months import WAITS, median, share, twelve_months
from claims.services import months
from engine.admin.access.refusals import require
from engine.admin.access.scoping import choices_for, company_ids, only_company
from engine.admin.days import DayField
from engine.admin.pages import list_url, render_page
from engine.admin.plots import bar_plot
from engine.models import Company
from formats.money import amount

Address = Callable[..., str]  # Takes parameters of the list of claims, and gives the list's address.


class Row(NamedTuple):
    label: str
    figure: str
    claims: int
    url: str  # Of the list of exactly those claims.


class MonthForm(forms.Form):
    month = DayField(
        required=False,
        input_formats=["%Y-%m"],
        widget=forms.DateInput({"type": "month", "placeholder": "2026-09"}),
        error_messages={"invalid": "Give a month such as 2026-09."},
    )

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET.dict())
        if not only_company(request):
            companies = choices_for(request, Company)
            self.fields["company"] = forms.ModelChoiceField(companies, required=False, empty_label="All")
        self.fields["group"] = group_field(request)

    def clean(self) -> None:
        company, group = self.cleaned_data.get("company"), self.cleaned_data.get("group")
        if company and group and group.company_id != company.pk:
            self.add_error("group", f"{group} is not a group customer of {company}.")


def month_view(request: HttpRequest) -> HttpResponse:
    require(request, "claims.view_claim")
    form = MonthForm(request)
    figures = _figures(request, form) if form.is_valid() else {}
    return render_page(
        request, "admin/claims/claim/month.html", Claim, title="A month at a glance", form=form, **figures
    )


def _figures(request: HttpRequest, form: MonthForm) -> dict[str, Any]:
    company, group = form.cleaned_data.get("company"), form.cleaned_data["group"]
    companies = [group.company_id] if group else [company.pk] if company else company_ids(request)
    month = form.cleaned_data["month"] or months.latest_month(companies) or timezone.localdate().replace(day=1)
    form.data = {**form.data, "month": f"{month:%Y-%m}"}
    whose = {name: each.pk for name, each in [("company", company), ("group", group)] if each}
    address = partial(list_url, request, Claim, **whose)
    of_month = partial(address, month_received=f"{month:%Y-%m}", payable="yes")
    return {
        "month": month,
        "group": group,
        "whose": f"group customer {group}" if group else company or "all group customers",
        **_received(months.received_in(month, companies, group), of_month),
        **_paid(
            {each: months.paid_in(each, companies, group) for each in twelve_months(month, timezone.localdate())},
            address,
        ),
    }


def _row(label: str, claims: int, url: str) -> Row:
    return Row(label, f"{claims:,}", claims, url)


def _received(claims: QuerySet[Claim], address: Address) -> dict[str, Any]:
    counts = months.handling(claims)
    if not counts.received:
        return {}
    tiles = [_row(f"claim{pluralize(counts.received)} received", counts.received, address())]
    if counts.adjudicated:
        label = f"needed no person: {counts.no_person:,} of {counts.adjudicated:,} adjudicated"
        tiles += [
            Row(label, share(counts.no_person, counts.adjudicated), counts.no_person, address(no_person="yes")),
            _row("needed a person", counts.person, address(person="yes")),
            _row("still pended", counts.pended, address(status__exact=Claim.Status.PENDED)),
        ]
    pends, denials = months.pends(claims).items(), months.denials(claims).items()
    return {
        "tiles": tiles,
        "pends": [_row(PAST_PEND_REASONS.get(code, code), count, address(pend_reason=code)) for code, count in pends],
        "denials": [_row(f"{code} {LABELS.get(code, '')}", count, address(denial=code)) for code, count in denials],
        **_waits(months.days_to_payment(claims), address),
    }


def _waits(days: Mapping[int, int], address: Address) -> dict[str, Any]:
    rows = [
        _row(label, sum(count for day, count in days.items() if least <= day <= most), address(wait=code))
        for code, (label, least, most) in WAITS.items()
    ]
    title = "Claims by days from receipt to payment. The table below has the numbers."
    plot = bar_plot(title, [(row.label, row.claims) for row in rows], unit="Claims")
    return {"waits": rows, "waits_plot": plot, "median": median(days)}


def _paid(by_month: Mapping[date, months.Paid], address: Address) -> dict[str, Any]:
    rows = [
        {
            "row": _row(f"{month:%B %Y}", each.claims, address(month_paid=f"{month:%Y-%m}")),
            "on_claims": amount(each.on_claims),
            "owed": signed(each.owed),
            "paid": amount(each.paid),
        }
        for month, each in by_month.items()
        if any(each)
    ]
    bars = [(f"{month:%b %Y}", each.paid / 100) for month, each in by_month.items()]
    return {
        "paid": rows,
        "paid_plot": bar_plot("Paid by month. The table below has the amounts.", bars, unit="Dollars"),
        "period": f"{min(by_month):%B %Y} to {max(by_month):%B %Y}",
        "total": amount(sum(each.paid for each in by_month.values())),
    }
