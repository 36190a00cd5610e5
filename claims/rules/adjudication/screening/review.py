"""What a screening rule is, and what it is given: a claim under review, or one of its services."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Generic, NamedTuple, TypeVar

from claims.rules.adjudication.decisions import to_the_cent
from claims.rules.adjudication.membership import in_force
from claims.rules.adjudication.pends import Pend, Pended, Ruling
from claims.rules.reference.benefits import Benefit, Plan, Provider, Reference
from claims.rules.x12.values import ClaimFields, LineFields
from intake.rules.members.covered import Covered


class PricedLine(NamedTuple):
    """A priced line of another claim, which a new line may duplicate."""

    claim: int
    units: str
    charged: int


@dataclass(slots=True)
class Review:
    """A claim, with the member, the reference data and the other claims against which it is screened."""

    bill: ClaimFields
    received: str  # ISO, as service dates are.
    filed: date  # For a replacement, the day on which the original was received.
    member: Covered
    reference: Reference
    ruling: Ruling
    same_service: Sequence[Sequence[PricedLine]]  # For each line, other claims' lines for that service.
    other_members: Sequence[Covered] = ()  # Members of other families who are the same person.
    overlapping_stays: Sequence[int] = ()  # Claim numbers.
    override_duplicates: bool = False
    days: list[str] = field(init=False)  # The lines' first service dates, in order.

    def __post_init__(self) -> None:
        self.days = sorted({line["first_day"] for line in self.bill["lines"]})

    def provider_on(self, day: str) -> Provider | None:
        return self.reference.provider(self.bill["provider"]["id"], self.bill["provider"]["tax_id"], day)


class Service:
    """A line, with the coverage and the reference data that apply on its first day."""

    __slots__ = ("benefit", "by_hand", "covering", "denial", "fee", "line", "number", "plan", "review", "same")

    def __init__(self, review: Review, number: int, line: LineFields) -> None:
        self.review, self.number, self.line, self.same = review, number, line, review.same_service[number - 1]
        reference, group, code, day = review.reference, review.member.group, line["service"], line["first_day"]
        self.covering: list[Sequence[str]] = []  # The member's coverage under plans with a benefit for the line.
        self.plan: Plan | None = None
        self.benefit: Benefit | None = None
        for span in review.member.coverage:
            if benefit := reference.benefit(span[0], group, code, day):
                self.covering.append(span)
                if self.benefit is None and in_force(span, day):
                    self.plan, self.benefit = reference.plan(span[0], group, day), benefit
        self.fee = reference.fee(code, day)
        self.by_hand = prices.get(str(number)) if (prices := review.ruling["prices"]) else None
        self.denial = ""

    @property
    def allowed(self) -> int:
        price, units = self.by_hand, self.line["units"]
        if price is None:
            fee = self.fee or 0  # Only a line with no charge passes screening without a fee.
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
    """One reason to pend. `finds` gives something false if all is well, or else the value for `sentence`'s {}."""

    code: Pend
    finds: Callable[[Subject], object]
    sentence: str


def pend_by(rules: list[Rule[Subject]], subject: Subject, accepted: list[str], **named: object) -> None:
    """Raise Pended for the first rule that finds a fault which no examiner has accepted."""
    for code, finds, sentence in rules:
        if (found := finds(subject)) and code not in accepted:
            raise Pended(code, sentence.format(found, **named))
