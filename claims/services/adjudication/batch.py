"""An adjudication batch: it reads all that its claims need, decides them in order, and stores them together."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from operator import attrgetter

from django.db import connection
from django.utils import timezone
from msgspec.structs import replace

from claims.models import N837, AccumulatorEntry, Claim, Decision, DenialReason, PendReason
from claims.rules.adjudication import decisions as codes
from claims.rules.adjudication.accumulators import Entry
from claims.rules.adjudication.other_coverage import coordinated
from claims.rules.adjudication.pends import Pend, Pended
from claims.rules.adjudication.pricing import adjudicate, denied, note_plan_type
from claims.rules.adjudication.records import VOID, ClaimRecord, CurrentDecision
from claims.rules.adjudication.remarks import OF_AUTOMATIC_DENIALS, with_meanings
from claims.rules.adjudication.screening.correction_rules import screen_correction
from claims.rules.adjudication.screening.review import Review, Service
from claims.rules.adjudication.screening.screen import screen
from claims.services.adjudication import reading
from claims.services.adjudication.duplicates import PaidClaims
from claims.services.adjudication.other_members import OtherMembers
from claims.services.adjudication.reading import read_accumulators
from claims.services.reference.reading import read_reference, reference_guard
from claims.services.remittance.issuing import withdraw
from engine import bulk
from engine.runs import guards
from intake.services import covered

Status = Claim.Status
NEW, PAID, DENIED, PENDED = (status.value for status in (Status.NEW, Status.PAID, Status.DENIED, Status.PENDED))
REVERSED = Decision.Outcome.REVERSED.value
TEST, ENCOUNTER = N837.Unpayable.TEST.value, N837.Unpayable.ENCOUNTER.value
NEVER_PAID = {
    TEST: codes.NOT_PAYABLE,
    ENCOUNTER: codes.ENCOUNTER,
    N837.Unpayable.PREDETERMINATION.value: codes.PREDETERMINATION,
}
NEVER_REMITTED = (TEST, ENCOUNTER)
# The fields of a claim that adjudication changes: the first group always, and the second seldom.
OUTCOME = ("status", "sequence", "paid", "pend_reason", "pend_detail")
LINKS = ("member_id", "household", "original_id", "received", "awaits_approval")
DECISION_COLUMNS = (
    *("claim_id", "sequence", "outcome", "paid", "lines", "member_id"),
    *("group_id", "coverage", "note", "to_remit", "payee"),
)
_outcome, _links = attrgetter(*OUTCOME), attrgetter(*LINKS)


def claim_guard(company_id: int, number: int) -> str:
    return f"claim {number} of company {company_id}"


def family_guard(household: int) -> str:
    return f"family {household}"


def keep_pend_reasons(pends: Iterable[tuple[int, str]]) -> None:
    """Note why claims are pended, given each one's id and reason. A claim itself forgets that once it is decided."""
    PendReason.objects.bulk_create([PendReason(claim_id=pk, code=code) for pk, code in pends], ignore_conflicts=True)


