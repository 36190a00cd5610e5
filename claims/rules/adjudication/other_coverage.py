"""Coordination of benefits for a person who is covered as two members. See docs/claims/other-coverage.md.

The second coverage's claim is priced as a secondary claim, from our own decision on the first coverage's claim. What
the provider reports of that decision may be missing or out of date, so it can only lower what is owed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from claims.rules.adjudication.comparing import ServiceKey, billing_provider, service_of
from claims.rules.adjudication.decisions import LineDecision, PaidBefore, owed_by_patient
from claims.rules.adjudication.prior_payers import PriorResult
from claims.rules.adjudication.records import ClaimRecord
from claims.rules.x12.values import ClaimFields, LineFields
from intake.rules.members.covered import Covered


class Order(NamedTuple):
    first: int  # The id of the member whose coverage pays first.
    effective: str  # ISO. Empty is always.


class DecidedLine(NamedTuple):
    claim: int
    member_id: int
    billed: LineFields
    decision: LineDecision

    @property
    def left_to_patient(self) -> int:
        return owed_by_patient([self.decision])

    @property
    def paid_after(self) -> list[int]:
        """The members whose payments came before this one."""
        return self.decision["paid_before"]["members"] if "paid_before" in self.decision else []


class OtherMember(NamedTuple):
    """The patient as a member of another family."""

    member: Covered
    orders: Sequence[Order]  # The latest recorded comes first.
    claims: Sequence[ClaimRecord]

    def pays_first(self, day: str) -> bool | None:
        """None if no order of payment is recorded for that service date."""
        return next((order.first == self.member.id for order in self.orders if order.effective <= day), None)

    def decided(self, bill: ClaimFields, line: LineFields) -> Iterator[DecidedLine]:
        """This member's decided lines for the service that `line` bills."""
        provider, service = billing_provider(bill), service_of(line)
        for claim in self.claims:
            if claim.decision and not claim.unpayable and billing_provider(claim.bill) == provider:
                for billed, decision in zip(claim.bill.lines, claim.decision.lines, strict=True):
                    if service_of(billed) == service:
                        yield DecidedLine(claim.number, self.member.id, billed, decision)


def billed_alike(one: LineFields, other: LineFields) -> bool:
    return one.units == other.units and one.charged == other.charged


def priced_before(bill: ClaimFields, member_id: int, others: Sequence[OtherMember]) -> list[list[DecidedLine]]:
    """For each line, the other members' priced lines that it is paid after. With no order, the one paid earlier is."""
    found, seen = [], Counter[tuple[ServiceKey, str, int]]()
    for line in bill.lines:
        key = service_of(line), line.units, line.charged
        before: list[DecidedLine] = []
        for other in others:
            if other.pays_first(line.first_day) is False:
                continue
            priced = [
                each
                for each in other.decided(bill, line)
                if "pricing" in each.decision and member_id not in each.paid_after
            ]
            alike = [each for each in priced if billed_alike(each.billed, line)]
            before += alike[seen[key] :][:1] if alike else priced  # A claim's repeated lines pair off in order.
        seen[key] += 1
        found.append(before)
    return found


def _summed(before: Sequence[DecidedLine]) -> PaidBefore:
    return {
        "claim": before[-1].claim,
        "members": sorted({member for each in before for member in (each.member_id, *each.paid_after)}),
        "allowed": max(each.decision["pricing"]["allowed"] for each in before),
        "paid": sum(each.decision["paid"] for each in before),
        "left": min(each.left_to_patient for each in before),
    }


def coordinated(bill: ClaimFields, member_id: int, others: Sequence[OtherMember]) -> ClaimFields:
    """The bill, with what the person's other coverage has paid on each line and has left to the patient."""
    if not others:
        return bill
    bill = replace(bill, lines=[replace(line) for line in bill.lines])
    for line, before in zip(bill.lines, priced_before(bill, member_id, others), strict=True):
        if before:
            line.paid_before = paid = _summed(before)
            line.owed = min(paid["left"], line.charged if line.owed is None else line.owed)
    is_second = any(
        line.paid_before or any(other.pays_first(line.first_day) for other in others) for line in bill.lines
    )
    # A claim that is billed to a third payer still lacks the result of a payer from outside.
    if is_second and bill.prior_result == PriorResult.MISSING and bill.responsibility in ("P", "S"):
        bill.prior_result = PriorResult.KNOWN.value
    return bill


def left_of_allowed(before: PaidBefore, allowed: int) -> int:
    """The most that a second coverage may pay. Out of network, the patient owes more than that."""
    return max(before["allowed"], allowed, before["paid"]) - before["paid"]


def is_outdated(claim: ClaimRecord, others: Sequence[OtherMember]) -> bool:
    """Whether a claim was priced after other payments than those that now come before it."""
    if not (claim.decision and claim.member_id):
        return False
    for line, before in zip(claim.decision.lines, priced_before(claim.bill, claim.member_id, others), strict=True):
        then, now = line.get("paid_before"), _summed(before) if before else None
        if then and now:
            now["claim"] = then["claim"]  # A replacement that changes no amount changes nothing here.
        if "pricing" in line and then != now:
            return True
    return False


def services_of(bill: ClaimFields) -> set[tuple[str, ServiceKey]]:
    return {(billing_provider(bill), service_of(line)) for line in bill.lines}
