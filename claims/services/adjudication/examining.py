"""An examiner's actions on a claim.

Each takes the guards of a batch of adjudication, so a batch never overwrites one, and the guard of the claim's payee,
so the action comes wholly before a payment run's approval or wholly after it.
"""

from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from claims.models import Claim, Decision
from claims.rules.adjudication.decisions import DENIALS
from claims.rules.adjudication.pends import REASONS, Pend, no_ruling
from claims.rules.adjudication.records import ClaimRecord
from claims.rules.adjudication.remarks import REMARKS, demands_a_remark
from claims.services.adjudication import differences, reading
from claims.services.adjudication.batch import AdjudicationBatch, claim_guard, family_guard
from claims.services.adjudication.differences import Finding
from claims.services.adjudication.duplicates import ensure_namespace
from claims.services.adjudication.reopening import give_member, reopen
from claims.services.remittance.payment_runs import payee_guard
from engine.errors import Refused
from engine.runs import guards
from intake.models import Member

Status = Claim.Status
OPEN_TO_REVIEW = (Status.PENDED, Status.PAID, Status.DENIED)


@transaction.atomic
def adjudicate_again(
    claim: Claim,
    actor: str,
    *,
    seen: int,
    member: Member | None = None,
    override_duplicates: bool = False,
    note: str = "",
) -> None:
    record = _open(claim, seen, *OPEN_TO_REVIEW)
    if member:
        if member.group.company_id != claim.company_id:
            raise Refused("That member is another company's.")
        give_member(record, member.pk)
        _accept(record, Pend.OTHER_NAME, actor)  # Whoever picks a member has compared the names.
    if override_duplicates:
        _sign(record, actor)
        note = f"Duplicates were overridden. {note}"
    _decide(claim, record, actor, note.strip(), override_duplicates)


@transaction.atomic
def accept(claim: Claim, reason: str, note: str, actor: str, *, seen: int) -> None:
    """Let a claim pass the one reason for which it is pended. Every other rule still applies."""
    record = _open(claim, seen, Status.PENDED)
    if reason != record.pend_reason:
        raise Refused(f"{claim} is now pended for another reason. Look at it again.")
    if not REASONS[reason].accepting:
        raise Refused(f'"{REASONS[reason].label}" cannot be accepted. Put it right, or deny the claim.')
    _accept(record, reason, actor)
    _decide(claim, record, actor, _required(note))


@transaction.atomic
def price_by_hand(claim: Claim, prices: dict[int, int], note: str, actor: str, *, seen: int) -> None:
    """Set the prices of some lines, in cents by line number. The other lines go by their fees."""
    record = _open(claim, seen, *OPEN_TO_REVIEW)
    if not record.ruling["prices"]:  # A mistyped price can be corrected at any time.
        _refuse_if_remitted(claim)
        if not prices:
            raise Refused("Give a price for at least one line.")
    if not all(1 <= number <= len(record.bill.lines) and cents >= 0 for number, cents in prices.items()):
        raise Refused("A price must be for one of the claim's lines, and cannot be negative.")
    record.ruling["accepted"] = [reason for reason in record.ruling["accepted"] if reason != Pend.HIGH_AMOUNT]
    record.ruling["prices"] = {str(number): cents for number, cents in prices.items()}
    _sign(record, actor)
    _decide(claim, record, actor, _required(note))


@transaction.atomic
def deny(claim: Claim, code: str, reason: str, actor: str, *, seen: int, remarks: Sequence[str] = ()) -> None:
    if code not in DENIALS or not reason.strip() or not REMARKS.keys() >= set(remarks):
        raise Refused("A denial needs one of the listed codes, and a reason.")
    if demands_a_remark(code) and not remarks:
        raise Refused(f"A denial with {code} needs a remark code, which tells the provider what is wrong.")
    record = _open(claim, seen, *OPEN_TO_REVIEW)
    _refuse_if_remitted(claim)
    batch = AdjudicationBatch(claim.company_id, [record], guards.take)
    if record.decision:
        batch.reverse(record, "To be denied.")
    batch.deny(record, code, reason.strip(), remarks)
    _store(batch, [record], actor, denied=True)
    claim.refresh_from_db()


