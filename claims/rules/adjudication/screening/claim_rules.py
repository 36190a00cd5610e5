"""The rules that pend a claim for what it says as a whole: its payer, patient, provider and other insurance."""

from datetime import date

from claims.rules.adjudication.membership import in_force, plain_name
from claims.rules.adjudication.pends import Pend
from claims.rules.adjudication.prior_payers import PriorResult
from claims.rules.adjudication.records import NEW_CLAIM, REPLACEMENT, VOID
from claims.rules.adjudication.screening.other_coverage_rules import OTHER_COVERAGE_RULES
from claims.rules.adjudication.screening.review import Review, Rule
from claims.rules.remittance.payer import Payer
from claims.rules.x12.guides.segments import is_npi
from claims.rules.x12.meanings import FREQUENCIES, parts_in_words, with_meaning
from claims.rules.x12.values import ClaimFields

# Hospitals bill the tests of these days with the stay, as Medicare's three-day payment window has them do.
DAYS_BEFORE_A_STAY = 3
MISSING, UNCLEAR = PriorResult.MISSING.value, PriorResult.UNCLEAR.value


def names_another_payer(review: Review) -> str:
    return other_payer(review.bill, review.reference.payer)


def other_payer(bill: ClaimFields, payer: Payer) -> str:
    if not payer.id or bill.payer_id.casefold() == payer.id.casefold():
        return ""
    is_ours = payer.name and plain_name(bill.payer_name) == plain_name(payer.name)
    return "" if is_ours else f"{bill.payer_name} ({bill.payer_id})"


def foreign_currency(review: Review) -> str:
    return "" if review.bill.currency == "USD" else review.bill.currency


def unhandled_frequency(review: Review) -> str:
    frequency = review.bill.frequency
    return "" if frequency in (NEW_CLAIM, REPLACEMENT, VOID) else with_meaning(frequency, FREQUENCIES) or "empty"


def new_but_names_an_original(review: Review) -> bool:
    """The claim may be meant as a correction, and paying it as new would pay for the visit twice."""
    return review.bill.frequency == NEW_CLAIM and bool(review.bill.original_claim.strip())


def both_names_differ(review: Review) -> bool:
    patient, member = review.bill.patient, review.member
    return (
        bool(member.first_name or member.last_name)
        and plain_name(patient.last) != plain_name(member.last_name)
        and plain_name(patient.first) != plain_name(member.first_name)
    )


def after_death(review: Review) -> bool:
    return bool(review.bill.died) and max(review.providers, default="") > review.bill.died


def unknown_plan(review: Review) -> str:
    member = review.member
    for day in sorted(review.providers):
        for span in member.coverage:
            if review.reference.plan(span[0], member.group, day) is None and in_force(span, day):
                return f"{span[0]} on {day}"
    return ""


def invalid_npi(review: Review) -> bool:
    """The NPI names the payee and is in the duplicate key, so a mistyped one could be paid, and paid again."""
    npi = review.bill.provider.id
    return bool(npi) and not is_npi(npi)


def unknown_provider(review: Review) -> str:
    """A known NPI under another tax id may be an attempt to redirect a payment, so the message tells that apart."""
    if all(review.providers.values()):
        return ""
    if not (unlisted := [day for day, provider in review.providers.items() if day and not provider]):
        return ""
    provider = review.bill.provider
    if not (tax_ids := review.reference.tax_ids(provider.id)):
        return "is not among the providers"
    if provider.tax_id.replace("-", "") in tax_ids:
        return f"is among the providers, but not yet on {min(unlisted)}"
    return "is among the providers, but under another tax id than this claim's"


def not_assigned(review: Review) -> bool:
    return not review.bill.assigned


def accident_marks(review: Review) -> str:
    return parts_in_words(review.bill.accident_marks)


def no_prior_result(review: Review) -> bool:
    return review.bill.prior_result == MISSING


def unclear_prior_result(review: Review) -> bool:
    return review.bill.prior_result == UNCLEAR


def overlapping_stays(review: Review) -> str:
    return ", ".join(map(str, review.overlapping_stays)) if review.overlapping_stays else ""


def lines_outside_the_stay(review: Review) -> str:
    """Stays are compared by their statement periods, so a day billed outside the period could be paid twice."""
    bill = review.bill
    if not (bill.is_stay and bill.statement_from):
        return ""
    admitted, last = date.fromisoformat(bill.statement_from), bill.statement_to or bill.statement_from
    return ", ".join(
        str(number)
        for number, line in enumerate(bill.lines, 1)
        if line.first_day
        and (
            line.last_day > last
            or (admitted - date.fromisoformat(line.first_day)).days > (0 if line.in_days else DAYS_BEFORE_A_STAY)
        )
    )


def unhandled_parts(review: Review) -> str:
    return parts_in_words(review.bill.unhandled_parts)


CLAIM_RULES: list[Rule[Review]] = [
    Rule(Pend.OTHER_PAYER, names_another_payer, "The claim is addressed to {}, which is not this company's payer."),
    Rule(Pend.CURRENCY, foreign_currency, "The amounts are in {}, and only US dollars are paid."),
    Rule(Pend.FREQUENCY, unhandled_frequency, "The frequency (CLM05-3) is {}. Only 1, 7 and 8 are handled."),
    Rule(Pend.FREQUENCY, new_but_names_an_original, "It is billed as new (CLM05-3), but names an original (REF*F8)."),
    Rule(Pend.OTHER_NAME, both_names_differ, "The id and birth date are the member's, but neither name is."),
    Rule(Pend.AFTER_DEATH, after_death, "A service is dated after the patient's death (PAT06)."),
    Rule(Pend.UNKNOWN_PLAN, unknown_plan, "The member has the plan {}, and no row of that plan is effective then."),
    *OTHER_COVERAGE_RULES,
    Rule(Pend.INVALID_NPI, invalid_npi, "The billing provider's NPI fails its check digit."),
    Rule(Pend.UNKNOWN_PROVIDER, unknown_provider, "The billing NPI {}."),
    Rule(Pend.NOT_ASSIGNED, not_assigned, "The patient has not assigned the benefits to the provider (CLM08)."),
    Rule(Pend.ACCIDENT, accident_marks, "The claim marks a work injury or an accident: {}. Another insurer may owe."),
    Rule(Pend.NO_PRIOR_RESULT, no_prior_result, "Another payer comes first, and we are not billed after its result."),
    Rule(
        Pend.UNCLEAR_PRIOR_RESULT,
        unclear_prior_result,
        "The other payers' amounts do not fit the charges or the order of payment, so what is owed is unknown.",
    ),
    Rule(Pend.OVERLAPPING_STAY, overlapping_stays, "The stay overlaps the member's stay in claim {}."),
    Rule(Pend.OUTSIDE_STAY, lines_outside_the_stay, "The statement period of the stay leaves out line {}."),
    Rule(Pend.UNHANDLED_PART, unhandled_parts, "The claim has {}, which no rule handles and which may change the pay."),
]
