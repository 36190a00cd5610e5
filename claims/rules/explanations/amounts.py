"""A decision's amounts as the member sees them, in cents. All come from the stored decision, so they never change."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from claims.rules.adjudication import decisions as codes
from claims.rules.adjudication.decisions import LineDecision, is_owed, owed_by_patient
from claims.rules.adjudication.pricing import MEMBERS_SHARES
from claims.rules.explanations.reasons import kind_of_care, reason
from claims.rules.x12.values import LineFields


class Amounts(NamedTuple):
    charged: int
    allowed: int
    paid: int
    owed: int


class Service(NamedTuple):
    care: str
    code: str
    days: list[date]  # The first and, if it is another, the last.
    amounts: Amounts
    is_denied: bool
    notes: list[int]  # The numbers of its reasons.
    visit: list[int] | None  # Which visit of the plan year it is, and how many are covered.


class Reason(NamedTuple):
    number: int
    code: str
    why: str
    cents: int


class Limits(NamedTuple):
    """What a decision left of one plan's limits, for one plan year and network."""

    plan: str
    year_start: date
    out_of_network: bool
    left: dict[str, int]


class Breakdown(NamedTuple):
    """The charge is what the plan pays, plus the reasons that are `owed` and `not_owed`."""

    services: list[Service]
    total: Amounts
    owed: list[Reason]
    not_owed: list[Reason]
    remarks: dict[str, str]
    plans: list[str]
    limits: list[Limits]


def total_of(lines: Sequence[LineDecision]) -> Amounts:
    return Amounts(
        sum(line["charged"] for line in lines),
        sum(line["pricing"]["allowed"] for line in lines if "pricing" in line),
        sum(line["paid"] for line in lines),
        owed_by_patient(lines),
    )


def break_down(billed: Sequence[LineFields], decided: Sequence[LineDecision]) -> Breakdown:
    by_line = [{(code, reason(code, line)): cents for code, cents in line["adjustments"].items()} for line in decided]
    sums = Counter[tuple[str, str]]()
    for adjustments in by_line:
        sums.update(adjustments)
    in_order = sorted(sums, key=lambda key: (not is_owed(key[0]), int(key[0][3:])))
    reasons = {key: Reason(number, *key, sums[key]) for number, key in enumerate(in_order, 1)}
    services = [
        Service(
            kind_of_care(bill),
            line["code"],
            sorted({date.fromisoformat(day) for day in (bill.first_day, bill.last_day) if day}),
            total_of([line]),
            "pricing" not in line,
            sorted(reasons[key].number for key in adjustments),
            line["pricing"].get("visit") if "pricing" in line else None,
        )
        for bill, line, adjustments in zip(billed, decided, by_line, strict=True)
    ]
    return Breakdown(
        services,
        total_of(decided),
        [each for each in reasons.values() if is_owed(each.code)],
        [each for each in reasons.values() if not is_owed(each.code)],
        {code: meaning for line in decided for code, meaning in line.get("remarks", {}).items()},
        sorted({line["plan"] for line in decided if "plan" in line}),
        _limits(billed, decided),
    )


def _limits(billed: Sequence[LineFields], decided: Sequence[LineDecision]) -> list[Limits]:
    """Lines are priced in order, so the last one under each set of limits says what is left."""
    left: dict[tuple[str, date, bool], dict[str, int]] = {}
    for bill, line in zip(billed, decided, strict=True):
        if pricing := line.get("pricing"):
            year_start = date.fromisoformat(pricing.get("year_start") or f"{bill.first_day[:4]}-01-01")
            left[line["plan"], year_start, "out_of_network" in pricing] = _left_after(line)
    return [Limits(*key, amounts) for key, amounts in left.items()]


def _left_after(line: LineDecision) -> dict[str, int]:
    """Once a family's limit is met, so is each member's."""
    pricing = line["pricing"]
    deductible = line.get("as_primary", line["adjustments"]).get(codes.DEDUCTIBLE, 0)
    shares = sum(line["adjustments"].get(code, 0) for code in MEMBERS_SHARES)
    own, family = pricing["out_of_pocket_left"], pricing.get("family_out_of_pocket_left")
    before_and_used = {
        "Your deductible": (min(pricing["deductible_left"], pricing["family_deductible_left"]), deductible),
        "Your family's deductible": (pricing["family_deductible_left"], deductible),
        "Your out-of-pocket maximum": (own if own is None or family is None else min(own, family), shares),
        "Your family's out-of-pocket maximum": (family, shares),
        "Your annual maximum (the most that the plan pays)": (pricing.get("annual_max_left"), line["paid"]),
    }
    return {name: max(before - used, 0) for name, (before, used) in before_and_used.items() if before is not None}
