"""What an examiner does to a claim. It takes the same guards as a batch, and so is never written over."""

from django.db import transaction

from claims.models import Claim
from claims.rules.decisions import LABELS
from claims.services.adjudicating import cases
from claims.services.adjudicating.cases import Case
from claims.services.adjudicating.docket import Docket, claim_guard
from claims.services.adjudicating.duplicates import ensure_namespace
from engine import guards
from engine.errors import Refused
from intake.models import Member


@transaction.atomic
def adjudicate_again(
    claim: Claim, actor: str, *, seen: int, member: Member | None = None, override_duplicates: bool = False
) -> None:
    case = _open(claim, seen, Claim.Status.PENDED, Claim.Status.PAID, Claim.Status.DENIED)
    if member:
        if member.group.company_id != claim.company_id:
            raise Refused("That member is another company's.")
        case.member_id = member.pk
    elif not Member.objects.filter(pk=case.member_id or 0, active=True).exists():
        said = (claim.pk, claim.insured, claim.birth_date, claim.first_name, claim.group_number)
        [(case.member_id, _, case.pend_reason)] = cases.find_members(claim.company_id, [said])
    docket = Docket(claim.company_id, [case], guards.take)  # It guards the family that the claim had, too.
    case.household = docket.people[case.member_id].household if case.member_id else None
    if case.standing:
        docket.reverse(case, "To be adjudicated again.")
    docket.decide(case, "Duplicates were overridden." if override_duplicates else "", override_duplicates)
    docket.store(actor)
    claim.refresh_from_db()


@transaction.atomic
def deny(claim: Claim, code: str, reason: str, actor: str, *, seen: int) -> None:
    if code not in LABELS or not reason.strip():
        raise Refused("A denial needs one of the adjustment codes, and a reason.")
    case = _open(claim, seen, Claim.Status.PENDED)
    docket = Docket(claim.company_id, [case], guards.take)
    docket.deny(case, code, reason.strip())
    docket.store(actor)
    claim.refresh_from_db()


def _open(claim: Claim, seen: int, *statuses: Claim.Status) -> Case:
    ensure_namespace(claim.company)
    guards.take({claim_guard(claim.company_id, number) for number in (claim.number, claim.names_claim) if number})
    [case] = cases.numbered(claim.company_id, [claim.number])
    if case.sequence != seen:
        raise Refused(f"{claim} has been decided by someone else meanwhile. Look at it again.")
    if case.status not in statuses:
        raise Refused(f"{claim} is {case.status}, so that cannot be done to it.")
    return case
