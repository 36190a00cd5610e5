"""Screening: which claims pend, which lines are denied, and the terms that price the rest. It moves no balance.

Each list of rules is tried in order. A rule's function gives something false if all is well, and otherwise what its
sentence needs. docs/adjudication.md has the rules in words.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Generic, NamedTuple, TypeVar

from claims.rules.adjudication import decisions as codes
from claims.rules.adjudication.decisions import amount, to_the_cent
from claims.rules.adjudication.membership import in_force, plain_name
from claims.rules.adjudication.pends import Pend, Pended, Ruling
from claims.rules.adjudication.prior_payers import PriorResult
from claims.rules.reference.benefits import Benefit, Plan, Provider, Reference
from claims.rules.remittance.payer import Payer
from claims.rules.x12.guides.segments import is_npi
from claims.rules.x12.values import ClaimFields, LineFields
from intake.rules.members.covered import Covered

NEW_CLAIM, REPLACEMENT, VOID = "1", "7", "8"  # CLM05-3
MOST_UNITS = 10  # For a code of five digits.
# They tell where on the body, by whom or why, and never change a price.
NEUTRAL_MODIFIERS = {
    *("24", "25", "33", "57", "59", "76", "77", "79", "91", "95", "96", "97", "AT", "GN", "GO", "GP", "GT", "JZ"),
    *("KX", "QW", "XE", "XP", "XS", "XU", "LT", "RT", "LC", "LD", "LM", "RC", "RI", "E1", "E2", "E3", "E4"),
    *(f"{limb}{digit}" for limb in "FT" for digit in "A123456789"),
}
_FIVE_DIGITS = re.compile("[0-9]{5}")


class PricedLine(NamedTuple):
    """A line that another claim has had priced."""

    claim: int
    units: str
    charged: int


@dataclass(slots=True)
class Review:
    """A claim, with all that screening holds it against."""

    bill: ClaimFields
    received: date
    filed: date  # For a replacement, the day on which its original was received.
    member: Covered
    reference: Reference
    ruling: Ruling
    same_service: Sequence[Sequence[PricedLine]]  # For each line.
    other_members: Sequence[Covered] = ()  # Those who are the same person.
    overlapping_stays: Sequence[int] = ()  # Claim numbers.
    override_duplicates: bool = False

    def provider_on(self, day: str) -> Provider | None:
        return self.reference.provider(self.bill["provider"]["id"], self.bill["provider"]["tax_id"], day)


class Service:
    """A line, with the coverage and the reference data that apply on its first day."""

    __slots__ = ("benefit", "by_hand", "covering", "denial", "fee", "line", "number", "plan", "review", "same")

    def __init__(self, review: Review, number: int, line: LineFields) -> None:
        self.review, self.number, self.line, self.same = review, number, line, review.same_service[number - 1]
        reference, group, code, day = review.reference, review.member.group, line["service"], line["first_day"]
        self.covering: list[Sequence[str]] = []  # The spans of plans that have a benefit for it.
        self.plan: Plan | None = None
        self.benefit: Benefit | None = None
        for span in review.member.coverage:
            if benefit := reference.benefit(span[0], group, code, day):
                self.covering.append(span)
                if self.benefit is None and in_force(span, day):
                    self.plan, self.benefit = reference.plan(span[0], group, day), benefit
        self.fee = reference.fee(code, day)
        self.by_hand = review.ruling["prices"].get(str(number))
        self.denial = ""

    @property
    def allowed(self) -> int:
        price, units = self.by_hand, self.line["units"]
        if price is None:
            fee = self.fee or 0  # Only a line with no charge passes without one.
            price = fee if units == "1" else to_the_cent(fee * Decimal(units))
        return min(self.line["charged"], price)

    @property
    def repeats(self) -> int | None:
        """The first other claim that has this service priced, with the same units and charge."""
        for other in self.same:
            if other.units == self.line["units"] and other.charged == self.line["charged"]:
                return other.claim
        return None


Subject = TypeVar("Subject")


class Rule(NamedTuple, Generic[Subject]):
    code: Pend
    finds: Callable[[Subject], object]
    sentence: str


# The claim


def names_another_payer(review: Review) -> str:
    return other_payer(review.bill, review.reference.payer)


def other_payer(bill: ClaimFields, payer: Payer) -> str:
    if not payer.id or bill["payer_id"].casefold() == payer.id.casefold():
        return ""
    is_ours = payer.name and plain_name(bill["payer_name"]) == plain_name(payer.name)
    return "" if is_ours else f"{bill['payer_name']} ({bill['payer_id']})"


def foreign_currency(review: Review) -> str:
    return "" if review.bill["currency"] == "USD" else review.bill["currency"]


def unhandled_frequency(review: Review) -> str:
    frequency = review.bill["frequency"]
    return "" if frequency in (NEW_CLAIM, REPLACEMENT, VOID) else frequency or "empty"


def new_but_names_an_original(review: Review) -> bool:
    """It may be meant as a correction, and paying it as new would pay for the visit twice."""
    return review.bill["frequency"] == NEW_CLAIM and bool(review.bill["original_claim"].strip())


def both_names_differ(review: Review) -> bool:
    patient, member = review.bill["patient"], review.member
    return (
        bool(member.first_name or member.last_name)
        and plain_name(patient["last"]) != plain_name(member.last_name)
        and plain_name(patient["first"]) != plain_name(member.first_name)
    )


def after_death(review: Review) -> bool:
    died = review.bill["died"]
    return bool(died) and any(line["first_day"] > died for line in review.bill["lines"])


def unknown_plan(review: Review) -> str:
    member = review.member
    for day in sorted({line["first_day"] for line in review.bill["lines"]}):
        for span in member.coverage:
            if in_force(span, day) and review.reference.plan(span[0], member.group, day) is None:
                return f"{span[0]} on {day}"
    return ""


def covered_as_another_member(review: Review) -> int | None:
    """Dental coverage elsewhere does not bear on a medical claim, but a plan that is unknown may."""
    reference = review.reference
    for other in review.other_members:
        for line in review.bill["lines"]:
            code, day = line["service"], line["first_day"]
            for plan in (span[0] for span in other.coverage if in_force(span, day)):
                if reference.benefit(plan, other.group, code, day) or not reference.plan(plan, other.group, day):
                    return other.id
    return None


def invalid_npi(review: Review) -> bool:
    """The NPI names the payee and is in the duplicate key, so a mistyped one could be paid, and paid again."""
    npi = review.bill["provider"]["id"]
    return bool(npi) and not is_npi(npi)


def unknown_provider(review: Review) -> str:
    """A known NPI under another tax id may be a try at redirecting a payment, so the examiner is told which it is."""
    days = (line["first_day"] for line in review.bill["lines"] if review.reference.lists_providers)
    if not (unlisted := [day for day in days if day and not review.provider_on(day)]):
        return ""
    provider = review.bill["provider"]
    if not (tax_ids := review.reference.tax_ids(provider["id"])):
        return "is not among the providers"
    if provider["tax_id"].replace("-", "") in tax_ids:
        return f"is among the providers, but not yet on {min(unlisted)}"
    return "is among the providers, but under another tax id than this claim's"


def not_assigned(review: Review) -> bool:
    return not review.bill["assigned"]


def accident_marks(review: Review) -> str:
    return ", ".join(review.bill["accident_marks"])


def no_prior_result(review: Review) -> bool:
    return review.bill["prior_result"] == PriorResult.MISSING


def unclear_prior_result(review: Review) -> bool:
    return review.bill["prior_result"] == PriorResult.UNCLEAR


def overlapping_stays(review: Review) -> str:
    return ", ".join(map(str, review.overlapping_stays))


def unhandled_parts(review: Review) -> str:
    return ", ".join(review.bill["unhandled_parts"])


CLAIM_RULES: list[Rule[Review]] = [
    Rule(Pend.OTHER_PAYER, names_another_payer, "The claim is addressed to {}, which is not this company's payer."),
    Rule(Pend.CURRENCY, foreign_currency, "The amounts are in {}, and only US dollars are paid."),
    Rule(Pend.FREQUENCY, unhandled_frequency, "The frequency (CLM05-3) is {}. Only 1, 7 and 8 are handled."),
    Rule(Pend.FREQUENCY, new_but_names_an_original, "It is billed as new (CLM05-3), but names an original (REF*F8)."),
    Rule(Pend.OTHER_NAME, both_names_differ, "The id and birth date are the member's, but neither name is."),
    Rule(Pend.AFTER_DEATH, after_death, "A service is dated after the patient's death (PAT06)."),
    Rule(Pend.UNKNOWN_PLAN, unknown_plan, "The member has the plan {}, and no row of that plan is effective then."),
    Rule(Pend.OTHER_COVERAGE, covered_as_another_member, "The patient is also covered as member {}."),
    Rule(Pend.INVALID_NPI, invalid_npi, "The billing provider's NPI fails its check digit."),
    Rule(Pend.UNKNOWN_PROVIDER, unknown_provider, "The billing NPI {}."),
    Rule(Pend.NOT_ASSIGNED, not_assigned, "CLM08 does not assign the benefits to the provider."),
    Rule(Pend.ACCIDENT, accident_marks, "The claim marks a work injury or an accident ({}). Another insurer may owe."),
    Rule(Pend.NO_PRIOR_RESULT, no_prior_result, "Another payer comes first, and we are not billed after its result."),
    Rule(
        Pend.UNCLEAR_PRIOR_RESULT,
        unclear_prior_result,
        "The other payers' amounts do not fit the charges or the order of payment, so what is owed is unknown.",
    ),
    Rule(Pend.OVERLAPPING_STAY, overlapping_stays, "The stay overlaps the member's stay in claim {}."),
    Rule(Pend.UNHANDLED_PART, unhandled_parts, "The claim has {}, which no rule handles and which may change the pay."),
]


# Any line


def unusable(service: Service) -> bool:
    line = service.line
    no_units = not line["units"] or line["units"][0] == "-" or (line["units"] == "0" and line["charged"] > 0)
    return no_units or line["charged"] < 0 or not "" < line["first_day"] <= line["last_day"]


def _last_day(service: Service) -> str:
    """A hospital may date several days of room and board by the first alone."""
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
    return "the date of receipt" if first <= service.review.received.isoformat() < last else ""


def non_covered_charges(service: Service) -> bool:
    return service.line["non_covered"] and service.by_hand is None


LINE_RULES: list[Rule[Service]] = [
    Rule(Pend.UNUSABLE_LINE, unusable, "It has no service date or units, dates in reverse, or a negative amount."),
    Rule(Pend.SPLIT_DATES, crossed_boundary, "Its dates run across {}."),
    Rule(Pend.NON_COVERED, non_covered_charges, "It has non-covered charges (SV207)."),
]


# Denials. Their sentences are `decisions.LABELS`.


def after_receipt(service: Service) -> bool:
    return service.line["first_day"] > service.review.received.isoformat()


def no_benefit(service: Service) -> bool:
    return not service.covering


def before_coverage(service: Service) -> bool:
    return not service.benefit and all(service.line["first_day"] < start for _, start, _ in service.covering)


def after_coverage(service: Service) -> bool:
    return not service.benefit


def filed_late(service: Service) -> bool:
    assert service.plan
    return (service.review.filed - date.fromisoformat(service.line["first_day"])).days > service.plan.filing_days


def duplicate(service: Service) -> bool:
    return bool(service.same and service.repeats) and not service.review.override_duplicates


DENIALS: list[tuple[str, Callable[[Service], bool]]] = [
    (codes.AFTER_RECEIPT, after_receipt),
    (codes.NO_BENEFIT, no_benefit),
    (codes.BEFORE_COVERAGE, before_coverage),
    (codes.AFTER_COVERAGE, after_coverage),
    (codes.FILED_LATE, filed_late),
    (codes.DUPLICATE, duplicate),
]


# A line that has a charge, and that no denial applies to


def out_of_network(service: Service) -> str:
    for day in (service.line["first_day"], service.line["last_day"]):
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


def screen(review: Review) -> list[Service]:
    """The claim's lines, each with its denial or else the terms that price it. Or it raises Pended."""
    accepted = review.ruling["accepted"]
    for code, finds, sentence in CLAIM_RULES:
        if (found := finds(review)) and code not in accepted:
            raise Pended(code, sentence.format(found))
    services = [Service(review, number, line) for number, line in enumerate(review.bill["lines"], 1)]
    _try_on_lines(LINE_RULES, services, accepted)
    for service in services:
        for denial, applies in DENIALS:
            if applies(service):
                service.denial = denial
                break
    passing = [service for service in services if not service.denial]
    _try_on_lines(PRICING_RULES, [service for service in passing if service.line["charged"]], accepted)
    allowed, limit = sum([service.allowed for service in passing]), review.reference.review_amount
    if passing and allowed >= limit and Pend.HIGH_AMOUNT not in accepted:
        raise Pended(Pend.HIGH_AMOUNT, f"{amount(allowed)} would be allowed, and ClaimReviewAmount is {amount(limit)}.")
    return services


def _try_on_lines(rules: list[Rule[Service]], services: list[Service], accepted: list[str]) -> None:
    """The examiner is told of every line that fails a rule, since accepting the reason lets them all pass."""
    for code, finds, sentence in rules:
        if any(map(finds, services)) and code not in accepted:
            failed = (f"Line {each.number}: {sentence.format(found)}" for each in services if (found := finds(each)))
            raise Pended(code, " ".join(failed))
