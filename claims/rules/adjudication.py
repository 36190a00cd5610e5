"""What a claim is paid, to the cent. docs/adjudication.md has the rules in words."""

from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from claims.rules import decisions as codes
from claims.rules.balances import Balances, Entry, Left
from claims.rules.decisions import LineDecision, Pend, Pricing
from claims.rules.membership import in_force
from claims.rules.reference import Benefit, Plan, Reference
from intake.rules.covered import Covered


class Line(NamedTuple):
    code: str
    modifiers: str
    units: str
    charged: int
    date: str
    others_paid: int


class Bill(NamedTuple):
    lines: Sequence[Line]
    received: date
    others_paid: int
    duplicates: Sequence[int | None]  # For each line, another claim that has it priced.
    override_duplicates: bool = False


class Adjudicated(NamedTuple):
    lines: list[LineDecision]
    entries: list[Entry]  # One for each plan and year in which the member was charged.


class Pended(Exception):
    def __init__(self, reason: Pend, detail: str) -> None:
        self.reason, self.detail = reason, detail


class Terms(NamedTuple):
    plan: Plan
    benefit: Benefit
    fee: int


def denied(line: Line, code: str) -> LineDecision:
    return {"code": line.code, "charged": line.charged, "paid": 0, "adjustments": {code: line.charged}}


def adjudicate(bill: Bill, member: Covered, reference: Reference, balances: Balances) -> Adjudicated:
    """It moves `balances`, unless it raises Pended."""
    for plan_code, _, _ in member.coverage:
        if reference.plan(plan_code, member.group) is None:
            raise Pended(Pend.UNKNOWN_PLAN, f"The member has the plan {plan_code}, which is not among the plans.")
    screened = [_screen(bill, place, member, reference) for place in range(len(bill.lines))]

    lines, copay_due = [], True
    entries: dict[tuple[str, int], Entry] = {}
    for line, terms, duplicate in zip(bill.lines, screened, bill.duplicates, strict=True):
        if isinstance(terms, Terms):
            plan, year = terms.plan, int(line.date[:4])
            decision = _priced(line, terms, balances.left(member.id, member.household, plan, year), copay_due)
            copay_due = copay_due and not terms.benefit.copay
            if member_pays := decision["pricing"]["allowed"] - decision["paid"]:
                deductible = decision["adjustments"].get(codes.DEDUCTIBLE, 0)
                entry = Entry(member.id, member.household, plan.code, year, deductible, member_pays)
                balances.add(entry)
                if earlier := entries.get((plan.code, year)):
                    entry = Entry(*entry[:4], deductible + earlier.deductible, member_pays + earlier.out_of_pocket)
                entries[plan.code, year] = entry
            if duplicate:
                decision["duplicate_of"] = duplicate
            lines.append(decision)
        else:
            lines.append(terms)
    _leave_what_others_paid(bill, lines)
    return Adjudicated(lines, list(entries.values()))


def _screen(bill: Bill, place: int, member: Covered, reference: Reference) -> Terms | LineDecision:
    """The terms that price a line, or its denial."""
    line = bill.lines[place]
    code, day, group = line.code, line.date, member.group
    if not (day and line.units) or line.units.startswith("-") or line.charged < 0:
        raise Pended(Pend.UNUSABLE_LINE, f"Line {place + 1} has no service date or units, or a negative amount.")
    covering = [(span, found) for span in member.coverage if (found := reference.benefit(span[0], group, code, day))]
    if not covering:
        return denied(line, codes.NO_BENEFIT)
    current = [(span[0], benefit) for span, benefit in covering if in_force(span, day)]
    if not current:
        too_early = all(day < start for (_, start, _), _ in covering)
        return denied(line, codes.BEFORE_COVERAGE if too_early else codes.AFTER_COVERAGE)
    plan_code, benefit = current[0]
    if (plan := reference.plan(plan_code, group, day)) is None:
        raise Pended(Pend.UNKNOWN_PLAN, f"No row of the plan {plan_code} is effective on {day}.")
    if (bill.received - date.fromisoformat(day)).days > plan.filing_days:
        return {**denied(line, codes.FILED_LATE), "plan": plan.code, "filing_days": plan.filing_days}
    if (duplicate := bill.duplicates[place]) and not bill.override_duplicates:
        return {**denied(line, codes.DUPLICATE), "plan": plan.code, "duplicate_of": duplicate}
    if (fee := reference.fee(code, day)) is None:
        raise Pended(Pend.NO_FEE, f"There is no fee for {code} on {day}.")
    return Terms(plan, benefit, fee)


def _priced(line: Line, terms: Terms, left: Left, copay_due: bool) -> LineDecision:
    """Split the allowed amount in the order in which members are charged."""
    plan, benefit, fee = terms
    allowed = min(line.charged, fee if line.units == "1" else to_the_cent(fee * Decimal(line.units)))
    room = left.out_of_pocket
    copay = min(benefit.copay, allowed, room) if copay_due else 0
    deductible = 0
    if benefit.deductible_applies:
        deductible = min(allowed - copay, left.deductible, left.family_deductible, room - copay)
    rest = allowed - copay - deductible
    coinsurance = min(to_the_cent(rest * benefit.coinsurance_percent / 100), room - copay - deductible)
    shares = [
        (codes.OVER_FEE, line.charged - allowed),
        (codes.COPAY, copay),
        (codes.DEDUCTIBLE, deductible),
        (codes.COINSURANCE, coinsurance),
    ]
    pricing: Pricing = {
        "fee": fee,
        "allowed": allowed,
        "copay": benefit.copay,
        "coinsurance_percent": str(benefit.coinsurance_percent),
        "deductible_applies": benefit.deductible_applies,
        "deductible_left": left.deductible,
        "family_deductible_left": left.family_deductible,
        "out_of_pocket_left": room,
    }
    return {
        "code": line.code,
        "charged": line.charged,
        "paid": rest - coinsurance,
        "adjustments": {code: amount for code, amount in shares if amount},
        "plan": plan.code,
        "pricing": pricing,
    }


def to_the_cent(cents: Decimal) -> int:
    return int(cents.to_integral_value(ROUND_HALF_UP))


def _leave_what_others_paid(bill: Bill, decisions: list[LineDecision]) -> None:
    """Neither a line nor the claim is paid beyond its charge. For the claim's limit, later lines give way."""
    by_line = sum([line.others_paid for line in bill.lines])
    if not (bill.others_paid or by_line):
        return
    unpaid = sum(line.charged for line in bill.lines) - max(bill.others_paid, by_line)
    for line, decision in zip(bill.lines, decisions, strict=True):
        paid = max(min(decision["paid"], line.charged - line.others_paid, unpaid), 0)
        if paid < decision["paid"]:
            decision["adjustments"][codes.OTHERS_PAID] = decision["paid"] - paid
            decision["paid"] = paid
        unpaid -= paid
