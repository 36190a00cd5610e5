"""The reference tables, and which row counts for a group on a day. Amounts are in cents, and dates are ISO."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from claims.rules.remittance.payer import Payer

IN, OUT = "in", "out"  # The networks.
MOST_UNITS = 10  # For a code of five digits whose fee has no limit of its own.
# These say where on the body, by whom or why a service was done. They are 100% unless the table says otherwise.
NEUTRAL_MODIFIERS = {
    *("24", "25", "33", "57", "59", "76", "77", "79", "91", "95", "96", "97", "AT", "GN", "GO", "GP", "GT", "JZ"),
    *("QS", "P1", "P2"),  # Anesthesia that is monitored, or for a patient whose health adds no units.
    *("KX", "QW", "XE", "XP", "XS", "XU", "LT", "RT", "LC", "LD", "LM", "RC", "RI", "E1", "E2", "E3", "E4"),
    *(f"{limb}{digit}" for limb in "FT" for digit in "A123456789"),
}

Modifiers = tuple[str, ...]  # A line's, in capitals.


class Plan(Struct, frozen=True, gc=False):
    """A plan's terms. An `out` row has only the deductibles and out-of-pocket maximums. None is no limit."""

    code: str
    group: str
    effective: str
    deductible: int
    family_deductible: int
    out_of_pocket_max: int | None
    filing_days: int
    network: str = IN
    family_out_of_pocket_max: int | None = None
    annual_max: int | None = None
    year_start_month: int = 1
    plan_type: str = ""


class Benefit(Struct, frozen=True, gc=False):
    plan: str
    group: str
    effective: str
    code_from: str
    code_to: str
    copay: int
    coinsurance_percent: Decimal
    deductible_applies: bool
    network: str = IN
    modifier: str = ""
    covered: bool = True
    visits_per_year: int | None = None

    def same_services(self, other: "Benefit | None") -> bool:
        """Whether another row is this benefit, perhaps on other terms or from another date."""
        services = self.code_from, self.code_to, self.modifier
        return other is not None and (other.code_from, other.code_to, other.modifier) == services


class Fee(Struct, frozen=True, gc=False):
    code: str
    effective: str
    amount: int
    contract: str = ""  # In capitals, as a provider's is.
    modifier: str = ""
    base_units: int | None = None
    max_units: int | None = None

    @property
    def most_units(self) -> int | None:
        return MOST_UNITS if self.max_units is None and len(self.code) == 5 and self.code.isdigit() else self.max_units


class Modifier(NamedTuple):
    modifier: str
    percent: Decimal


class Provider(Struct, frozen=True, gc=False):
    npi: str
    tax_id: str
    effective: str
    in_network: bool
    contract: str = ""
    percent_of_charges: Decimal | None = None


@lru_cache(maxsize=4096)
def plan_year(day: str, start_month: int) -> int:
    """The calendar year in which the plan year that holds `day` starts."""
    return int(day[:4]) - (int(day[5:7]) < start_month)