class AdjudicationBatch:
    def __init__(
        self, company_id: int, to_decide: Sequence[ClaimRecord], guard: Callable[[Collection[str]], object]
    ) -> None:
        """Read what the claims need. `guard` gets the keys of original claims and of families before each is read."""
        self.company_id = company_id
        self.claims = {claim.number: claim for claim in to_decide}
        named = {claim.names_claim for claim in to_decide if claim.names_claim and claim.is_correction}
        named -= self.claims.keys()
        guard([claim_guard(company_id, number) for number in named])
        self.claims |= {claim.number: claim for claim in reading.numbered(company_id, named)}
        members = {claim.member_id for claim in self.claims.values()}
        members |= {claim.decision.member_id for claim in self.claims.values() if claim.decision}
        self.people = covered.people({member for member in members if member})
        self.other_members = OtherMembers(company_id, self.people.values())
        guard([claim_guard(company_id, number) for number in self.other_members.numbers - self.claims.keys()])
        households = {claim.household for claim in self.claims.values() if claim.household}
        households |= {person.household for person in self.people.values()}
        guard([family_guard(household) for household in households | self.other_members.households])
        self.other_members.read(self.claims)
        self.accumulators = read_accumulators(self.people, households)
        self.paid = PaidClaims(company_id, to_decide)
        self._reference_guard = reference_guard(company_id)
        self._reference_version = guards.version(self._reference_guard)
        self.reference = read_reference(company_id, [claim.bill for claim in to_decide])
        self._new_links = {claim: _links(claim) for claim in to_decide if claim.status == NEW}
        self.outcomes: list[str] = []  # Each claim's status as it was decided, before any later claim took it back.
        self.reversed = defaultdict[int, list[int]](list)  # The numbers of the reversed claims, by member.
        self._withdrawn: list[tuple[int, int]] = []  # Decisions, by claim and sequence.
        self._changed: set[ClaimRecord] = set()
        self._decisions: list[bulk.Row] = []
        self._entries: list[bulk.Row] = []
        self._denials: list[bulk.Row] = []
        self._covered_twice: list[tuple[int, ClaimRecord]] = []  # Decided or reversed, each with its member.

    def is_stale(self) -> bool:
        """Whether a member or the reference data has changed since the batch read it.

        The reference data's guard is only compared: taking it would make all the other running batches stale.
        """
        moved = guards.version(self._reference_guard) != self._reference_version
        return moved or covered.changed_since(self.people.values())

    def decide(self, claim: ClaimRecord, note: str = "", override_duplicates: bool = False) -> None:
        self._changed.add(claim)
        try:
            self._decide(claim, note, override_duplicates)
        except Pended as pended:
            claim.status, claim.pend_reason, claim.pend_detail = PENDED, pended.reason.value, pended.detail
        self.outcomes.append(claim.status)

    def decide_in_order(
        self,
        claims: Sequence[ClaimRecord],
        again: Collection[ClaimRecord],
        note: str,
        why_reversed: str = "To be adjudicated again, in order of receipt.",
    ) -> None:
        """Decide some of these claims `again`, each as if the claims after it had not come yet. The others stand."""
        overridden = {claim for claim in again if claim.decision and claim.decision.overrides_a_duplicate}
        for claim in claims:
            if claim not in again:
                self._set_aside(claim)
            elif claim.decision:
                self.reverse(claim, why_reversed)
        for claim in claims:
            if claim in again:
                self.decide(claim, note, claim in overridden)
            else:
                self._put_back(claim)
        for claim in claims:
            if claim.pend_reason == Pend.FIRST_COVERAGE:  # The first coverage's claim may have come after it.
                self.decide(claim, note, claim in overridden)

    def _set_aside(self, claim: ClaimRecord) -> None:
        assert claim.decision
        for entry in claim.decision.entries:
            self.accumulators.add(entry.undone())
        self.paid.forget(claim)

    def _put_back(self, claim: ClaimRecord) -> None:
        assert claim.decision
        for entry in claim.decision.entries:
            self.accumulators.add(entry)
        self.paid.remember(claim)

    def _decide(self, claim: ClaimRecord, note: str, override_duplicates: bool) -> None:
        """Every rule that can pend the claim is applied before an original is taken back."""
        named = self.claims.get(claim.names_claim or 0)
        corrects_an_encounter = claim.unpayable == ENCOUNTER and named and named.unpayable == ENCOUNTER
        if claim.unpayable in NEVER_REMITTED and not corrects_an_encounter:
            self.deny(claim, NEVER_PAID[claim.unpayable], note)
            return
        takes_back = claim.is_correction and claim.original_id is None
        original = screen_correction(claim, named, self.reference.payer) if takes_back else None
        is_void = claim.bill.frequency == VOID
        services = [] if is_void or claim.unpayable else self._screen(claim, original, override_duplicates)
        if original:
            self._take_back(original, claim)
        if is_void:
            claim.status, claim.pend_reason, claim.pend_detail = Status.VOIDED.value, "", ""
        elif claim.unpayable:
            self.deny(claim, NEVER_PAID[claim.unpayable], note)
        else:
            member = self.people[claim.member_id or 0]
            lines, entries = adjudicate(services, member, self.accumulators)
            self._conclude(claim, CurrentDecision(lines, member.id, member.coverage, entries), note)
            self.paid.add(claim)

    def _take_back(self, original: ClaimRecord, claim: ClaimRecord) -> None:
        status = Status.VOIDED if claim.bill.frequency == VOID else Status.REPLACED
        if original.decision:
            self.reverse(original, f"{status.label} by claim {claim.number}.")
        self._changed.add(original)
        original.status, original.pend_reason, original.pend_detail = status.value, "", ""
        claim.original_id = original.row_id
        if status == Status.REPLACED:
            claim.received = original.received

    def _screen(self, claim: ClaimRecord, original: ClaimRecord | None, override_duplicates: bool) -> list[Service]:
        if claim.member_id is None:
            reason = Pend.SEVERAL_MEMBERS if claim.pend_reason == Pend.SEVERAL_MEMBERS else Pend.NO_MEMBER
            raise Pended(reason, claim.pend_detail or "No single member has the claim's id, birth date and name.")
        member = self.people[claim.member_id]
        if not member.active:
            claim.member_id = claim.household = None
            raise Pended(Pend.NO_MEMBER, "The member was deactivated while the claim waited to be adjudicated.")
        claim.household = member.household
        own_numbers = [claim.number, claim.names_claim] if claim.names_claim and claim.is_correction else [claim.number]
        others = self.other_members.of(member.id)
        review = Review(
            bill=coordinated(claim.bill, member.id, others),
            received=claim.arrived.isoformat(),
            filed=(original or claim).received,
            member=member,
            reference=self.reference,
            ruling=claim.ruling,
            same_service=self.paid.same_service(claim, own_numbers),
            accumulators=self.accumulators,
            taken_back=original.decision.entries if original and original.decision else (),
            other_members=others,
            overlapping_stays=self.paid.overlapping_stays(claim, own_numbers),
            override_duplicates=override_duplicates,
        )
        return screen(review)

    def deny(self, claim: ClaimRecord, code: str, note: str, remarks: Sequence[str] = ()) -> None:
        coverage = self.people[claim.member_id].coverage if claim.member_id else []
        lines = [denied(line, code) for line in claim.bill.lines]
        if remarks := remarks or OF_AUTOMATIC_DENIALS.get(code, ()):
            for line in lines:
                line["remarks"] = with_meanings(remarks)
        self._conclude(claim, CurrentDecision(lines, claim.member_id, coverage, []), note)

    def _conclude(self, claim: ClaimRecord, decision: CurrentDecision, note: str) -> None:
        if decision.member_id:
            note_plan_type(decision.lines, claim.bill.lines, self.people[decision.member_id], self.reference)
        claim.decision, claim.pend_reason, claim.pend_detail = decision, "", ""
        claim.status, claim.paid = DENIED, 0
        for line in decision.lines:
            if "pricing" in line:
                claim.status = PAID
                claim.paid += line["paid"]
        claim.awaits_approval = claim.paid > 0 and claim.paid >= self.reference.review_amount
        self._record(claim, claim.status, claim.paid, decision, note)
        for code in codes.denial_codes(decision.lines):
            self._denials.append((claim.row_id, claim.sequence, code))

    def reverse(self, claim: ClaimRecord, note: str) -> None:
        """Take a decision back. If no approved payment run has it yet, neither it nor its reversal is ever remitted."""
        assert claim.decision
        self._withdrawn.append((claim.row_id, claim.sequence))
        if claim.decision.member_id:
            self.reversed[claim.decision.member_id].append(claim.number)
        undone = [entry.undone() for entry in claim.decision.entries]
        self._set_aside(claim)
        self.paid.remove(claim)
        self._record(claim, REVERSED, -claim.paid, replace(claim.decision, entries=undone), note)
        claim.decision, claim.paid, claim.awaits_approval = None, 0, False

    def _record(self, claim: ClaimRecord, outcome: str, paid: int, decision: CurrentDecision, note: str) -> None:
        self._changed.add(claim)
        claim.sequence += 1
        if decision.member_id in self.other_members.others:
            self._covered_twice.append((decision.member_id, claim))
        self._decisions.append(
            (
                claim.row_id,
                claim.sequence,
                outcome,
                paid,
                bulk.as_json(decision.lines),
                decision.member_id,
                decision.member_id and self.people[decision.member_id].group_id,
                bulk.as_json(decision.coverage),
                note,
                claim.unpayable not in NEVER_REMITTED,
                claim.payee,
            )
        )
        for entry in decision.entries:
            self._entries.append((claim.row_id, claim.sequence, *entry))

    def store(self, actor: str) -> None:
        now = str(connection.ops.adapt_datetimefield_value(timezone.now()))
        bulk.insert(Decision, [*DECISION_COLUMNS, "actor", "at"], [(*row, actor, now) for row in self._decisions])
        bulk.insert(AccumulatorEntry, ["claim_id", "sequence", *Entry._fields], self._entries)
        if self._denials:
            bulk.insert(DenialReason, ["claim_id", "sequence", "code"], self._denials)
        withdraw(self._withdrawn)
        changed = sorted(self._changed, key=attrgetter("row_id"))
        rows = [(*_outcome(claim), now if claim.status == PENDED else None, claim.row_id) for claim in changed]
        bulk.update(Claim, [*OUTCOME, "pended_at"], rows)
        keep_pend_reasons((claim.row_id, claim.pend_reason) for claim in changed if claim.status == PENDED)
        # Writing these columns rewrites their indexes, so a new claim whose links are as they were is left out.
        rows = [(*_links(each), each.row_id) for each in changed if _links(each) != self._new_links.get(each)]
        bulk.update(Claim, LINKS, rows)
        if numbers := [number for of_member in self.reversed.values() for number in of_member]:
            unlisted = Claim.objects.filter(company=self.company_id, number__in=numbers)
            unlisted.update(difference=None, coverage_changed_by=None)
        self.paid.store(f"Claims from {min(self.claims)}")
        if following := self.other_members.following(self._covered_twice):
            self._follow_up(following, actor)

    def _follow_up(self, numbers: Collection[int], actor: str) -> None:
        """Decide the claims that are paid after this batch's. A new one that need wait no longer is counted so."""
        later = decide_again(self.company_id, numbers, actor, "A decision of the patient's other coverage came first.")
        for member_id, taken_back in later.reversed.items():
            self.reversed[member_id] += taken_back
        waited = [claim.row_id for claim in self._new_links if claim.status == PENDED]
        decided = Claim.objects.filter(pk__in=waited).exclude(status=PENDED)
        PendReason.objects.filter(claim__in=decided).delete()
        for status in decided.values_list("status", flat=True):
            self.outcomes[self.outcomes.index(PENDED)] = status


def decide_again(company_id: int, numbers: Collection[int], actor: str, why: str) -> AdjudicationBatch:
    """Adjudicate claims again in order, and reverse those that were decided. The caller has a transaction open."""
    guards.take([claim_guard(company_id, number) for number in numbers])
    claims = reading.numbered(company_id, numbers)
    batch = AdjudicationBatch(company_id, claims, guards.take)
    batch.decide_in_order(claims, set(claims), why, why_reversed=why)
    batch.store(actor)
    return batch
