"""The rules that pend a claim for one of its lines."""

from datetime import date, timedelta
from decimal import Decimal

from msgspec.structs import replace

from claims.rules.adjudication.pends import Pend
from claims.rules.adjudication.prices import priced_units
from claims.rules.adjudication.screening.review import Rule, Service
from claims.rules.reference.benefits import OUT, Fee, Provider, plan_year
from formats.money import amount


def unusable(service: Service) -> str:
    line = service.line
    if not line.first_day:
        return "no service date"
    if line.first_day > line.last_day:
        return "its dates in reverse"
    if not line.units or (line.units == "0" and line.charged > 0):
        return "no units"
    return "a negative charge or units" if line.charged < 0 or line.units[0] == "-" else ""


def _last_day(service: Service) -> str:
    """The last day that a line of days covers. A hospital may date several days of room and board by the first."""
    line, bill = service.line, service.review.bill
    if not (bill.is_stay and line.first_day == line.last_day < bill.statement_to):
        return line.last_day
    days = min(max(int(Decimal(line.units)), 1), _days_of(line.first_day, bill.statement_to))
    return (date.fromisoformat(line.first_day) + timedelta(days - 1)).isoformat()


def _days_of(first: str, last: str) -> int:
    return (date.fromisoformat(last) - date.fromisoformat(first)).days + 1


def crossed_boundary(service: Service) -> str:
    line = service.line
    first, last = line.first_day, _last_day(service) if line.in_days else line.last_day
    if first == last:
        return ""
    if any(first < start <= last or first <= end < last for _, start, end in service.covering):
        return "a start or end of coverage"
    review = service.review
    plans = (
        [service.plan]
        if service.plan
        else [review.reference.plan(span[0], review.member.group) for span in service.covering]
    )
    if any(plan_year(first, plan.year_start_month) != plan_year(last, plan.year_start_month) for plan in plans if plan):
        return "the end of the plan year"
    if _terms(service.provider) != _terms(review.provider_on(last)):
        return "a change of the provider's network or contract"
    if service.line.units != "1" and _terms(service.fee) != _terms(service.fee_on(last)):
        return "a change of the fee"
    return "the date of receipt" if first <= review.received < last else ""


def _terms(row: Provider | Fee | None) -> Provider | Fee | None:
    return replace(row, effective="") if row else None


def emergency_out_of_network(service: Service) -> bool:
    """Federal law gives the member in-network terms for an emergency, and the price is for the parties to settle."""
    return service.network == OUT and service.line.emergency


def non_covered_charges(service: Service) -> bool:
    return service.line.non_covered and service.by_hand is None


# For every line, before denials.
LINE_RULES: list[Rule[Service]] = [
    Rule(Pend.UNUSABLE_LINE, unusable, "It has {}."),
    Rule(Pend.SPLIT_DATES, crossed_boundary, "Its dates run across {}."),
    Rule(Pend.OUT_OF_NETWORK, emergency_out_of_network, "It is an emergency, and the provider is out of network."),
    Rule(Pend.NON_COVERED, non_covered_charges, "It has non-covered charges (SV207)."),
]


def no_terms_out_of_network(service: Service) -> str:
    return service.plan.code if service.plan and not service.network_plan else ""


def no_fee(service: Service) -> str:
    unpriced = service.fee is None and service.by_hand is None and service.percent_of_charges is None
    return f"{service.line.service} on {service.line.first_day}" if unpriced else ""


def minutes_and_base_units_disagree(service: Service) -> str:
    if not (fee := service.pricing_fee) or service.line.in_minutes == (fee.base_units is not None):
        return ""
    return "minutes, and its fee has no" if service.line.in_minutes else "units, not minutes, and its fee has"


def modifiers_without_percent(service: Service) -> str:
    if not (service.modifiers and (fee := service.pricing_fee)):
        return ""
    percents = service.review.reference.percents
    return ", ".join(each for each in service.modifiers if each != fee.modifier and each not in percents)


def too_many_units(service: Service) -> str:
    if not (fee := service.pricing_fee) or (most := fee.most_units) is None:
        return ""
    units = priced_units(service.line.units, fee.base_units)
    return f"{units:f} units, and the limit is {most}" if units > most else ""


def more_days_than_the_stay(service: Service) -> str:
    line, bill = service.line, service.review.bill
    if not (line.in_days and bill.is_stay and bill.statement_from) or service.by_hand is not None:
        return ""
    days = _days_of(bill.statement_from, bill.statement_to or bill.statement_from)
    return line.units if Decimal(line.units) > days else ""


def billed_differently_before(service: Service) -> str:
    if not service.same or service.repeats:
        return ""
    other = service.same[0]
    if other.rendering == service.line.rendering:
        return f"Claim {other.claim} has the same service priced, with other units or another charge"
    return f"Claim {other.claim} has the same service priced, and one of the two rendering NPIs fails its check digit"


# For a line that is not denied.
PRICING_RULES: list[Rule[Service]] = [
    Rule(Pend.UNKNOWN_PLAN, no_terms_out_of_network, "The plan {} has an out-of-network benefit, but no out row."),
    Rule(Pend.NO_FEE, no_fee, "There is no fee for {}."),
    Rule(Pend.MINUTES, minutes_and_base_units_disagree, "It is billed in {} base units for anesthesia."),
    Rule(Pend.MODIFIER, modifiers_without_percent, "The modifier {} may change the price, and has no percent."),
    Rule(Pend.TOO_MANY_UNITS, too_many_units, "It has {}."),
    Rule(Pend.TOO_MANY_UNITS, more_days_than_the_stay, "It has {} days, which is more than the stay has."),
    Rule(Pend.POSSIBLE_DUPLICATE, billed_differently_before, "{}."),
]


def high_amount(services: list[Service]) -> str:
    allowed, limit = sum([service.allowed for service in services]), services[0].review.reference.review_amount
    return f"{amount(allowed)} would be allowed, and the review amount is {amount(limit)}" if allowed >= limit else ""


# For all the lines that are not denied, together.
TOTAL_RULES: list[Rule[list[Service]]] = [Rule(Pend.HIGH_AMOUNT, high_amount, "{}.")]
