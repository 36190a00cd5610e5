"""The list of pended claims, and what the examiners' other lists share with it."""

from collections import Counter
from typing import Any
from urllib.parse import urlencode

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import Count, Min, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import pluralize
from django.utils import timezone

from claims.admin.examining import actions
from claims.admin.examining.claim_page import reference_links
from claims.admin.examining.claim_summary import service_dates
from claims.admin.examining.other_coverage import others_in_words
from claims.admin.row_contents import masked_bills, name_of
from claims.admin.wording import PEND_REASONS, claim_badge, difference_in_words
from claims.models import Claim
from engine.admin.access.refusals import require_to
from engine.admin.confirming import Question, ask_first
from engine.admin.pages import link, render_page
from engine.errors import Refused
from formats.money import amount

ROWS_PER_PAGE = 50
MOST_AT_ONCE = 200


def pended_view(request: HttpRequest) -> HttpResponse:
    pended = visible(request).filter(status=Claim.Status.PENDED)
    reason = request.GET.get("reason", "")
    reason = reason if reason in PEND_REASONS else ""
    claims = pended.filter(pend_reason=reason) if reason else pended
    if request.method == "POST":
        return _act(request, claims, actions.again, {"reason": reason} if reason else {})
    return render_list(
        request,
        "pended",
        claims,
        title="Pended claims",
        reasons=_reasons(pended),
        reason=reason,
        fixes=reference_links(request, reason),
        offers_all=bool(reason),
    )


def visible(request: HttpRequest) -> QuerySet[Claim]:
    claim_admin = admin.site.get_model_admin(Claim)
    require_to(request, "change" if request.method == "POST" else "view", Claim)
    return claim_admin.get_queryset(request)


def _reasons(pended: QuerySet[Claim]) -> list[dict[str, Any]]:
    found = pended.values("pend_reason").annotate(count=Count("pk"), oldest=Min("received")).order_by("oldest")
    return [{**row, "label": PEND_REASONS[row["pend_reason"]]} for row in found]


def render_list(request: HttpRequest, name: str, claims: QuerySet[Claim], **context: Any) -> HttpResponse:
    oldest_first = claims.select_related("company", "coverage_changed_by").order_by("received", "number", "pk")
    page, today = Paginator(oldest_first, ROWS_PER_PAGE).get_page(request.GET.get("page")), timezone.localdate()
    bills = masked_bills([claim.pk for claim in page])
    others = others_in_words(request, page)
    rows = [
        {
            "claim": claim,
            "link": link(request, claim),
            "patient": name_of(bills[claim.pk].patient),
            "provider": name_of(bills[claim.pk].provider),
            "npi": bills[claim.pk].provider.id,
            "dates": service_dates(bills[claim.pk]),
            "status": claim_badge(claim),
            "reason": PEND_REASONS.get(claim.pend_reason),
            "others": others.get(claim.pk, ""),
            "age": (today - claim.received).days,
            "charged": amount(claim.charged),
            "paid": amount(claim.paid),
            "difference": claim.difference and difference_in_words(claim.difference),
            "file": claim.coverage_changed_by and link(request, claim.coverage_changed_by),
        }
        for claim in page
    ]
    context |= {"page": page, "rows": rows, "most": MOST_AT_ONCE, "after": request.GET.get("after", "")}
    return render_page(request, f"admin/claims/claim/{name}.html", Claim, **context)


def _act(request: HttpRequest, claims: QuerySet[Claim], act: actions.Act, query: dict[str, str]) -> HttpResponse:
    try:
        if "all" in request.POST:
            found = _next_of(claims, request.POST["all"])
            chosen = [(claim, claim.sequence) for claim in found[:MOST_AT_ONCE]]
            if found[MOST_AT_ONCE:]:  # Claims that stay listed must not block the rest.
                query = query | {"after": str(chosen[-1][0].pk)}
        else:
            chosen = ticked(request)
        if len(chosen) > 1 and (asking := ask_first(request, Claim, _before_adjudicating(chosen))):
            return asking
        perform_each(request, act, chosen)
    except Refused as refusal:
        messages.error(request, str(refusal))
    return HttpResponseRedirect(f"{request.path}?{urlencode(query)}")


def _before_adjudicating(chosen: list[tuple[Claim, int]]) -> Question:
    sizes: dict[str, int | str] = {"Claims": len(chosen), "Charged": amount(sum(claim.charged for claim, _ in chosen))}
    effect = "Each is decided by today's coverage and reference data. What is payable goes into the next payment run."
    state = [(claim.pk, claim.sequence) for claim, _ in chosen]
    return Question("Adjudicate these claims again?", effect, sizes, "Adjudicate again", state=state)


def _next_of(claims: QuerySet[Claim], after: str) -> list[Claim]:
    if after and (last := Claim.objects.filter(pk=actions.form_number(after)).first()):
        claims = claims.filter(Q(number__gt=last.number) | Q(number=last.number, pk__gt=last.pk))
    return list(claims.order_by("number", "pk")[: MOST_AT_ONCE + 1])


def ticked(request: HttpRequest) -> list[tuple[Claim, int]]:
    """The ticked claims, each with the number of the decision that the page showed."""
    ticks = [tick.partition(":") for tick in request.POST.getlist("claim")]
    if not 0 < len(ticks) <= MOST_AT_ONCE:
        raise Refused(f"Select from 1 to {MOST_AT_ONCE} claims first.")
    seen = {actions.form_number(pk): actions.form_number(sequence) for pk, _, sequence in ticks}
    return [(claim, seen[claim.pk]) for claim in visible(request).filter(pk__in=seen).order_by("number", "pk")]


def perform_each(request: HttpRequest, act: actions.Act, chosen: list[tuple[Claim, int]]) -> None:
    """Act on each claim in a transaction of its own, so that one refusal leaves the others done."""
    counts, refusals = Counter[str](), []
    for claim, seen in chosen:
        try:
            actions.perform(act, request, claim, seen)
            counts[claim.status] += 1
        except Refused as refusal:
            refusals.append(str(refusal))
    if total := counts.total():
        some, outcomes = f"{total} claim{pluralize(total)}", ", ".join(f"{n} {name}" for name, n in counts.items())
        done = (
            f"Let the decision stand on {some}." if act is actions.dismiss else f"Adjudicated {some} again: {outcomes}."
        )
        messages.add_message(request, messages.WARNING if counts[Claim.Status.PENDED] else messages.SUCCESS, done)
    if refusals:
        others = len(refusals) - 1
        messages.error(request, refusals[0] + (f" (And {others} more were left alone.)" if others else ""))
    if not chosen:
        messages.info(request, "No claim was left to work on.")
