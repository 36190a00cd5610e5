"""The rules that pend a claim for one of its lines."""

import re
from datetime import date, timedelta
from decimal import Decimal

from claims.rules.adjudication.decisions import amount
from claims.rules.adjudication.pends import Pend
from claims.rules.adjudication.screening.review import Rule, Service

MOST_UNITS = 10  # For a code of five digits.
# These modifiers say where on the body, by whom or why a service was done, and never change its price.
NEUTRAL_MODIFIERS = {
    *("24", "25", "33", "57", "59", "76", "77", "79", "91", "95", "96", "97", "AT", "GN", "GO", "GP", "GT", "JZ"),
    *("KX", "QW", "XE", "XP", "XS", "XU", "LT", "RT", "LC", "LD", "LM", "RC", "RI", "E1", "E2", "E3", "E4"),
    *(f"{limb}{digit}" for limb in "FT" for digit in "A123456789"),
}
_FIVE_DIGITS = re.compile("[0-9]{5}")


def unusable(service: Service) -> bool:
    line = service.line
    no_units = not line["units"] or line["units"][0] == "-" or (line["units"] == "0" and line["charged"] > 0)
    return no_units or line["charged"] < 0 or not "" < line["first_day"] <= line["last_day"]


def _last_day(service: Service) -> str:
    """The last day that a line covers. A hospital may date several days of room and board by the first."""
    line, bill = service.line, service.review.bill
    if not (line["in_days"] and bill["is_stay"] and line["first_day"] == line["last_day"] < bill["statement_to"]):
        return line["last_day"]
    days = min(max(int(Decimal(line["units"])), 1), _days_of(line["first_day"], bill["statement_to"]))
    return (date.fromisoformat(line["first_day"]) + timedelta(days - 1)).isoformat()


def _days_of(first: str, last: str) -> int:
    return (date.fromisoformat(last) - date.fromisoformat(first)).days + 1


def crossed_boundary(service: Service) -> str:
    first, last = service.line["first_day"], _last_day(service)
    if first == last:
        return ""
    if any(first < start <= last or first <= end < last for _, start, end in service.covering):
        return "a start or end of coverage"
    if first[:4] != last[:4]:
        return "the end of the plan year"
    if service.line["units"] != "1" and service.fee != service.review.reference.fee(service.line["service"], last):
        return "a change of the fee"
    return "the date of receipt" if first <= service.review.received < last else ""


def non_covered_charges(service: Service) -> bool:
    return service.line["non_covered"] and service.by_hand is None


# For every line, before denials.
LINE_RULES: list[Rule[Service]] = [
    Rule(Pend.UNUSABLE_LINE, unusable, "It has no service date or units, dates in reverse, or a negative amount."),
    Rule(Pend.SPLIT_DATES, crossed_boundary, "Its dates run across {}."),
    Rule(Pend.NON_COVERED, non_covered_charges, "It has non-covered charges (SV207)."),
]


def out_of_network(service: Service) -> str:
    for day in (
        (service.line["first_day"], service.line["last_day"]) if service.review.reference.lists_providers else ()
    ):
        if (provider := service.review.provider_on(day)) and not provider.in_network:
            return day
    return ""


def no_fee(service: Service) -> str:
    unpriced = service.fee is None and service.by_hand is None
    return f"{service.line['service']} on {service.line['first_day']}" if unpriced else ""


def in_minutes(service: Service) -> bool:
    return service.line["in_minutes"] and service.by_hand is None


def pricing_modifiers(service: Service) -> str:
    if service.by_hand is not None or not service.line["modifiers"]:
        return ""
    return ", ".join(each for each in service.line["modifiers"] if each.upper() not in NEUTRAL_MODIFIERS)


def too_many_units(service: Service) -> str:
    units = service.line["units"]
    limited = units != "1" and service.by_hand is None and _FIVE_DIGITS.fullmatch(service.line["service"])
    return units if limited and Decimal(units) > MOST_UNITS else ""


def more_days_than_the_stay(service: Service) -> str:
    line, bill = service.line, service.review.bill
    if not (line["in_days"] and bill["is_stay"] and bill["statement_from"]) or service.by_hand is not None:
        return ""
    days = _days_of(bill["statement_from"], bill["statement_to"] or bill["statement_from"])
    return line["units"] if Decimal(line["units"]) > days else ""


def billed_differently_before(service: Service) -> int | None:
    return service.same[0].claim if service.same and not service.repeats else None


# For a line that has a charge and is not denied.
PRICING_RULES: list[Rule[Service]] = [
    Rule(
        Pend.OUT_OF_NETWORK, out_of_network, "The provider is out of network on {}, and plans have no terms for that."
    ),
    Rule(Pend.MINUTES, in_minutes, "It is billed in minutes, and fees have no base units for anesthesia."),
    Rule(Pend.NO_FEE, no_fee, "There is no fee for {}."),
    Rule(Pend.MODIFIER, pricing_modifiers, "The modifier {} may change the price, and has no percent."),
    Rule(Pend.TOO_MANY_UNITS, too_many_units, f"It has {{}} units, and the limit is {MOST_UNITS}."),
    Rule(Pend.TOO_MANY_UNITS, more_days_than_the_stay, "It has {} days, which is more than the stay has."),
    Rule(
        Pend.POSSIBLE_DUPLICATE,
        billed_differently_before,
        "Claim {} has the same service priced, with other units or another charge.",
    ),
]


def high_amount(services: list[Service]) -> str:
    allowed, limit = sum([service.allowed for service in services]), services[0].review.reference.review_amount
    return f"{amount(allowed)} would be allowed, and ClaimReviewAmount is {amount(limit)}" if allowed >= limit else ""


# For all the lines that are not denied, together.
TOTAL_RULES: list[Rule[list[Service]]] = [Rule(Pend.HIGH_AMOUNT, high_amount, "{}.")]
