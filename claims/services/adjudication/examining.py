"""What an examiner does to a claim. It takes the same guards as a batch, and so is never written over."""

from django.db import transaction

from claims.models import Claim
from claims.rules.adjudication.decisions import LABELS
from claims.rules.adjudication.pends import REASONS, Pend, no_ruling
from claims.services.adjudication import records
from claims.services.adjudication.batch import Docket, claim_guard
from claims.services.adjudication.duplicates import ensure_namespace
from claims.services.adjudication.records import Case
from engine.errors import Refused
from engine.runs import guards
from intake.models import Member

OPEN_TO_REVIEW = (Claim.Status.PENDED, Claim.Status.PAID, Claim.Status.DENIED)


@transaction.atomic
def adjudicate_again(
    claim: Claim, actor: str, *, seen: int, member: Member | None = None, override_duplicates: bool = False
) -> None:
    case = _open(claim, seen, *OPEN_TO_REVIEW)
    if member:
        if member.group.company_id != claim.company_id:
            raise Refused("That member is another company's.")
        _give_member(case, member.pk)
        _accept(case, Pend.OTHER_NAME)  # Whoever picks a member has compared the names.
    _decide(claim, case, actor, "Duplicates were overridden." if override_duplicates else "", override_duplicates)


@transaction.atomic
def accept(claim: Claim, reason: str, note: str, actor: str, *, seen: int) -> None:
    """Let a claim pass the one reason for which it is pended. Every other rule still applies."""
    case = _open(claim, seen, Claim.Status.PENDED)
    if reason != case.pend_reason:
        raise Refused(f"{claim} is now pended for another reason. Look at it again.")
    if not REASONS[reason].accepting:
        raise Refused(f'"{REASONS[reason].label}" cannot be accepted. Put it right, or deny the claim.')
    _accept(case, reason)
    _decide(claim, case, actor, _required(note))


@transaction.atomic
def price_by_hand(claim: Claim, prices: dict[int, int], note: str, actor: str, *, seen: int) -> None:
    """Set the prices of some lines, in cents by line number. The other lines go by their fees."""
    case = _open(claim, seen, Claim.Status.PENDED, Claim.Status.PAID)
    if not all(1 <= number <= len(case.bill["lines"]) and cents >= 0 for number, cents in prices.items()):
        raise Refused("A price must be for one of the claim's lines, and cannot be negative.")
    case.ruling = {
        "accepted": [reason for reason in case.ruling["accepted"] if reason != Pend.HIGH_AMOUNT],
        "prices": {str(number): cents for number, cents in prices.items()},
    }
    _decide(claim, case, actor, _required(note))


def _required(note: str) -> str:
    if not note.strip():
        raise Refused("Write a note that says why.")
    return note.strip()


def _accept(case: Case, reason: str) -> None:
    case.ruling["accepted"] = sorted({*case.ruling["accepted"], reason})


def _give_member(case: Case, member_id: int | None) -> None:
    if member_id != case.member_id:
        case.member_id, case.ruling = member_id, no_ruling()


def _decide(claim: Claim, case: Case, actor: str, note: str, override_duplicates: bool = False) -> None:
    if not Member.objects.filter(pk=case.member_id or 0, active=True).exists():
        said = (claim.pk, claim.insured, claim.birth_date, claim.first_name, claim.group_number)
        [match] = records.find_members(claim.company_id, [said])
        _give_member(case, match.member_id)
        case.pend_reason = match.pend_reason
    docket = Docket(claim.company_id, [case], guards.take)  # It guards the family that the claim had, too.
    case.household = docket.people[case.member_id].household if case.member_id else None
    if case.standing:
        docket.reverse(case, "To be adjudicated again.")
    docket.decide(case, note, override_duplicates)
    if docket.is_stale():
        raise Refused("The member or the reference data was changed at that very moment. Try again.")
    docket.store(actor)
    Claim.objects.filter(pk=claim.pk).update(ruling=case.ruling)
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
    [case] = records.numbered(claim.company_id, [claim.number])
    if case.sequence != seen:
        raise Refused(f"{claim} has been decided by someone else meanwhile. Look at it again.")
    if case.status not in statuses:
        raise Refused(f"{claim} is {case.status}, so that cannot be done to it.")
    return case
