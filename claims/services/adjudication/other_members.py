"""What an adjudication batch knows of patients who are covered as two members: their orders of payment and claims."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from django.db.models import Q

from claims.models import Claim, PaymentOrder
from claims.rules.adjudication.other_coverage import Order, OtherMember, is_outdated, services_of
from claims.rules.adjudication.pends import Pend
from claims.rules.adjudication.records import ClaimRecord
from claims.services.adjudication import reading
from engine import bulk
from intake.services import covered
from intake.services.covered import Covered

STANDING = (Claim.Status.PAID, Claim.Status.DENIED, Claim.Status.PENDED)
WAITING = (Pend.OTHER_COVERAGE, Pend.FIRST_COVERAGE, Pend.OTHER_ORDER)


class OtherMembers:
    """Made in two steps, so that the caller can guard `numbers` and `households` before it calls `read`."""

    def __init__(self, company_id: int, people: Collection[Covered]) -> None:
        self._company_id = company_id
        found = covered.other_members(company_id, people)
        self.others = {member: others for member, others in found.items() if others}
        if unknown := [each for others in self.others.values() for each in others if each.id not in self.others]:
            self.others |= covered.other_members(company_id, unknown)
        self.households = {each.household for others in self.others.values() for each in others}
        self.numbers = self._standing()
        self.claims: dict[int, ClaimRecord] = {}
        self._orders = defaultdict[frozenset[int], list[Order]](list)
        self._by_member = defaultdict[int | None, list[ClaimRecord]](list)

    def _standing(self) -> set[int]:
        if not self.others:
            return set()
        return set(Claim.objects.filter(member__in=self.others, status__in=STANDING).values_list("number", flat=True))

    def read(self, in_hand: dict[int, ClaimRecord]) -> None:
        """`in_hand` are the caller's own records by number. What it decides of them is seen here at once."""
        if not self.others:
            return
        stored = reading.numbered(self._company_id, self._standing() - in_hand.keys())
        self.claims = dict(sorted(({claim.number: claim for claim in stored} | in_hand).items()))
        for claim in self.claims.values():
            self._by_member[claim.member_id].append(claim)
        for row in PaymentOrder.objects.filter(first__in=self.others).order_by("-pk"):
            self._orders[frozenset((row.first_id, row.second_id))].append(Order(row.first_id, str(row.effective or "")))

    def of(self, member_id: int | None) -> list[OtherMember]:
        if member_id is None or member_id not in self.others:
            return []
        return [
            OtherMember(other, self._orders[frozenset((member_id, other.id))], self._by_member[other.id])
            for other in self.others[member_id]
        ]

    def following(self, decided: Iterable[tuple[int, ClaimRecord]]) -> list[int]:
        """The claims to adjudicate again, now that these members' claims have been decided or reversed."""
        numbers: set[int] = set()
        for member_id, claim in decided:
            for other in self.of(member_id):
                numbers |= {
                    later.number
                    for later in other.claims
                    if services_of(later.bill) & services_of(claim.bill)
                    and (later.pend_reason == Pend.FIRST_COVERAGE or is_outdated(later, self.of(later.member_id)))
                }
        return sorted(numbers)

    def unsettled(self) -> list[ClaimRecord]:
        """The claims that wait for an order of payment or the other claim, or were priced by another order."""
        return [
            claim
            for claim in self.claims.values()
            if claim.pend_reason in WAITING or is_outdated(claim, self.of(claim.member_id))
        ]


def linked_households(company_id: int, first: int, last: int) -> Iterator[tuple[int, int]]:
    """The pairs of families whose new claims, among these numbers, must go in one order: one pays after the other."""
    if bulk.select("SELECT 1 FROM claims_paymentorder WHERE company_id = %s LIMIT 1", company_id):
        claims = Claim.objects.filter(company=company_id, number__range=(first, last), status=Claim.Status.NEW)
        orders, patients = PaymentOrder.objects.filter(company=company_id), claims.values("member")
        pairs = set(orders.filter(Q(first__in=patients) | Q(second__in=patients)).values_list("first", "second"))
        households = covered.households_of_relatives({member for pair in pairs for member in pair})
        yield from ((households[one], households[other]) for one, other in pairs if {one, other} <= households.keys())
