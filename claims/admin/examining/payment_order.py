"""The page on which an examiner records which of the patient's coverages pays first."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import pluralize

from claims.admin.examining.actions import form_number
from claims.admin.wording import coverage_in_words
from claims.models import Claim
from claims.services.adjudication import payment_orders
from engine.admin.access.refusals import require
from engine.admin.pages import link, render_page, url_of
from engine.errors import Refused
from formats.money import amount
from intake.models import Member
from intake.rules.schema import Meaning
from intake.services import covered
from intake.services.masking import mask_of


class OrderForm(forms.Form):
    first = forms.IntegerField()
    effective = forms.DateField(required=False)
    note = forms.CharField(max_length=500)


def other_member_ids(claim: Claim) -> list[int]:
    """The members of other families who are the claim's patient."""
    if claim.member_id is None:
        return []
    found = covered.other_members(claim.company_id, covered.people([claim.member_id]).values())
    return [other.id for other in found.get(claim.member_id, ())]


def payment_order_page(request: HttpRequest, claim: Claim) -> HttpResponse:
    own, others = claim.member_id or 0, other_member_ids(claim)
    if request.method == "POST":
        return _record(request, claim, own)
    waiting, paid = payment_orders.at_stake(claim.company_id, own) if others else payment_orders.AtStake([], [])
    return render_page(
        request,
        "admin/claims/claim/payment_order.html",
        claim,
        title="Order of payment",
        pairs=[
            {
                "other": other,
                "members": [_described(request, each) for each in (own, other)],
                "history": list(payment_orders.history(own, other)),
            }
            for other in others
        ],
        waiting=len(waiting),
        charged=amount(sum(line.charged for each in waiting for line in each.bill.lines)),
        paid_claims=len(paid),
        paid=amount(sum(each.paid for each in paid)),
    )


def _described(request: HttpRequest, member_id: int) -> dict[str, Any]:
    member = Member.objects.select_related("group").get(pk=member_id)
    mask = mask_of(member.group_id)
    subscriber = Member.objects.filter(family=member.family_id, is_subscriber=True).first()
    return {
        "pk": member.pk,
        "link": link(request, member),
        "name": mask.name(member.data),
        "relationship": mask.meant(Meaning.RELATIONSHIP, member.data),
        "subscriber": subscriber and link(request, subscriber, mask.name(subscriber.data) or str(subscriber)),
        "group": member.group,
        "coverage": coverage_in_words(covered.people([member_id])[member_id].coverage, mask),
    }


@transaction.atomic
def _record(request: HttpRequest, claim: Claim, own: int) -> HttpResponse:
    require(request, "claims.change_claim")
    other, seen = (form_number(request.POST.get(name, "")) for name in ("other", "seen"))
    form = OrderForm(request.POST)
    if not form.is_valid() or form.cleaned_data["first"] not in (own, other):
        raise Refused("Choose the member who pays first, and write a note. A date has a form such as 2026-07-01.")
    first, effective, note = (form.cleaned_data[name] for name in ("first", "effective", "note"))
    second, actor = other if first == own else own, request.user.get_username()
    claims = payment_orders.record(claim.company, first, second, note, actor, effective=effective, seen=seen)
    done = f"Recorded that member {first} pays before member {second} ({note})."
    for each in {claim, *claims}:
        admin.site.get_model_admin(Claim).log_change(request, each, done)
    counts = Counter(each.status for each in claims)
    if claims:
        outcomes = ", ".join(f"{count} {status}" for status, count in counts.items())
        done += f" Adjudicated {len(claims)} claim{pluralize(len(claims))} again: {outcomes}."
    messages.add_message(request, messages.WARNING if counts[Claim.Status.PENDED] else messages.SUCCESS, done)
    return HttpResponseRedirect(url_of(claim))
