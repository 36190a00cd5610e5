"""What a screening rule is, and what it is given: a claim under review, or one of its services."""

from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from typing import Generic, TypeVar

from msgspec import Struct

from claims.rules.adjudication.accumulators import Accumulators, Entry, Visit
from claims.rules.adjudication.membership import in_force
from claims.rules.adjudication.other_coverage import OtherMember
from claims.rules.adjudication.pends import Pend, Pended, Ruling
from claims.rules.adjudication.prices import by_fee, percent_of, priced_units
from claims.rules.reference.benefits import IN, OUT, Benefit, Fee, Plan, Provider, Reference, plan_year
from claims.rules.x12.values import ClaimFields, LineFields
from intake.rules.members.covered import Covered


class PricedLine(Struct, gc=False):
    """A priced line of another claim, which a new line may duplicate."""

    claim: int
    units: str
    charged: int
    rendering: str


class Review(Struct):
    """A claim, with the member, the reference data and the other claims against which it is screened."""

    bill: ClaimFields
    received: str  # ISO, as service dates are.
    filed: date  # For a replacement, the day on which the original was received.
    member: Covered
    reference: Reference
    ruling: Ruling
    same_service: Sequence[Sequence[PricedLine]]  # For each line, other claims' lines for that service.
    accumulators: Accumulators
    taken_back: Sequence[Entry] = ()  # The entries of the claim that this one replaces.
    other_members: Sequence[OtherMember] = ()  # Members of other families who are the same person.
    overlapping_stays: Sequence[int] = ()  # Claim numbers.
    override_duplicates: bool = False
    providers: dict[str, Provider | None] = {}  # The billing provider's row on each line's first day.

    def __post_init__(self) -> None:
        for line in self.bill.lines:
            if line.first_day not in self.providers:
                self.providers[line.first_day] = self.provider_on(line.first_day)

    def provider_on(self, day: str) -> Provider | None:
        billing = self.bill.provider
        return self.reference.provider(billing.id, billing.tax_id, day)


class Service:
    """A line, with the coverage and the reference data that apply on its first day.

    `plan` and `benefit` are the in-network rows, which say whether the line is covered, and hold its limits.
    `network_plan` and `network_benefit` are those of the provider's network, which say what the member pays.
    """

    __slots__ = (
        *("allowed", "benefit", "by_hand", "covering", "denial", "fee", "line", "modifiers", "network"),
        *("network_benefit", "network_plan", "number", "other_visits", "passed_before", "plan", "pricing_fee"),
        *("provider", "review", "same"),
    )

    def __init__(self, review: Review, number: int, line: LineFields) -> None:
        self.review, self.number, self.line, self.same = review, number, line, review.same_service[number - 1]
        reference, group, code, day = review.reference, review.member.group, line.service, line.first_day
        self.modifiers = modifiers = tuple(map(str.upper, line.modifiers)) if line.modifiers else ()
        self.covering: list[Sequence[str]] = []  # The member's coverage under plans with a benefit for the line.
        self.plan: Plan | None = None
        self.benefit: Benefit | None = None
        for span in review.member.coverage:
            if benefit := reference.benefit(span[0], group, code, day, modifiers):
                self.covering.append(span)
                if self.benefit is None and in_force(span, day):
                    self.plan, self.benefit = reference.plan(span[0], group, day), benefit
        self.provider = provider = review.providers[day]
        is_out = provider and not provider.in_network and Pend.OUT_OF_NETWORK not in review.ruling["accepted"]
        self.network = OUT if is_out else IN
        self.network_plan: Plan | None = self.plan
        self.network_benefit: Benefit | None = self.benefit
        if is_out and self.plan:
            self.network_plan = reference.plan(self.plan.code, group, day, OUT)
            self.network_benefit = reference.benefit(self.plan.code, group, code, day, modifiers, OUT)
        self.fee = self.fee_on(day)
        self.by_hand = prices.get(str(number)) if (prices := review.ruling["prices"]) else None
        self.pricing_fee = self.fee if self.by_hand is None else None
        self.denial = ""
        self.allowed = 0  # Screening works it out, once the line is known to have a price.
        self.passed_before: Sequence[Service] = ()  # The claim's earlier lines that no denial applies to.
        self.other_visits: Sequence[str] = ()  # Under a benefit with a limit of visits, as `count_visits` found them.

    def fee_on(self, day: str) -> Fee | None:
        contract = self.provider.contract if self.provider else ""
        return self.review.reference.fee(self.line.service, day, contract, self.modifiers)

    @property
    def percent_of_charges(self) -> Decimal | None:
        return self.provider.percent_of_charges if self.provider else None

    def percents(self, fee: Fee) -> list[tuple[str, Decimal]]:
        """The modifiers that change the fee, with their percents. One with none passes only if an examiner accepts."""
        known = self.review.reference.percents
        return [(each, known[each]) for each in self.modifiers if each != fee.modifier and known.get(each, 100) != 100]

    def price(self) -> int:
        """The amount to allow: the examiner's price, the fee or the percent of charges, up to the charge."""
        charged, units, fee = self.line.charged, self.line.units, self.fee
        if self.by_hand is not None:
            price = self.by_hand
        elif fee is None:
            assert self.percent_of_charges is not None
            price = percent_of(charged, self.percent_of_charges)
        elif units == "1" and not self.modifiers and fee.base_units is None:
            price = fee.amount
        else:
            percents = [percent for _, percent in self.percents(fee)]
            price = by_fee(fee.amount, priced_units(units, fee.base_units), percents)
        return price if price < charged else charged

    @property
    def year(self) -> int:
        assert self.plan
        return plan_year(self.line.first_day, self.plan.year_start_month)

    def count_visits(self) -> int:
        """Find the other dates in the plan year on which the member has a priced line under this line's benefit.

        A line counts under the benefit of its own day. A new row for the same codes does not restart the count.
        """
        assert self.plan and self.benefit
        review, plan, day = self.review, self.plan.code, self.line.first_day
        visits = review.accumulators.visits(review.member.id, self.plan, self.year, review.taken_back)
        visits += [
            Visit(each.line.first_day, each.line.service, each.modifiers)
            for each in self.passed_before
            if each.plan and each.plan.code == plan and each.year == self.year
        ]
        days = {
            visit.day
            for visit in visits
            if self.benefit.same_services(
                review.reference.benefit(plan, review.member.group, visit.code, visit.day, visit.modifiers)
            )
        }
        self.other_visits = sorted(days - {day})
        return len(self.other_visits)

    @property
    def repeats(self) -> int | None:
        """The first other claim that has this service priced, with the same units, charge and rendering NPI."""
        line = self.line
        for other in self.same:
            if (other.units, other.charged, other.rendering) == (line.units, line.charged, line.rendering):
                return other.claim
        return None


Subject = TypeVar("Subject")


class Rule(Struct, Generic[Subject]):
    """One reason to pend. `finds` gives something false if all is well, or else the value for `sentence`'s {}."""

    code: Pend
    finds: Callable[[Subject], object]
    sentence: str


def pend_by(rules: list[Rule[Subject]], subject: Subject, accepted: list[str], **named: object) -> None:
    """Raise Pended for the first rule that finds a fault which no examiner has accepted."""
    for rule in rules:
        if (found := rule.finds(subject)) and rule.code not in accepted:
            raise Pended(rule.code, rule.sentence.format(found, **named))
