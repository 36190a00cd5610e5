"""Deciding claims: everything is read first, decided in memory and in order, and stored in one transaction."""

from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from claims.models import N837, BalanceEntry, Claim, Decision
from claims.rules.adjudication import decisions as codes
from claims.rules.adjudication.accumulators import Entry
from claims.rules.adjudication.comparing import same_patient, same_provider
from claims.rules.adjudication.pends import Pend, Pended
from claims.rules.adjudication.pricing import adjudicate, denied
from claims.rules.adjudication.screening import REPLACEMENT, VOID, Review, Service, other_payer, screen
from claims.services.adjudication import records
from claims.services.adjudication.accumulators import read_balances
from claims.services.adjudication.duplicates import PaidClaims
from claims.services.adjudication.records import Case, Standing
from engine import bulk
from engine.runs import guards
from intake.services import covered

Status = Claim.Status
PAID, DENIED, PENDED, REVERSED = Status.PAID.value, Status.DENIED.value, Status.PENDED.value, "reversed"
TEST, ENCOUNTER = N837.Unpayable.TEST.value, N837.Unpayable.ENCOUNTER.value
NEVER_PAID = {
    TEST: codes.NOT_PAYABLE,
    ENCOUNTER: codes.ENCOUNTER,
    N837.Unpayable.PREDETERMINATION.value: codes.PREDETERMINATION,
}
NEVER_REMITTED = (TEST, ENCOUNTER)
NO_MEMBER = {
    Pend.NO_MEMBER: "No member has this family number or id, birth date and name.",
    Pend.SEVERAL_MEMBERS: "Several members have this family number or id, birth date and name.",
}
# The fields of a case that adjudication changes.
CHANGING = (
    "status",
    "received",
    "member_id",
    "household",
    "original_id",
    "sequence",
    "paid",
    "pend_reason",
    "pend_detail",
)


class DecisionRow(NamedTuple):
    claim_id: int
    sequence: int
    outcome: str
    paid: int
    lines: str
    member_id: int | None
    coverage: str
    note: str
    to_remit: bool
    payee: str


def claim_guard(company_id: int, number: int) -> str:
    return f"claim {number} of company {company_id}"


def named_claims(some: Sequence[Case]) -> set[int]:
    return {case.names_claim for case in some if case.names_claim and _is_correction(case)}


def _is_correction(case: Case) -> bool:
    return case.bill["frequency"] in (VOID, REPLACEMENT)