@transaction.atomic
def hold(claim: Claim, note: str, actor: str, *, seen: int) -> None:
    """Keep a claim out of every 835 until it is let go. Its status and its accumulators stay as they are."""
    if _open(claim, seen, Status.NEW, *OPEN_TO_REVIEW).held:
        raise Refused(f"{claim} is held already.")
    _refuse_if_remitted(claim)
    _update(claim, hold={"by": actor, "note": _required(note), "on": timezone.localdate().isoformat()})


@transaction.atomic
def let_go(claim: Claim, *, seen: int) -> None:
    if not _open(claim, seen, *Status).held:
        raise Refused(f"{claim} is not held.")
    _update(claim, hold=None)


@transaction.atomic
def approve(claim: Claim, actor: str, *, seen: int) -> None:
    """As the second person, let a high payment be remitted. The approval is of this one decision."""
    if not _open(claim, seen, Status.PAID).awaits_approval:
        raise Refused(f"{claim} does not wait for a second person.")
    claim.refresh_from_db()
    if actor in first_persons(claim):
        raise Refused(f"You accepted or priced {str(claim).lower()}, so someone else must approve its payment.")
    _update(claim, awaits_approval=False)


def first_persons(claim: Claim) -> list[str]:
    return first_persons_by_claim(Claim.objects.filter(pk=claim.pk))[claim.pk]


def first_persons_by_claim(claims: QuerySet[Claim]) -> dict[int, list[str]]:
    """Those who may not approve each claim's payment. A ruling that names nobody counts as the last decider's."""
    last = Decision.objects.filter(claim=OuterRef("pk"), sequence=OuterRef("sequence")).values("actor")
    rows = claims.annotate(decider=Subquery(last)).values_list("pk", "ruling", "decider")
    return {
        pk: (ruling or no_ruling()).get("examiners") or ([decider] if decider else []) for pk, ruling, decider in rows
    }


def is_remitted(claim: Claim) -> bool:
    """Whether the decision that stands has gone out in an 835, or is approved to."""
    standing = claim.decisions.filter(sequence=F("claim__sequence"), outcome=F("claim__status"))
    return standing.filter(Q(remittance__isnull=False) | Q(payment_approved=True)).exists()


@transaction.atomic
def dismiss(claim: Claim, *, seen: int) -> None:
    """Let a decision stand although it would now differ. The claim is listed anew only with another difference."""
    record = _open(claim, seen, *Status)
    if not Claim.objects.filter(differences.LISTED, pk=claim.pk).exists():
        raise Refused(f"{claim} has been dealt with by someone else meanwhile. Look at it again.")
    for each in what_would_differ(claim):
        if each.claim.row_id == claim.pk and each.difference:
            record.ruling["dismissed"] = each.difference
            record.ruling["dismissed_file"] = each.claim.coverage_changed_by
    _update(claim, ruling=record.ruling, difference=None, coverage_changed_by=None)
    what_would_differ(claim)  # The family's later claims can no longer count on this one's changing.


@transaction.atomic
def undismiss(claim: Claim, *, seen: int) -> None:
    """List a dismissed claim again, with its cause, if it would still differ."""
    ruling = _open(claim, seen, *Status).ruling
    if "dismissed" not in ruling:
        raise Refused(f"{claim} is not dismissed.")
    difference, file_id = ruling.pop("dismissed"), ruling.pop("dismissed_file", None)
    _update(claim, ruling=ruling, difference=difference, coverage_changed_by=file_id)
    what_would_differ(claim)


def what_would_differ(claim: Claim) -> list[Finding]:
    """Bring the marks of a claim's family up to date, and give its claims that would differ, in order."""
    return [each for each in differences.mark(claim.company_id, {claim.member_id or 0: ()}) if each.difference]


def digest(findings: Sequence[Finding]) -> str:
    """A short form of what an examiner confirms, to tell whether it still holds."""
    return " ".join(
        f"{claim.row_id}:{claim.sequence}:{found['status']}:{found['paid']}:{found['owed']}"
        for claim, found, _ in findings
        if found
    )