class Reference:
    """Looks up reference data. A group's own row wins over a general one, and then the latest effective row."""

    def __init__(
        self,
        plans: Iterable[Plan],
        benefits: Iterable[Benefit],
        fees: Iterable[Fee],
        providers: Iterable[Provider],
        payer: Payer,
        review_amount: int,
        modifiers: Iterable[Modifier] = (),
    ) -> None:
        """Benefits and fees come in their tables' order, which decides between rows that tie."""
        self.payer, self.review_amount = payer, review_amount
        self.percents = dict.fromkeys(NEUTRAL_MODIFIERS, Decimal(100)) | dict(modifiers)  # By modifier.
        self._providers = defaultdict[tuple[str, str], list[Provider]](list)
        self._plans, self._benefits = defaultdict[str, list[Plan]](list), defaultdict[str, list[Benefit]](list)
        self._fees = defaultdict[tuple[str, str], list[Fee]](list)  # By code and contract.
        # A batch's lines ask the same few questions many times.
        self.plan, self._ranked = cache(self._plan), cache(self._ranked_benefits)
        for plan in sorted(plans, key=_precedence, reverse=True):
            self._plans[plan.code.casefold()].append(plan)
        for benefit in sorted(benefits, key=_precedence, reverse=True):
            self._benefits[benefit.plan.casefold()].append(benefit)
        for fee in sorted(fees, key=lambda row: (bool(row.modifier), row.effective), reverse=True):
            self._fees[fee.code, fee.contract].append(fee)
        for provider in sorted(providers, key=lambda row: row.effective, reverse=True):
            self._providers[provider.npi, provider.tax_id].append(provider)

    def _plan(self, code: str, group: str, day: str = "9999", network: str = IN) -> Plan | None:
        """A plan's terms in a network. Those that hold for both networks come from its `in` row."""
        rows: dict[str, Plan] = {}
        for row in self._plans.get(code.casefold(), ()):
            if row.effective <= day and row.group.casefold() in ("", group.casefold()):
                rows.setdefault(row.network, row)
        if IN not in rows or network not in rows:
            return None
        both = rows[IN]
        return replace(
            rows[network],
            filing_days=both.filing_days,
            annual_max=both.annual_max,
            year_start_month=both.year_start_month,
            plan_type=both.plan_type,
        )

    def benefit(
        self, plan: str, group: str, code: str, day: str, modifiers: Modifiers = (), network: str = IN
    ) -> Benefit | None:
        row = self.benefit_or_exclusion(plan, group, code, day, modifiers, network)
        return row if row and row.covered else None

    def benefit_or_exclusion(
        self, plan: str, group: str, code: str, day: str, modifiers: Modifiers = (), network: str = IN
    ) -> Benefit | None:
        for row in self._ranked(plan, group, code, modifiers, network):
            if row.effective <= day:
                return row
        return None

    def _ranked_benefits(self, plan: str, group: str, code: str, modifiers: Modifiers, network: str) -> list[Benefit]:
        fitting = [
            row
            for row in self._benefits.get(plan.casefold(), ())
            if row.code_from <= code <= row.code_to
            and row.network == network
            and row.group.casefold() in ("", group.casefold())
            and row.modifier in ("", *modifiers)
        ]
        if len(fitting) < 2:
            return fitting
        return [row for row in fitting if not any(_gives_way(row, other) for other in fitting)]

    def visit_limits(self, plan: str, group: str, day: str) -> list[Benefit]:
        """A plan's benefits that limit visits on a day, without those that a later row or the group's own overrides."""
        rows = [
            row
            for row in self._benefits.get(plan.casefold(), ())
            if row.network == IN and row.effective <= day and row.group.casefold() in ("", group.casefold())
        ]
        limits = [row for row in rows if row.covered and row.visits_per_year is not None]
        return [row for row in limits if not any(_supersedes(other, row) for other in rows)]

    def fee(self, code: str, day: str, contract: str = "", modifiers: Modifiers = ()) -> Fee | None:
        for schedule in (contract, ""):
            for fee in self._fees.get((code, schedule), ()):
                if fee.effective <= day and (not fee.modifier or fee.modifier in modifiers):
                    return fee
        return None

    def provider(self, npi: str, tax_id: str, day: str) -> Provider | None:
        for provider in self._providers.get((npi, tax_id.replace("-", "")), ()):
            if provider.effective <= day:
                return provider
        return None

    def tax_ids(self, npi: str) -> set[str]:
        return {tax_id for listed, tax_id in self._providers if listed == npi}


def _gives_way(row: Benefit, other: Benefit) -> bool:
    """Whether a benefit of the same group and date overrides `row`: one for a modifier, or else a narrower one."""
    if _precedence(other) != _precedence(row):
        return False
    if bool(other.modifier) != bool(row.modifier):
        return bool(other.modifier)
    is_inside = row.code_from <= other.code_from and other.code_to <= row.code_to
    return is_inside and (other.code_from, other.code_to) != (row.code_from, row.code_to)


def _supersedes(other: Benefit, row: Benefit) -> bool:
    holds_it = other.code_from <= row.code_from and row.code_to <= other.code_to
    return holds_it and other.modifier in ("", row.modifier) and _precedence(other) > _precedence(row)


def _precedence(row: Plan | Benefit) -> tuple[bool, str]:
    return bool(row.group), row.effective