class Docket:
    def __init__(self, company_id: int, todo: Sequence[Case], guard: Callable[[Collection[str]], object]) -> None:
        """`guard` is given keys before what they stand for is read: first claims', then families'."""
        self.cases = {case.number: case for case in todo}
        named = named_claims(todo) - self.cases.keys()
        guard([claim_guard(company_id, number) for number in named])
        self.cases |= {case.number: case for case in records.numbered(company_id, named)}
        self.people = covered.people({case.member_id for case in self.cases.values() if case.member_id})
        self.other_members = covered.other_members(company_id, self.people.values())
        households = {case.household for case in self.cases.values() if case.household}
        households |= {person.household for person in self.people.values()}
        guard([f"family {household}" for household in households])
        self.balances = read_balances(self.people, households)
        self.paid = PaidClaims(company_id, todo)
        self._reference_guard = records.reference_guard(company_id)
        self._reference_version = guards.version(self._reference_guard)
        self.reference = records.read_reference(company_id, todo)
        self._changed: set[Case] = set()
        self._decisions: list[DecisionRow] = []
        self._entries: list[bulk.Row] = []

    def is_stale(self) -> bool:
        """Whether a member or the reference data has changed since it was read.

        The reference data's guard is only compared. Taking it would make every batch spoil those beside it.
        """
        moved = guards.version(self._reference_guard) != self._reference_version
        return moved or covered.changed_since(self.people.values())

    def decide(self, case: Case, note: str = "", override_duplicates: bool = False) -> None:
        self._changed.add(case)
        try:
            self._decide(case, note, override_duplicates)
        except Pended as pended:
            case.status, case.pend_reason, case.pend_detail = PENDED, pended.reason.value, pended.detail

    def _decide(self, case: Case, note: str, override_duplicates: bool) -> None:
        """All that can pend a claim comes before its original is taken back."""
        named = self.cases.get(case.names_claim or 0)
        corrects_an_encounter = case.unpayable == ENCOUNTER and named and named.unpayable == ENCOUNTER
        if case.unpayable in NEVER_REMITTED and not corrects_an_encounter:
            self.deny(case, NEVER_PAID[case.unpayable], note)
            return
        original = self._original(case) if _is_correction(case) and case.original_id is None else None
        is_void = case.bill["frequency"] == VOID
        services = [] if is_void or case.unpayable else self._screen(case, original, override_duplicates)
        if original:
            self._take_back(original, case)
        if is_void:
            case.status, case.pend_reason, case.pend_detail = Status.VOIDED.value, "", ""
        elif case.unpayable:
            self.deny(case, NEVER_PAID[case.unpayable], note)
        else:
            member = self.people[case.member_id or 0]
            lines, entries = adjudicate(services, member, self.balances)
            self._conclude(case, Standing(lines, member.id, member.coverage, entries), note)
            self.paid.add(case)

    def _original(self, case: Case) -> Case:
        """The claim that a void or replacement may take back."""
        original = self.cases.get(case.names_claim or 0)
        if original is None or original.number >= case.number:
            raise Pended(Pend.NO_ORIGINAL, "REF*F8 is missing, or is not the number of an earlier claim.")
        name, accepted = f"Claim {original.number}", case.ruling["accepted"]
        if original.unpayable == TEST:
            raise Pended(Pend.NO_ORIGINAL, f"{name} is test data, which is never an original.")
        if case.unpayable and case.unpayable != original.unpayable:
            raise Pended(Pend.NO_ORIGINAL, f"This claim is never paid, so it cannot take back {name.lower()}.")
        payer = other_payer(case.bill, self.reference.payer)
        if payer and Pend.OTHER_PAYER not in accepted:
            raise Pended(Pend.OTHER_PAYER, f"The claim is addressed to {payer}, so REF*F8 may be that payer's number.")
        if not same_provider(original.bill, case.bill):
            raise Pended(Pend.OTHER_PROVIDER, f"{name} is another provider's.")
        if original.status not in (PAID, DENIED, PENDED):
            raise Pended(Pend.NO_ORIGINAL, f"{name} is {original.status}, so it cannot be taken back.")
        if _is_correction(original) and original.original_id is None:
            raise Pended(Pend.NO_ORIGINAL, f"{name} is itself a correction, and has not taken back its own original.")
        if not _for_one_patient(original, case) and Pend.OTHER_PATIENT not in accepted:
            raise Pended(Pend.OTHER_PATIENT, f"{name} is another patient's.")
        return original

    def _take_back(self, original: Case, case: Case) -> None:
        status = Status.VOIDED if case.bill["frequency"] == VOID else Status.REPLACED
        if original.standing:
            self.reverse(original, f"{status.label} by claim {case.number}.")
        self._changed.add(original)
        original.status, original.pend_reason, original.pend_detail = status.value, "", ""
        case.original_id = original.row_id
        if status == Status.REPLACED:
            case.received = original.received

    def _screen(self, case: Case, original: Case | None, override_duplicates: bool) -> list[Service]:
        if case.member_id is None:
            reason = Pend.SEVERAL_MEMBERS if case.pend_reason == Pend.SEVERAL_MEMBERS else Pend.NO_MEMBER
            raise Pended(reason, NO_MEMBER[reason])
        member = self.people[case.member_id]
        if not member.active:
            case.member_id = case.household = None
            raise Pended(Pend.NO_MEMBER, "The member was deactivated while the claim waited to be adjudicated.")
        case.household = member.household
        itself = [case.number, case.names_claim] if case.names_claim and _is_correction(case) else [case.number]
        review = Review(
            bill=case.bill,
            received=case.arrived,
            filed=(original or case).received,
            member=member,
            reference=self.reference,
            ruling=case.ruling,
            same_service=list(self.paid.same_service(case, itself)),
            other_members=self.other_members.get(member.id, ()),
            overlapping_stays=self.paid.overlapping_stays(case, itself),
            override_duplicates=override_duplicates,
        )
        return screen(review)

    def deny(self, case: Case, code: str, note: str) -> None:
        coverage = self.people[case.member_id].coverage if case.member_id else []
        lines = [denied(line, code) for line in case.bill["lines"]]
        self._conclude(case, Standing(lines, case.member_id, coverage, []), note)

    def _conclude(self, case: Case, standing: Standing, note: str) -> None:
        case.standing, case.pend_reason, case.pend_detail = standing, "", ""
        case.status = PAID if any("pricing" in line for line in standing.lines) else DENIED
        case.paid = sum([line["paid"] for line in standing.lines])
        self._record(case, case.status, case.paid, standing, note)

    def reverse(self, case: Case, note: str) -> None:
        assert case.standing
        undone = [entry.undone() for entry in case.standing.entries]
        for entry in undone:
            self.balances.add(entry)
        self.paid.remove(case)
        self._record(case, REVERSED, -case.paid, case.standing._replace(entries=undone), note)
        case.standing, case.paid = None, 0

    def _record(self, case: Case, outcome: str, paid: int, standing: Standing, note: str) -> None:
        self._changed.add(case)
        case.sequence += 1
        self._decisions.append(
            DecisionRow(
                claim_id=case.row_id,
                sequence=case.sequence,
                outcome=outcome,
                paid=paid,
                lines=bulk.as_json(standing.lines),
                member_id=standing.member_id,
                coverage=bulk.as_json(standing.coverage),
                note=note,
                to_remit=case.unpayable not in NEVER_REMITTED,
                payee=case.payee,
            )
        )
        self._entries += [(case.row_id, case.sequence, *entry) for entry in standing.entries]

    def store(self, actor: str) -> None:
        now = str(connection.ops.adapt_datetimefield_value(timezone.now()))
        bulk.insert(Decision, [*DecisionRow._fields, "actor", "at"], [(*row, actor, now) for row in self._decisions])
        bulk.insert(BalanceEntry, ["claim_id", "sequence", *Entry._fields], self._entries)
        changing = attrgetter(*CHANGING)
        changed = sorted(self._changed, key=attrgetter("row_id"))
        rows = [(*changing(case), now if case.status == PENDED else None, None, case.row_id) for case in changed]
        bulk.update(Claim, [*CHANGING, "pended_at", "reached_by_id"], rows)
        self.paid.store(f"Claims from {min(self.cases)}")


def _for_one_patient(original: Case, case: Case) -> bool:
    if original.member_id and case.member_id:
        return original.member_id == case.member_id
    return same_patient(original.bill, case.bill, original_has_member=bool(original.member_id))
