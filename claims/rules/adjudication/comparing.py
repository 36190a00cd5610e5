"""Whether two claims are from one provider, for one patient, for one service, or for stays that overlap."""

from claims.rules.adjudication.membership import plain_name
from claims.rules.x12.guides.segments import is_npi
from claims.rules.x12.values import ClaimFields, LineFields

ServiceKey = tuple[str, str, str, str]


def billing_provider(bill: ClaimFields) -> str:
    return bill.provider.id or f"TIN {bill.provider.tax_id}"


def same_provider(one: ClaimFields, other: ClaimFields) -> bool:
    return billing_provider(one) == billing_provider(other) and one.provider.tax_id == other.provider.tax_id


def same_patient(original: ClaimFields, correction: ClaimFields, *, original_has_member: bool) -> bool:
    """Compare two claims' patients when either has no member. An unmatched original may have one fact wrong."""
    one, other = original.patient, correction.patient
    same_birth, same_name = (
        one.birth_date == other.birth_date,
        plain_name(one.first) == plain_name(other.first),
    )
    if original_has_member:
        return same_birth and same_name
    return sum([same_birth, same_name, original.subscriber.id == correction.subscriber.id]) >= 2


def modifiers_of(line: LineFields) -> str:
    return " ".join(sorted(map(str.upper, line.modifiers))) if line.modifiers else ""


def service_of(line: LineFields) -> ServiceKey:
    """What two lines of one member and billing provider share if they are for the same service, whoever rendered it."""
    return line.first_day, line.service, modifiers_of(line), line.tooth


def may_be_one_provider(one: str, other: str) -> bool:
    """Compare two lines' rendering NPIs. One that fails its check digit is mistyped, and so may stand for the other."""
    return one == other or any(npi and not is_npi(npi) for npi in (one, other))


def stays_overlap(one: ClaimFields, other: ClaimFields) -> bool:
    """Whether two inpatient stays share a day. An admission on the day of a discharge does not count."""
    (start, end), (later_start, _) = sorted((each.statement_from, each.statement_to) for each in (one, other))
    return later_start < end or later_start == start
