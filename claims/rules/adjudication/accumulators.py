"""Accumulators: what members and families have used of their deductibles, maximums and visits, by plan and plan year.

Entries keep their service dates and codes, so they count rightly when a plan later gets another year or a visit limit.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from claims.rules.reference.benefits import IN, Plan, plan_year

_Key = tuple[int, str, int, str]  # A member or household, a plan, a plan year and a network.
_NOTHING = (0, 0)


class Entry(NamedTuple):
    """What one decision adds to a member's accumulators for one service date, in cents."""

    member_id: int
    household: int
    plan: str
    year: int  # The calendar year in which the plan year starts, as the plan stood when the entry was made.
    deductible: int
    out_of_pocket: int
    network: str = IN
    paid: int = 0  # Toward the annual maximum.
    day: str = ""  # The service date. An entry without one counts in `year`.
    services: str = ""  # Each priced line's code and modifiers, such as "99213 25,97110".
    visits: int = 0  # 1 for a decision's services, and -1 for a reversal's.

    def plus(self, other: "Entry") -> "Entry":
        member_id, household, plan, year, deductible, out_of_pocket, network, paid, day, services, visits = self
        amounts = deductible + other.deductible, out_of_pocket + other.out_of_pocket, network, paid + other.paid
        return Entry(member_id, household, plan, year, *amounts, day, f"{services},{other.services}", visits)

    def undone(self) -> "Entry":
        return self._replace(
            deductible=-self.deductible, out_of_pocket=-self.out_of_pocket, paid=-self.paid, visits=-self.visits
        )

    def year_from(self, start_month: int) -> int:
        """The entry's plan year, under a plan whose year starts in this month."""
        return plan_year(self.day, start_month) if self.day else self.year


class Visit(NamedTuple):
    """A service that was priced for a member."""

    day: str
    code: str
    modifiers: tuple[str, ...]


class Used(Struct, gc=False):
    deductible: int
    family_deductible: int
    out_of_pocket: int
    family_out_of_pocket: int
    paid: int  # In both networks.


class Remaining(Struct, gc=False):
    """What is left of each limit. None is no limit."""

    deductible: int
    family_deductible: int
    out_of_pocket: int | None
    family_out_of_pocket: int | None = None
    annual_max: int | None = None


class _Sums:
    """The sums of entries, for plan years that start in one month."""

    def __init__(self, start_month: int, entries: Iterable[Entry]) -> None:
        self.start_month = start_month
        self.own: dict[_Key, tuple[int, int]] = {}  # The deductible and the amount out of pocket.
        self.family: dict[_Key, tuple[int, int]] = {}
        self.paid: dict[tuple[int, str, int], int] = {}
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        member, household, plan, _, deductible, out_of_pocket, network, paid, _, _, _ = entry
        plan, year = plan.casefold(), entry.year_from(self.start_month)
        before = self.own.get(key := (member, plan, year, network), _NOTHING)
        self.own[key] = before[0] + deductible, before[1] + out_of_pocket
        before = self.family.get(key := (household, plan, year, network), _NOTHING)
        self.family[key] = before[0] + deductible, before[1] + out_of_pocket
        self.paid[member, plan, year] = self.paid.get((member, plan, year), 0) + paid


class Accumulators:
    def __init__(self, carried_over: dict[tuple[int, int], int]) -> None:
        """`carried_over` maps a member and an earlier household to the household for which those entries now count."""
        self._carried_over = carried_over
        self._entries = defaultdict[int, list[Entry]](list)  # By member.
        self._sums: dict[int, _Sums] = {}  # By the month in which a plan year starts, once one is asked about.

    def add(self, entry: Entry) -> None:
        if self._carried_over and (household := self._carried_over.get((entry.member_id, entry.household))):
            entry = entry._replace(household=household)
        self._entries[entry.member_id].append(entry)
        for sums in self._sums.values():
            sums.add(entry)

    def used(self, member: int, household: int, plan: Plan, year: int) -> Used:
        """What the member and the family have used in a plan year, in the network of this row of the plan."""
        month, code = plan.year_start_month, plan.code.casefold()
        sums = self._sums.get(month) or self._start_sums(month)
        own = sums.own.get((member, code, year, plan.network), _NOTHING)
        family = sums.family.get((household, code, year, plan.network), _NOTHING)
        return Used(own[0], family[0], own[1], family[1], sums.paid.get((member, code, year), 0))

    def _start_sums(self, month: int) -> _Sums:
        self._sums[month] = _Sums(month, chain.from_iterable(self._entries.values()))
        return self._sums[month]

    def left(self, member: int, household: int, plan: Plan, year: int) -> Remaining:
        """What is left of each limit. It is never negative, even if a limit was lowered below the amount used."""
        used = self.used(member, household, plan, year)
        return Remaining(
            plan.deductible - used.deductible if used.deductible < plan.deductible else 0,
            plan.family_deductible - used.family_deductible if used.family_deductible < plan.family_deductible else 0,
            _left(plan.out_of_pocket_max, used.out_of_pocket),
            _left(plan.family_out_of_pocket_max, used.family_out_of_pocket),
            _left(plan.annual_max, used.paid),
        )

    def visits(self, member: int, plan: Plan, year: int, taken_back: Iterable[Entry] = ()) -> list[Visit]:
        """The member's priced services in a plan year, in both networks, but for those about to be `taken_back`."""
        counts = Counter[Visit]()
        for entry in [*self._entries.get(member, ()), *map(Entry.undone, taken_back)]:
            same_plan = entry.member_id == member and entry.plan.casefold() == plan.code.casefold()
            if same_plan and entry.visits and entry.year_from(plan.year_start_month) == year:
                for code, *modifiers in (service.split(" ") for service in entry.services.split(",")):
                    counts[Visit(entry.day, code, tuple(modifiers))] += entry.visits
        return list(+counts)


def _left(limit: int | None, used: int) -> int | None:
    if limit is None:
        return None
    return limit - used if used < limit else 0