@transaction.atomic
def adjudicate_in_order(claim: Claim, note: str, actor: str, *, confirmed: str) -> list[Claim]:
    """Adjudicate again all the claims of a claim's family that would differ, and give them.

    They go together, since one alone could pass a limit. `confirmed` is the `digest` that the examiner was shown.
    """
    company_id, family, note = claim.company_id, {claim.member_id or 0: ()}, _required(note)
    before = differences.to_compare(company_id, family)
    _lock(claim, list(Claim.objects.filter(pk__in=[each.row_id for each in before])))
    guards.take({family_guard(each.family) for each in before})
    findings = differences.compare(company_id, differences.to_compare(company_id, family))
    if not confirmed or digest(findings) != confirmed:
        raise Refused(f"The family of {str(claim).lower()} has changed meanwhile. Look at it again.")
    # A claim whose decision stands keeps its share of the limits throughout.
    records = differences.records_of([each.claim for each in findings if not each.stands])
    differing = {each.claim.row_id for each in findings if each.difference}
    again = [record for record in records if record.row_id in differing]
    batch = reopen(company_id, records, guards.take)
    batch.decide_in_order(records, again, note)
    _store(batch, again, actor)
    return list(Claim.objects.filter(pk__in=differing).order_by("number"))


def _required(note: str) -> str:
    if not note.strip():
        raise Refused("Write a note that says why.")
    return note.strip()


def _refuse_if_remitted(claim: Claim) -> None:
    if is_remitted(claim):
        raise Refused(f"{claim} has been remitted already. It can only be reversed and adjudicated again.")


def _accept(record: ClaimRecord, reason: str, actor: str) -> None:
    record.ruling["accepted"] = sorted({*record.ruling["accepted"], reason})
    _sign(record, actor)


def _sign(record: ClaimRecord, actor: str) -> None:
    record.ruling["examiners"] = sorted({*record.ruling.get("examiners", []), actor})


def _decide(claim: Claim, record: ClaimRecord, actor: str, note: str, override_duplicates: bool = False) -> None:
    batch = reopen(claim.company_id, [record], guards.take)
    if record.decision:
        batch.reverse(record, "To be adjudicated again.")
    batch.decide(record, note, override_duplicates)
    _store(batch, [record], actor)
    claim.refresh_from_db()


def _store(batch: AdjudicationBatch, records: Sequence[ClaimRecord], actor: str, *, denied: bool = False) -> None:
    if batch.is_stale():
        raise Refused("The member or the reference data was changed at that very moment. Try again.")
    batch.store(actor)
    for record in records:
        record.ruling.pop("dismissed", None)
        record.ruling.pop("dismissed_file", None)
        record.ruling.pop("denied", None)
        if denied:
            record.ruling["denied"] = True
        Claim.objects.filter(pk=record.row_id).update(ruling=record.ruling)
    differences.mark_after_reversals(batch)


def _update(claim: Claim, **fields: object) -> None:
    Claim.objects.filter(pk=claim.pk).update(**fields)
    claim.refresh_from_db()


def _lock(beside: Claim, claims: Collection[Claim]) -> None:
    """Take the guards of some claims of one company, then of their payees. Their families' come after that."""
    ensure_namespace(beside.company_id)
    numbers = {number for claim in claims for number in (claim.number, claim.names_claim) if number}
    guards.take({claim_guard(beside.company_id, number) for number in numbers})
    guards.take({payee_guard(beside.company_id, claim.payee) for claim in claims})


def _open(claim: Claim, seen: int, *statuses: Claim.Status) -> ClaimRecord:
    """Lock and read a claim. Refuse unless its latest decision is `seen`, the one on the examiner's page."""
    _lock(claim, [claim])
    [record] = reading.numbered(claim.company_id, [claim.number])
    if record.sequence != seen:
        raise Refused(f"{claim} has been decided by someone else meanwhile. Look at it again.")
    if record.status not in statuses:
        raise Refused(f"{claim} is {record.status}, so that cannot be done to it.")
    return record
