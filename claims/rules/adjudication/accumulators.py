"""Accumulators: what members and families have paid toward deductibles and maximums, by plan and year."""

from collections import defaultdict
from typing import NamedTuple

from claims.rules.reference.benefits import Plan

_Key = tuple[int, str, int]  # A member or household, a plan and a year.


class Entry(NamedTuple):
    """What one decision adds to a member's accumulators, in cents."""

    member_id: int
    household: int
    plan: str
    year: int
    deductible: int
    out_of_pocket: int

    def plus(self, other: "Entry") -> "Entry":
        deductible, out_of_pocket = self.deductible + other.deductible, self.out_of_pocket + other.out_of_pocket
        return Entry(self.member_id, self.household, self.plan, self.year, deductible, out_of_pocket)

    def undone(self) -> "Entry":
        return self._replace(deductible=-self.deductible, out_of_pocket=-self.out_of_pocket)


class Remaining(NamedTuple):
    deductible: int
    family_deductible: int
    out_of_pocket: int | None  # None is no limit.


class Accumulators:
    def __init__(self, carried_over: dict[tuple[int, int], int]) -> None:
        """`carried_over` maps a member and an earlier household to the household for which those entries now count."""
        self._carried_over = carried_over
        self._deductible, self._out_of_pocket, self._family = (defaultdict[_Key, int](int) for _ in range(3))

    def add(self, entry: Entry) -> None:
        member, household, plan, year, deductible, out_of_pocket = entry
        plan, household = plan.casefold(), self._carried_over.get((member, household), household)
        self._deductible[member, plan, year] += deductible
        self._out_of_pocket[member, plan, year] += out_of_pocket
        self._family[household, plan, year] += deductible

    def left(self, member: int, household: int, plan: Plan, year: int) -> Remaining:
        """What the member has yet to pay. It is never negative, even if a limit was lowered below the amount paid."""
        own, most = (member, plan.code.casefold(), year), plan.out_of_pocket_max
        return Remaining(
            max(plan.deductible - self._deductible.get(own, 0), 0),
            max(plan.family_deductible - self._family.get((household, own[1], year), 0), 0),
            None if most is None else max(most - self._out_of_pocket.get(own, 0), 0),
        )
