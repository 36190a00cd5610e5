"""The page that adds a pended claim's provider, and deciding the claims that waited for a provider."""

import re
from collections import Counter
from typing import Any

import msgspec
from django.contrib import messages
from django.db.models import Count, Max, QuerySet, Sum
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import pluralize

from claims.admin.examining import actions
from claims.admin.providers.forms import ClaimsProviderForm
from claims.admin.providers.wording import facts_of, masked
from claims.admin.row_contents import name_of
from claims.models import Claim, Provider
from claims.rules.reference.providers import ADDRESS, Row, as_row
from claims.rules.x12.guides.segments import is_npi
from claims.rules.x12.values import Party
from claims.services.reference.providers import waiting_for
from engine.admin.access.refusals import require
from engine.admin.pages import link, render_page, url_of
from engine.errors import Refused
from formats.money import amount

MOST_AT_ONCE = 200


def provider_page(request: HttpRequest, claim: Claim) -> HttpResponse:
    require(request, "claims.change_claim", "claims.add_provider")
    billed = _as_billed(msgspec.convert(claim.row.fields["provider"], Party))
    waiting = waiting_for(claim.company_id, billed["npi"], billed["tax_id"])
    of_npi = Provider.objects.filter(company=claim.company_id, npi=billed["npi"])
    listed = sorted((as_row(row) for row in of_npi.values()), key=lambda row: row["effective"])
    same = [row for row in listed if row["tax_id"] == billed["tax_id"]]
    if request.method != "POST" and same and not same[0]["effective"]:
        raise Refused("The provider is listed by now. Adjudicate the claim again, or remit it.")
    # What is listed already is trusted over what the claim says.
    form = ClaimsProviderForm(
        request, claim.company, (same[0] if same else billed) | {"effective": "", "in_network": ""}
    )
    del form.fields["tax_id"]
    last = actions.form_number(request.POST.get("last", "")) if form.is_bound else 0
    if provider := form.save():
        messages.success(request, f"Added {provider}.")
        decide(request, waiting, last)
        return HttpResponseRedirect(url_of(claim))
    return render_page(
        request,
        "admin/claims/provider/from_claim.html",
        claim,
        title="Add the provider",
        form=form,
        facts={
            "NPI": billed["npi"] or "None",
            "Tax id": masked(billed["tax_id"]),
            "Billed in": link(request, claim.row),
        },
        listed=[facts_of(row) for row in (listed if billed["npi"] else same)],
        is_another_tax_id=bool(billed["npi"] and listed and not same),
        waiting=size_of(waiting),
    )


def _as_billed(party: Party) -> Row:
    if party.id and not is_npi(party.id):
        raise Refused("This NPI fails its check digit, so it cannot be added. Deny the claim, to have it billed again.")
    tax_id = party.tax_id.replace("-", "")
    if not re.fullmatch("[0-9]{9}", tax_id):
        raise Refused("This tax id is not nine digits. Deny the claim, to have it billed again.")
    return {
        "npi": party.id,
        "tax_id": tax_id,
        "name": name_of(party),
        **{part: getattr(party, part) for part in ADDRESS},
    }


def size_of(waiting: QuerySet[Claim]) -> dict[str, Any]:
    """What a button that decides these claims says of them: how many it takes, their charges and the last one."""
    first = waiting[:MOST_AT_ONCE].aggregate(count=Count("pk"), total=Sum("charged", default=0), last=Max("number"))
    return {**first, "charged": amount(first["total"]), "more": waiting.count() - first["count"]}


def decide(request: HttpRequest, waiting: QuerySet[Claim], last: int) -> None:
    """Adjudicate the waiting claims up to the number `last`, the last that the page counted. Each commits alone."""
    counts, paid = Counter[str](), 0
    for claim in list(waiting.filter(number__lte=last)[:MOST_AT_ONCE]):
        try:
            actions.perform(actions.again, request, claim, claim.sequence)
        except Refused as refusal:
            messages.error(request, f"{refusal} The later claims were left, to keep their order.")
            break
        counts[claim.status] += 1
        paid += claim.paid
    if total := counts.total():
        outcomes = ", ".join(f"{count} {status}" for status, count in counts.items())
        level = messages.WARNING if counts[Claim.Status.PENDED] else messages.SUCCESS
        done = f"Adjudicated {total} claim{pluralize(total)}: {outcomes}. The plan pays {amount(paid)}."
        messages.add_message(request, level, done)
    if left := waiting.count():
        messages.warning(request, f"Claims that still wait for this provider: {left:,}. Decide them from its page.")
