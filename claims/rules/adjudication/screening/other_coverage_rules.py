"""The rules that pend a claim whose patient is covered as another member too."""

from claims.rules.adjudication.membership import in_force
from claims.rules.adjudication.other_coverage import OtherMember, billed_alike, priced_before
from claims.rules.adjudication.pends import Pend
from claims.rules.adjudication.screening.review import Review, Rule
from claims.rules.x12.values import LineFields
from intake.rules.members.covered import Covered


def _covers(review: Review, member: Covered, line: LineFields) -> bool:
    """Coverage counts if its plan has a benefit for the service, or is unknown."""
    reference, day, modifiers = review.reference, line.first_day, tuple(map(str.upper, line.modifiers))
    return any(
        reference.benefit(span[0], member.group, line.service, day, modifiers)
        or not reference.plan(span[0], member.group, day)
        for span in member.coverage
        if in_force(span, day)
    )


def _covered_twice(review: Review) -> list[tuple[int, LineFields, OtherMember]]:
    """Each line that another member's coverage holds, with its index."""
    found = []
    for other in review.other_members:
        for index, line in enumerate(review.bill.lines):
            if _covers(review, other.member, line):
                found.append((index, line, other))
    return found


def no_order(review: Review) -> int | None:
    for _, line, other in _covered_twice(review):
        if other.pays_first(line.first_day) is None:
            return other.member.id
    return None


def first_but_billed_as_second(review: Review) -> int | None:
    """Paying after the second coverage, which in turn pays after this one, would leave the service underpaid."""
    for _, line, other in _covered_twice(review):
        if other.pays_first(line.first_day) is False and line.owed is not None and not line.paid_before:
            return other.member.id
    return None


def first_has_not_decided(review: Review) -> str:
    """A denial that leaves nothing to the patient, as for missing information, does not say what is owed."""
    for index, line, other in _covered_twice(review):
        if other.pays_first(line.first_day) and line.charged and _covers(review, review.member, line):
            priced = priced_before(review.bill, review.member.id, [other])[index]
            denied = [each for each in other.decided(review.bill, line) if "pricing" not in each.decision]
            if not priced and not any(each.left_to_patient for each in denied):
                return f"member {other.member.id} pays first, and has priced no claim for line {index + 1}"
    return ""


def first_was_billed_otherwise(review: Review) -> int | None:
    if not review.other_members:
        return None
    befores = priced_before(review.bill, review.member.id, review.other_members)
    for line, before in zip(review.bill.lines, befores, strict=True):
        for each in before:
            if not billed_alike(each.billed, line):
                return each.claim
    return None


OTHER_COVERAGE_RULES: list[Rule[Review]] = [
    Rule(Pend.OTHER_COVERAGE, no_order, "The patient is also covered as member {}. Record which coverage pays first."),
    Rule(
        Pend.OTHER_ORDER,
        first_but_billed_as_second,
        "This coverage pays before that of member {}, but the claim reports an earlier payer's result.",
    ),
    Rule(
        Pend.FIRST_COVERAGE,
        first_has_not_decided,
        "The patient's coverage as {}. This claim is adjudicated by itself once that has happened.",
    ),
    Rule(
        Pend.FIRST_COVERAGE,
        first_was_billed_otherwise,
        "The patient's other coverage paid claim {} for the same service, with other units or another charge.",
    ),
]
