"""An examiner records which of a person's two coverages pays first."""

from datetime import date
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet

from claims.models import Claim, PaymentOrder
from claims.rules.adjudication.other_coverage import services_of
from claims.rules.adjudication.records import ClaimRecord
from claims.services.adjudication.batch import claim_guard, decide_again, family_guard
from claims.services.adjudication.differences import mark_after_reversals
from claims.services.adjudication.duplicates import ensure_namespace
from claims.services.adjudication.other_members import WAITING, OtherMembers
from engine.errors import Refused
from engine.models import Company
from engine.runs import guards
from intake.services import covered


class AtStake(NamedTuple):
    """The claims that a new order of payment may change."""

    waiting: list[ClaimRecord]
    paid: list[ClaimRecord]  # Those with a service that both members have been billed for.


def history(one: int, other: int) -> QuerySet[PaymentOrder]:
    return PaymentOrder.objects.filter(Q(first=one, second=other) | Q(first=other, second=one)).order_by("-pk")


def at_stake(company_id: int, member_id: int) -> AtStake:
    person = OtherMembers(company_id, covered.people([member_id]).values())
    person.read({})
    paid = [
        claim
        for claim in person.claims.values()
        if claim.status == Claim.Status.PAID
        and any(
            services_of(claim.bill) & services_of(each.bill)
            for other in person.of(claim.member_id)
            for each in other.claims
        )
    ]
    return AtStake([claim for claim in person.claims.values() if claim.pend_reason in WAITING], paid)


@transaction.atomic
def record(
    company: Company, first: int, second: int, note: str, actor: str, *, effective: date | None = None, seen: int
) -> list[Claim]:
    """Record an order, and give the claims that it had adjudicated again. `seen` counts the pair's earlier orders."""
    if not note.strip():
        raise Refused("Write a note that says why.")
    person = OtherMembers(company.pk, covered.people([first]).values())
    if second not in [other.id for other in person.others.get(first, ())]:
        raise Refused("These two members are not the same person.")
    ensure_namespace(company.pk)
    guards.take([claim_guard(company.pk, number) for number in person.numbers])
    guards.take([family_guard(household) for household in person.households])
    if history(first, second).count() != seen:
        raise Refused("Someone else has recorded an order of payment meanwhile. Look at it again.")
    PaymentOrder.objects.create(
        company=company, first_id=first, second_id=second, effective=effective, note=note.strip(), actor=actor
    )
    person.read({})
    if numbers := [claim.number for claim in person.unsettled()]:
        mark_after_reversals(decide_again(company.pk, numbers, actor, "The order of payment was recorded."))
    claims = Claim.objects.filter(company=company, number__in=person.claims).order_by("number")
    return [each for each in claims if each.number in numbers or each.sequence != person.claims[each.number].sequence]
