"""Deciding claims: everything is read first, decided in memory and in order, and stored in one transaction."""

from collections.abc import Callable, Collection, Sequence
from operator import attrgetter

from django.db import connection
from django.utils import timezone

from claims.models import N837, BalanceEntry, Claim, Decision
from claims.rules import decisions as codes
from claims.rules.adjudication import Bill, Pended, adjudicate, denied
from claims.rules.decisions import Pend
from claims.services.adjudicating import cases
from claims.services.adjudicating.cases import REPLACEMENT, VOID, Case, Standing
from claims.services.adjudicating.duplicates import PricedLines
from engine import bulk, guards
from intake.services import covered

Status = Claim.Status
PAID, DENIED, PENDED, REVERSED = Status.PAID.value, Status.DENIED.value, Status.PENDED.value, "reversed"
NEVER_PAID = {
    N837.Unpayable.TEST.value: codes.NOT_PAYABLE,
    N837.Unpayable.ENCOUNTER.value: codes.ENCOUNTER,
    N837.Unpayable.PREDETERMINATION.value: codes.PREDETERMINATION,
}
NEVER_REMITTED = (N837.Unpayable.TEST.value, N837.Unpayable.ENCOUNTER.value)
NO_MEMBER = {
    Pend.NO_MEMBER: "No member has this family number or id, birth date and name.",
    Pend.SEVERAL_MEMBERS: "Several members have this family number or id, birth date and name.",
}
DECISION_COLUMNS = [
    "claim_id",
    "sequence",
    "outcome",
    "paid",
    "lines",
    "member_id",
    "coverage",
    "note",
    "to_remit",
    "payee",
]


def claim_guard(company_id: int, number: int) -> str:
    return f"claim {number} of company {company_id}"


def named_claims(some: Sequence[Case]) -> set[int]:
    return {case.names_claim for case in some if case.names_claim and case.frequency in (VOID, REPLACEMENT)}


class Docket:
    def __init__(self, company_id: int, todo: Sequence[Case], guard: Callable[[Collection[str]], object]) -> None:
        """`guard` is given keys before what they stand for is read: first claims', then families'."""
        self.cases = {case.number: case for case in todo}
        named = named_claims(todo) - self.cases.keys()
        guard([claim_guard(company_id, number) for number in named])
        self.cases |= {case.number: case for case in cases.numbered(company_id, named)}
        self.people = covered.people({case.member_id for case in todo if case.member_id})
        households = {case.household for case in self.cases.values() if case.household}
        households |= {person.household for person in self.people.values()}
        guard([f"family {household}" for household in households])
        self.balances = cases.read_balances(self.people, households)
        self.priced = PricedLines(company_id, todo)
        version = None
        while version != (version := guards.version(cases.reference_guard(company_id))):  # Not half of a new load.
            self.reference = cases.read_reference(company_id, todo)
        self._changed: set[Case] = set()
        self._decisions: list[bulk.Row] = []
        self._entries: list[bulk.Row] = []

    def decide(self, case: Case, note: str = "", override_duplicates: bool = False) -> None:
        self._changed.add(case)
        try:
            if case.unpayable in NEVER_REMITTED and not self._names_its_like(case):
                self.deny(case, NEVER_PAID[case.unpayable], note)
                return
            if case.frequency in (VOID, REPLACEMENT) and case.original_id is None:
                self._take_back_original(case)
            if case.frequency == VOID:
                case.status, case.pend_reason, case.pend_detail = Status.VOIDED.value, "", ""
            elif case.unpayable:
                self.deny(case, NEVER_PAID[case.unpayable], note)
            else:
                self._adjudicate(case, note, override_duplicates)
        except Pended as pended:
            case.status, case.pend_reason, case.pend_detail = PENDED, pended.reason.value, pended.detail

    def _names_its_like(self, case: Case) -> bool:
        original = self.cases.get(case.names_claim or 0)
        return original is not None and original.unpayable == case.unpayable

    def _take_back_original(self, case: Case) -> None:
        original = self.cases.get(case.names_claim or 0)
        # A claim that is never paid must not take back one that was.
        if original is None or original.number >= case.number or (case.unpayable and not self._names_its_like(case)):
            raise Pended(Pend.NO_ORIGINAL, "REF*F8 is missing, or is not the number of an earlier claim.")
        if original.payee != case.payee:
            raise Pended(Pend.OTHER_PROVIDER, f"Claim {original.number} is another provider's.")
        if original.status not in (PAID, DENIED, PENDED):
            raise Pended(Pend.NO_ORIGINAL, f"Claim {original.number} is {original.status}, so it cannot be taken back.")
        status = Status.VOIDED if case.frequency == VOID else Status.REPLACED
        if original.standing:
            self.reverse(original, f"{status.label} by claim {case.number}.")
        self._changed.add(original)
        original.status, original.pend_reason, original.pend_detail = status.value, "", ""
        case.original_id = original.row_id
        if case.frequency == REPLACEMENT:
            case.received = original.received

    def _adjudicate(self, case: Case, note: str, override_duplicates: bool) -> None:
        if case.member_id is None:
            reason = Pend.SEVERAL_MEMBERS if case.pend_reason == Pend.SEVERAL_MEMBERS else Pend.NO_MEMBER
            raise Pended(reason, NO_MEMBER[reason])
        member = self.people[case.member_id]
        case.household = member.household
        bill = Bill(case.lines, case.received, case.others_paid, self.priced.duplicates(case), override_duplicates)
        lines, entries = adjudicate(bill, member, self.reference, self.balances)
        self._conclude(case, Standing(lines, member.id, member.coverage, entries), note)
        self.priced.add(case)

    def deny(self, case: Case, code: str, note: str) -> None:
        coverage = self.people[case.member_id].coverage if case.member_id else []
        self._conclude(case, Standing([denied(line, code) for line in case.lines], case.member_id, coverage, []), note)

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
        self.priced.remove(case)
        self._record(case, REVERSED, -case.paid, case.standing._replace(entries=undone), note)
        case.standing, case.paid = None, 0

    def _record(self, case: Case, outcome: str, paid: int, standing: Standing, note: str) -> None:
        self._changed.add(case)
        case.sequence += 1
        turn, (lines, member_id, coverage, entries) = (case.row_id, case.sequence), standing
        to_remit = case.unpayable not in NEVER_REMITTED
        self._decisions.append(
            (*turn, outcome, paid, bulk.as_json(lines), member_id, bulk.as_json(coverage), note, to_remit, case.payee)
        )
        self._entries += [(*turn, *entry) for entry in entries]

    def store(self, actor: str) -> None:
        now = str(connection.ops.adapt_datetimefield_value(timezone.now()))
        bulk.insert(Decision, [*DECISION_COLUMNS, "actor", "at"], [(*row, actor, now) for row in self._decisions])
        bulk.insert(BalanceEntry, ["claim_id", "sequence", *cases.ENTRY_COLUMNS], self._entries)
        changing = attrgetter(*cases.CHANGING)
        changed = sorted(self._changed, key=attrgetter("row_id"))
        rows = [(*changing(case), now if case.status == PENDED else None, None, case.row_id) for case in changed]
        bulk.update(Claim, [*cases.CHANGING, "pended_at", "reached_by_id"], rows)
        self.priced.store(f"Claims from {min(self.cases)}")
