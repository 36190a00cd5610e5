"""Whether two claims are from one provider, for one patient, for one service, or for stays that overlap."""

from claims.rules.membership import plain_name
from claims.rules.values import ClaimFields, LineFields

ServiceKey = tuple[int, str, str, str, str, str, str]


def billing_provider(bill: ClaimFields) -> str:
    return bill["provider"]["id"] or f"TIN {bill['provider']['tax_id']}"


def same_provider(one: ClaimFields, other: ClaimFields) -> bool:
    return billing_provider(one) == billing_provider(other) and one["provider"]["tax_id"] == other["provider"]["tax_id"]


def same_patient(one: ClaimFields, other: ClaimFields) -> bool:
    """For claims of which one has no member. A correction may put right the id, the birth date or the first name."""
    differences = [
        one["subscriber"]["id"] != other["subscriber"]["id"],
        one["patient"]["birth_date"] != other["patient"]["birth_date"],
        plain_name(one["patient"]["first"]) != plain_name(other["patient"]["first"]),
    ]
    return sum(differences) <= 1


def modifiers_of(line: LineFields) -> str:
    return " ".join(sorted(map(str.upper, line["modifiers"]))) if line["modifiers"] else ""


def service_of(member_id: int, provider: str, line: LineFields) -> ServiceKey:
    return member_id, provider, line["rendering"], line["first_day"], line["service"], modifiers_of(line), line["tooth"]


def stays_overlap(one: ClaimFields, other: ClaimFields) -> bool:
    """A patient may be admitted on the day of a discharge."""
    (start, end), (later_start, _) = sorted((each["statement_from"], each["statement_to"]) for each in (one, other))
    return later_start < end or later_start == start
