"""The lists of decided claims that would now differ, and the page that confirms adjudicating them again in order."""

from collections.abc import Sequence

from django.contrib import messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import pluralize

from claims.admin.examining import actions, work_lists
from claims.admin.wording import difference_in_words, signed
from claims.models import Claim
from claims.services.adjudication import examining
from claims.services.adjudication.differences import Finding
from engine.admin.pages import link, render_page
from engine.errors import Refused
from formats.money import amount


def differing_view(request: HttpRequest) -> HttpResponse:
    claims = work_lists.visible(request).filter(difference__isnull=False)
    return _view(request, claims, "Claims that would differ", "Other claims, balances or coverage have changed")


def retroactive_changes_view(request: HttpRequest) -> HttpResponse:
    claims = work_lists.visible(request).filter(coverage_changed_by__isnull=False)
    return _view(request, claims, "Coverage changes", "An enrollment file has changed their coverage")


def _view(request: HttpRequest, claims: QuerySet[Claim], title: str, cause: str) -> HttpResponse:
    if request.method != "POST" and "dismissed" in request.GET:
        dismissed = work_lists.visible(request).filter(ruling__has_key="dismissed")
        return work_lists.render_list(
            request, "dismissed", dismissed, title="Decisions that were let stand", one_by_one=True
        )
    if request.method != "POST":
        return work_lists.render_list(request, "differing", claims, title=title, cause=cause, offers_all=True)
    try:
        if "confirmed" in request.POST:
            _adjudicate(request)
        elif "dismiss" in request.POST:
            work_lists.perform_each(request, actions.dismiss, work_lists.ticked(request))
        elif "all" in request.POST:
            return _confirmation(request, list(claims.order_by("number", "pk")[: work_lists.MOST_AT_ONCE]))
        else:
            return _confirmation(request, [claim for claim, _ in work_lists.ticked(request)])
    except Refused as refusal:
        messages.error(request, str(refusal))
    return HttpResponseRedirect(request.path)


def _confirmation(request: HttpRequest, chosen: Sequence[Claim]) -> HttpResponse:
    """Show what the chosen claims' families would come to, worked out at this moment."""
    findings: dict[int, Finding] = {}
    confirmed = []
    for claim in chosen:
        if claim.pk in findings:
            continue
        family = examining.what_would_differ(claim)
        if family and family[0].claim.row_id not in findings:
            findings |= {each.claim.row_id: each for each in family}
            confirmed.append(f"{claim.pk} {examining.digest(family)}")
    if not findings:
        raise Refused("None of those claims would differ any more.")
    claims = Claim.objects.in_bulk(findings)
    found = [(claims[pk], each.difference) for pk, each in findings.items() if each.difference]
    rows = [
        {
            "link": link(request, claim),
            "paid": amount(claim.paid),
            "would_pay": amount(claim.paid + difference["paid"]),
            **difference_in_words(difference),
        }
        for claim, difference in found
    ]
    more = sum(max(difference["paid"], 0) for _, difference in found)
    less = sum(max(-difference["paid"], 0) for _, difference in found)
    return render_page(
        request,
        "admin/claims/claim/in_order.html",
        Claim,
        title="Adjudicate again, in order",
        rows=rows,
        confirmed=confirmed,
        more=amount(more) if more else "",
        less=amount(less) if less else "",
        net=signed(more - less),
    )


def _adjudicate(request: HttpRequest) -> None:
    """Each family has a transaction of its own, so that one refusal leaves the others done."""
    note, count = actions.note_of(request, "Adjudicating again"), 0
    for family in request.POST.getlist("confirmed")[: work_lists.MOST_AT_ONCE]:
        pk, _, digest = family.partition(" ")
        if claim := work_lists.visible(request).filter(pk=actions.form_number(pk)).first():
            try:
                count += _adjudicate_family(request, claim, digest, note)
            except Refused as refusal:
                messages.error(request, str(refusal))
    if count:
        messages.success(request, f"Adjudicated {count} claim{pluralize(count)} again, in order of receipt.")


@transaction.atomic
def _adjudicate_family(request: HttpRequest, claim: Claim, digest: str, note: str) -> int:
    done = examining.adjudicate_in_order(claim, note, request.user.get_username(), confirmed=digest)
    for each in done:
        actions.log(request, each, f"Adjudicated again, in order of receipt ({note}). {actions.outcome(each)}")
    return len(done)
