"""How each amount of a line's decision came about, in plain words."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from claims.rules.adjudication import decisions as codes
from claims.rules.adjudication.decisions import LABELS, LineDecision, Pricing, amount, to_the_cent


class Circumstances(NamedTuple):
    """The facts that an explanation needs and that the stored decision lacks."""

    units: str
    day: date | None
    received: date
    coverage: str  # In words.
    prior_payers_paid: int  # On the whole claim.


class Step(NamedTuple):
    """One sentence of an explanation. A line's charge, less the amounts of its steps, is what the plan pays."""

    code: str
    cents: int
    why: str
    other_claim: int | None = None


def explain(line: LineDecision, known: Circumstances) -> list[Step]:
    other = line.get("duplicate_of")
    if "pricing" not in line:
        return [Step(code, cents, _denial(code, line, known), other) for code, cents in line["adjustments"].items()]
    if "as_primary" in line:
        steps = list(_secondary(line, known))
    else:
        steps = [Step(code, line["adjustments"].get(code, 0), why) for code, why in _priced(line, known)]
    overridden = Step("", 0, "Another claim has the same service, but an examiner had this one priced too.", other)
    return [overridden, *steps] if other else steps


def _secondary(line: LineDecision, known: Circumstances) -> Iterator[Step]:
    """Explain a secondary claim's line: what the plan would pay as primary, and then how the charge is divided."""
    shares, alone = line["adjustments"], line["charged"] - sum(line["as_primary"].values())
    as_primary: LineDecision = {**line, "paid": alone, "adjustments": line["as_primary"]}
    yield from (Step("", 0, why) for _, why in _priced(as_primary, known))
    settled = shares.get(codes.PRIOR_PAYERS, 0)
    why = f"Alone, the plan would pay {amount(alone)}. The payer before us left {amount(line['charged'] - settled)}"
    yield Step(codes.PRIOR_PAYERS, settled, f"{why} to the patient, and the plan pays the lesser.")
    for code, cents in shares.items():
        if code != codes.PRIOR_PAYERS:
            yield Step(code, cents, f"Of what is still owed: {LABELS[code].lower()}.")


def _denial(code: str, line: LineDecision, known: Circumstances) -> str:
    why = f"{LABELS[code]}."
    if code in (codes.NO_BENEFIT, codes.BEFORE_COVERAGE, codes.AFTER_COVERAGE) and known.day and known.coverage:
        return f"{why} It is dated {known.day}, and the member's coverage was {known.coverage}."
    if code == codes.FILED_LATE and "filing_days" in line and known.day:
        return (
            f"{why} It was received on {known.received}, {(known.received - known.day).days} days after the service,"
            f" and the plan allows {line['filing_days']}."
        )
    return why


def _priced(line: LineDecision, known: Circumstances) -> Iterator[tuple[str, str]]:
    pricing = line["pricing"]
    copay, deductible, coinsurance, others = (
        line["adjustments"].get(code, 0)
        for code in (codes.COPAY, codes.DEDUCTIBLE, codes.COINSURANCE, codes.PRIOR_PAYERS)
    )
    rest, left = pricing["allowed"], pricing["out_of_pocket_left"]
    room = rest if left is None else left
    yield codes.OVER_FEE, _allowed(pricing, known.units, line["charged"])
    if pricing["copay"]:
        yield codes.COPAY, _copay(pricing, copay)
    rest, room = rest - copay, room - copay
    if pricing["deductible_applies"]:
        yield codes.DEDUCTIBLE, _deductible(pricing, deductible, rest, room)
    rest, room = rest - deductible, room - deductible
    if (percent := Decimal(pricing["coinsurance_percent"])) and rest:
        due = to_the_cent(rest * percent / 100)
        why = f"Coinsurance is {percent.normalize():f}% of the remaining {amount(rest)}, which is {amount(due)}."
        yield codes.COINSURANCE, why + (_at_the_limit(room) if coinsurance < due else "")
    if others:
        why = f"Alone, the plan would pay {amount(line['paid'] + others)}. Other payers paid"
        yield codes.PRIOR_PAYERS, f"{why} {amount(known.prior_payers_paid)} of the claim, and no charge is paid twice."


def _allowed(pricing: Pricing, units: str, charged: int) -> str:
    if not charged:
        return "The line has no charge, so it needs no fee."
    most = to_the_cent(pricing["fee"] * Decimal(units))
    fee = f"The fee is {amount(pricing['fee'])} \N{MULTIPLICATION SIGN} {units} = {amount(most)}."
    if "by_hand" in pricing:
        fee = f"An examiner set the price at {amount(pricing['by_hand'])}."
    if charged > pricing["allowed"]:
        return f"{fee} That is allowed, and the provider writes off the rest of the charge."
    return f"{fee} The charge is no more than that, so all {amount(charged)} is allowed."


def _copay(pricing: Pricing, charged: int) -> str:
    why = f"The copay is {amount(pricing['copay'])}."
    if charged == pricing["copay"]:
        return why
    if charged == pricing["out_of_pocket_left"]:
        return why + _at_the_limit(charged)
    if charged == pricing["allowed"]:
        return f"{why} It is never more than the allowed amount."
    return f"{why} It fell on an earlier line."


def _deductible(pricing: Pricing, charged: int, rest: int, room: int) -> str:
    own, family = pricing["deductible_left"], pricing["family_deductible_left"]
    why = f"{amount(own)} was left of the member's deductible, and {amount(family)} of the family's."
    if charged < min(rest, own, family):
        return why + _at_the_limit(room)
    return why + (f" It takes all of the remaining {amount(rest)}." if charged == rest > 0 else "")


def _at_the_limit(room: int) -> str:
    return f" But {f'only {amount(room)}' if room else 'nothing'} was left of the member's out-of-pocket maximum."
