"""When staff merge two members, the duplicate's claims, accumulators and duplicate keys go to the one who is kept."""

from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django.template.defaultfilters import pluralize
from msgspec.structs import replace

from claims.models import AccumulatorEntry, Claim, Decision, OpeningBalance
from claims.rules.adjudication.records import ClaimRecord
from claims.services.accumulators import opening
from claims.services.adjudication import reading
from claims.services.adjudication.batch import claim_guard, family_guard
from claims.services.adjudication.differences import mark_families
from claims.services.adjudication.duplicates import PaidClaims
from engine.runs import guards
from intake.services.covered import Covered
from intake.signals import members_merged, members_merging, merge_previewed


def _paid(member: Covered) -> list[ClaimRecord]:
    return reading.read_claims("member_id = %s AND status = 'paid'", member.id)


@receiver(merge_previewed)
def describe(company_id: int, kept: Covered, duplicate: Covered, **_: Any) -> list[str]:
    lines = []
    if count := Claim.objects.filter(member=duplicate.id).count():
        lines.append(
            f"{count:,} claim{pluralize(count)} will move, with deductibles and out-of-pocket amounts. "
            "None is repriced, but those that would now differ are listed for an examiner."
        )
    if count := OpeningBalance.objects.filter(member=duplicate.id, replaced=False).count():
        lines.append(
            f"{count:,} opening balance{pluralize(count)} will move. Where both members have one for a plan and plan "
            "year, the one that was loaded later stands."
        )
    if moved := [replace(claim, member_id=kept.id) for claim in _paid(duplicate)]:
        paid = PaidClaims(company_id, moved)
        twice = {
            (claim.number, other.claim)
            for claim in moved
            for others in paid.same_service(claim, [claim.number])
            for other in others
        }
        lines += [
            f"Claims {one} and {other} paid for the same service. Have one looked at." for one, other in sorted(twice)
        ]
    return lines


@receiver(members_merging)
def follow(company_id: int, kept: Covered, duplicate: Covered, **_: Any) -> None:
    # A subscriber's household goes along whole. A dependent takes only their own share of it.
    sharing = Q(household=duplicate.household)
    if duplicate.household != duplicate.id:
        sharing &= Q(member=duplicate.id)
    claims = list(Claim.objects.filter(member=duplicate.id).values_list("number", "household"))
    guards.take([claim_guard(company_id, number) for number, _household in claims])
    households = {kept.household, duplicate.household, *(household for _, household in claims if household)}
    households |= set(
        OpeningBalance.objects.filter(member__in=[kept.id, duplicate.id]).values_list("household", flat=True)
    )
    guards.take([family_guard(household) for household in households])
    if moved := _paid(duplicate):
        paid = PaidClaims(company_id, [])
        for claim in moved:
            paid.move(claim, kept.id)
        paid.store(f"Claims of member {duplicate.id}, merged")
    Claim.objects.filter(sharing, company=company_id).update(household=kept.household)
    AccumulatorEntry.objects.filter(sharing).update(household=kept.household)
    AccumulatorEntry.objects.filter(member=duplicate.id).update(member=kept.id)
    OpeningBalance.objects.filter(sharing).update(household=kept.household)
    opening.keep_latest(kept.id, duplicate.id)
    Decision.objects.filter(claim__member=duplicate.id, member=duplicate.id).update(member=kept.id)
    Claim.objects.filter(member=duplicate.id).update(member=kept.id)


@receiver(members_merged)
def list_differences(company_id: int, kept: Covered, duplicate: Covered, **_: Any) -> None:
    """The two may each have paid a deductible, or been paid for one service. A family that is left has more to pay."""
    mark_families(company_id, {kept.id, duplicate.household} - {duplicate.id})
