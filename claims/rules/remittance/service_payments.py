"""Writes one decided line for an 835: its SVC segment, dates, adjustments and remarks."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from claims.rules.acknowledgments.echoes import d8
from claims.rules.adjudication.decisions import PRIOR_PAYERS, LineDecision
from claims.rules.adjudication.remarks import remarks_to_remit
from claims.rules.x12.values import ClaimFields, LineFields
from formats.x12.replies import UNKNOWN
from formats.x12.writer import amount, composite, identifier, segment

REASONS_PER_CAS = 6
MOST_DIGITS_OF_UNITS = 15

_QUALIFIERS = {"AD", "ER", "HC", "HP", "IV", "WK"}  # Those that an 837 may have. An 835 takes them all.
_NO_DATE = "1900-01-01"  # The guide's date for a predetermination that has none.


def service_payment(fields: ClaimFields, billed: LineFields, line: LineDecision, sign: int, npi: str) -> Iterator[str]:
    """`sign` is -1 in a reversal. `npi` is the line's rendering provider's, if that is not the claim's."""
    procedure, revenue_code = _codes(billed)
    units = quantity(billed.units, sign)
    paid_units, denied_units = (units, "") if "pricing" in line or units == "0" else ("0", units)
    amounts = amount(sign * line["charged"]), amount(sign * line["paid"])
    yield segment("SVC", procedure, *amounts, revenue_code, paid_units, "", denied_units)
    yield _service_dates(fields, billed)
    yield from _adjustments(line, sign, denied_units)
    yield references(("6R", billed.control), ("HPI", npi))
    if "pricing" in line and (allowed := line["pricing"]["allowed"]):
        yield segment("AMT", "B6", amount(sign * allowed))
    for remark in remarks_to_remit(line):
        yield segment("LQ", "HE", remark)


def dates(*days: tuple[str, str]) -> str:
    """A DTM for each qualifier that has a date."""
    return "".join([segment("DTM", qualifier, day) for qualifier, iso in days if (day := d8(iso))])


def references(*values: tuple[str, str]) -> str:
    """A REF for each qualifier that has a value."""
    return "".join(
        [segment("REF", kind, clean) for kind, value in values if value and (clean := identifier(value, 50))]
    )


def quantity(units: str, sign: int) -> str:
    """A plain decimal with the sign applied, or "" if it is too long for X12."""
    if sum(map(str.isdigit, units)) > MOST_DIGITS_OF_UNITS:
        return ""
    if sign > 0 or units in ("", "0"):
        return units
    return units[1:] if units.startswith("-") else f"-{units}"


def _codes(billed: LineFields) -> tuple[str, str]:
    """SVC01 and SVC04. A revenue code goes in the second only if a procedure has taken the first."""
    code, revenue_code = identifier(billed.code, 48), identifier(billed.revenue_code, 48)
    if revenue_code and not code:
        return composite("NU", revenue_code), ""
    modifiers = [modifier for each in billed.modifiers if len(modifier := identifier(each, 2)) == 2]
    qualifier = billed.qualifier if billed.qualifier in _QUALIFIERS else "HC"
    return composite(qualifier, code or UNKNOWN, *modifiers), revenue_code


def _service_dates(fields: ClaimFields, billed: LineFields) -> str:
    first, last = billed.first_day, billed.last_day
    if fields.is_stay and not billed.date:
        first = last
    if fields.predetermination and not first:
        first = last = _NO_DATE
    return dates(("472", first)) if last == first else dates(("150", first), ("151", last))


def _adjustments(line: LineDecision, sign: int, denied_units: str) -> Iterator[str]:
    groups = defaultdict(list)
    for code, cents in sorted(line["adjustments"].items()):
        if cents:
            group, _, reason = code.partition("-")
            groups[group].append((reason, amount(sign * cents), "" if code == PRIOR_PAYERS else denied_units))
    for group, reasons in groups.items():
        for start in range(0, len(reasons), REASONS_PER_CAS):
            yield segment("CAS", group, *chain.from_iterable(reasons[start : start + REASONS_PER_CAS]))
