"""The hit rate: what crews found, by tamper type and by score. Each count is a link to its findings."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from engine.admin.access.refusals import require_to
from engine.admin.access.scoping import choices_for, company_ids, only_company
from engine.admin.pages import list_url, render_page
from engine.admin.plots import bar_plot
from engine.models import Company
from formats.money import amount
from revenue.models import Finding
from revenue.rules.cases import SCORE_BANDS
from revenue.rules.vocabulary import TamperType
from revenue.services.cases import results

Row = dict[str, Any]


def hit_rate_view(request: HttpRequest) -> HttpResponse:
    require_to(request, "view", Finding)
    form = forms.Form(request.GET)
    if not only_company(request):
        form.fields["company"] = forms.ModelChoiceField(
            choices_for(request, Company), required=False, empty_label="All"
        )
    figures = _figures(request, form.cleaned_data.get("company")) if form.is_valid() else {}
    return render_page(request, "admin/revenue/finding/hit_rate.html", Finding, title="Hit rate", form=form, **figures)


def _figures(request: HttpRequest, company: Company | None) -> dict[str, Any]:
    found = results.of([company.pk] if company else company_ids(request))
    address = partial(list_url, request, Finding, **({"company__id__exact": company.pk} if company else {}))
    by_type = [
        _row(TamperType(kind).label, tally, partial(address, dispatch_type=kind))
        for kind, tally in found.by_type.items()
        if tally.closed
    ]
    by_score = [
        _row(label, found.by_score[label], partial(address, dispatch_score__gte=least, dispatch_score__lt=below))
        for label, (least, below) in SCORE_BANDS.items()
        if found.by_score[label].closed
    ]
    return {
        "total": _row("In all", found.total, address),
        "outcomes": Finding.Outcome.labels,
        "sections": [_section("Tamper type", by_type), _section("Score", by_score)],
    }


def _row(label: str, tally: results.Tally, address: Callable[..., str]) -> Row:
    return {
        "label": label,
        "tally": tally,
        "rate": 100 * tally.hits / (tally.closed or 1),
        "closed_url": address(found="any"),
        "hits_url": address(found="hit"),
        "outcomes": [(tally.outcomes[each], address(found=each)) for each in Finding.Outcome.values],
        "lost": amount(tally.lost_cents),
        "recovered": amount(tally.recovered_cents),
    }


def _section(by: str, rows: list[Row]) -> dict[str, Any]:
    rates = [(row["label"], row["rate"]) for row in rows]
    money = [(row["label"], row["tally"].recovered_cents / 100) for row in rows]
    rest = f"by {by.lower()}. The table has the numbers."
    plots = [
        bar_plot(f"Hit rate {rest}", rates, unit="Hit rate, %"),
        bar_plot(f"Money recovered {rest}", money, unit="Money recovered"),
    ]
    return {"by": by, "rows": rows, "plots": plots}
