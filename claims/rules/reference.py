"""Plans, benefits and fees, and which row counts for a group on a day. Amounts are in cents, and dates are ISO."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from claims.rules.payer import Payer


class Plan(NamedTuple):
    code: str
    group: str
    effective: str
    deductible: int
    family_deductible: int
    out_of_pocket_max: int
    filing_days: int


class Benefit(NamedTuple):
    plan: str
    group: str
    effective: str
    code_from: str
    code_to: str
    copay: int
    coinsurance_percent: Decimal
    deductible_applies: bool


class Fee(NamedTuple):
    code: str
    effective: str
    amount: int


class Reference:
    """A group's own rows come before general ones, and among either the latest that is effective comes first."""

    def __init__(
        self, plans: Iterable[Plan], benefits: Iterable[Benefit], fees: Iterable[Fee], payer: Payer, review_amount: int
    ) -> None:
        self.payer, self.review_amount = payer, review_amount
        self._plans, self._benefits = defaultdict[str, list[Plan]](list), defaultdict[str, list[Benefit]](list)
        self._fees = defaultdict[str, list[Fee]](list)
        self._holding: dict[tuple[str, str, str], list[Benefit]] = {}
        for plan in sorted(plans, key=_precedence, reverse=True):
            self._plans[plan.code.casefold()].append(plan)
        for benefit in sorted(benefits, key=_precedence, reverse=True):  # Rows that tie keep their order.
            self._benefits[benefit.plan.casefold()].append(benefit)
        for fee in sorted(fees, reverse=True):
            self._fees[fee.code].append(fee)

    def plan(self, code: str, group: str, day: str = "9999") -> Plan | None:
        for plan in self._plans.get(code.casefold(), ()):
            if plan.effective <= day and (not plan.group or plan.group.casefold() == group.casefold()):
                return plan
        return None

    def benefit(self, plan: str, group: str, code: str, day: str) -> Benefit | None:
        if (rows := self._holding.get((plan, group, code))) is None:
            rows = self._holding[plan, group, code] = [
                row
                for row in self._benefits.get(plan.casefold(), ())
                if row.code_from <= code <= row.code_to and row.group.casefold() in ("", group.casefold())
            ]
        for row in rows:
            if row.effective <= day:
                return row
        return None

    def fee(self, code: str, day: str) -> int | None:
        for fee in self._fees.get(code, ()):
            if fee.effective <= day:
                return fee.amount
        return None


def _precedence(row: Plan | Benefit) -> tuple[bool, str]:
    return bool(row.group), row.effective
