"""What an element may hold, and why a value is wrong. Values come as plain text (`formats.x12.chunks`)."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from formats.x12.chunks import COMPONENT

_CENTURY = "(?:1[89]|[2-9][0-9])"
_MONTH_AND_DAY = "(?:(?:0[1-9]|1[0-2])(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])(?:29|30)|(?:0[13578]|1[02])31)"
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_DAY = f"(?:{_CENTURY}(?:[0-9][0-9]{_MONTH_AND_DAY}|{_FOURTH}0229)|(?:[2468][048]|[3579][26])000229)"
_SHORT_DAY = f"(?:[0-9][0-9]{_MONTH_AND_DAY}|(?:00|{_FOURTH})0229)"
_HOUR = "(?:[01][0-9]|2[0-3])"


class Form(NamedTuple):
    pattern: str
    code: str  # For IK403.
    words: str


# By X12's data types and its date formats, whose names do not clash but for DT and TM, which mean the same in both.
FORMS = {
    "N0": Form("-?[0-9]+", "6", "a whole number"),
    "R": Form(r"-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)", "6", "a number, such as 12 or 12.5"),
    "D8": Form(_DAY, "8", "a real date in the form CCYYMMDD"),
    "RD8": Form(f"{_DAY}-{_DAY}", "8", "two real dates in the form CCYYMMDD-CCYYMMDD"),
    "DT": Form(f"(?:{_DAY}(?:{_HOUR}[0-5][0-9])?|{_SHORT_DAY})", "8", "a real date, such as 20260228"),
    "TM": Form(f"(?:{_HOUR}(?:[0-5](?:[0-9](?:[0-5][0-9]{{1,3}})?)?)?|[0-2])", "9", "a time in the form HHMM"),
}
DATE_FORMATS = ("D8", "RD8", "DT", "TM")

_STORABLE_AMOUNT = re.compile(r"-?(?=\.?[0-9])0*+[0-9]{0,10}(?:\.[0-9]{1,2}0*)?")
_CONTROL = re.compile("[\0-\x1f]")
_MOST_CODES_LISTED = 12


class Element(NamedTuple):
    ref: str  # Such as SV101-2.
    name: str
    usage: str  # R (required), S (situational) or N (not used).
    type: str = ""  # "" takes anything.
    least: int = 0
    most: int = 0
    codes: frozenset[str] = frozenset()
    kept_outside: bool = False  # Another body keeps the codes, so a right one may be newer than our copy.
    nine_digits: bool = False  # It is a social security number or a full ZIP code.
    dated: bool = False  # The element before it names its date format.
    money: bool = False  # It is stored as cents.
    parts: tuple["Element", ...] = ()


class Flaw(NamedTuple):
    ref: str
    code: str  # For IK403.
    message: str


def cents(amount: str) -> int | None:
    """An amount in cents, or None if it is no number, is too large or has a fraction of a cent."""
    return int(Decimal(amount) * 100) if _STORABLE_AMOUNT.fullmatch(amount) else None


def is_short_zip(value: str) -> bool:
    return len(value) == 5 and value.isdigit()


def flaws(element: Element, value: str, before: str = "") -> Iterator[Flaw]:
    """What is wrong with a value: at most one flaw for each component. `before` is the previous element's value."""
    if element.parts and element.usage != "N" and value.strip(COMPONENT):
        yield from _composite_flaws(element, value.split(COMPONENT))
    elif cause := _cause(element, value if element.type else value.strip(COMPONENT), before):
        yield Flaw(element.ref, cause[0], f"{element.ref} ({element.name}) {cause[1]}")


def unlisted_codes(element: Element, value: str) -> Iterator[Flaw]:
    """The codes that are missing from our copy of an external code list, such as the places of service."""
    for part, text in zip(element.parts, value.split(COMPONENT), strict=False):
        yield from unlisted_codes(part, text)
    if element.kept_outside and value and value not in element.codes:
        message = f'{element.ref} ({element.name}) has "{value}", which is either wrong or newer than our list.'
        yield Flaw(element.ref, "", message)


def _composite_flaws(composite: Element, values: list[str]) -> Iterator[Flaw]:
    count = len(composite.parts)
    if len(values) > count:
        yield Flaw(composite.ref, "13", f"{composite.ref} has {len(values)} components, and may have {count}.")
    for part, value in zip(composite.parts, values + [""] * count, strict=False):
        yield from flaws(part, value)


def _cause(element: Element, value: str, before: str) -> tuple[str, str] | None:
    if not value:
        return ("1", "is required.") if element.usage == "R" else None
    if element.usage == "N":
        return "I10", "is not used in this guide. Leave it empty."
    if not element.type:
        return None
    if COMPONENT in value:
        return "6", "holds the sub-element delimiter, but has no components."
    if _CONTROL.search(value):
        return "6", "holds a control character, or bytes that are not text."
    if element.codes and value not in element.codes and not element.kept_outside:
        return "7", _unknown_code(element, value)
    return _wrong_form(element, value, before) or _wrong_length(element, value) or _wrong_content(element, value)


def _unknown_code(element: Element, value: str) -> str:
    # What is too long for a code may be a name in the wrong place.
    wrong = f'has "{value}", which is not' if len(value) <= element.most else "is too long to be"
    choices = f" Use {', '.join(sorted(element.codes))}." if len(element.codes) <= _MOST_CODES_LISTED else ""
    return f"{wrong} one of its codes.{choices}"


def _wrong_form(element: Element, value: str, before: str) -> tuple[str, str] | None:
    form = FORMS.get(before if element.dated and before in DATE_FORMATS else element.type)
    return (form.code, f"must be {form.words}.") if form and not re.fullmatch(form.pattern, value) else None


def _wrong_length(element: Element, value: str) -> tuple[str, str] | None:
    numeric = element.type in ("N0", "R")
    length, unit = (sum(map(str.isdigit, value)), "digits") if numeric else (len(value), "characters")
    if length < element.least:
        return "4", f"is too short: it needs {element.least} {unit}, and has {length}."
    if length > element.most:
        return "5", f"is too long: it may have {element.most} {unit}, and has {length}."
    return None


def _wrong_content(element: Element, value: str) -> tuple[str, str] | None:
    if value.endswith(" ") and len(value.rstrip()) >= element.least:
        return "6", "ends in a space. Take it off."
    if element.nine_digits and not (re.search("[0-9]{9}", value) or (element.ref == "N403" and is_short_zip(value))):
        return "I12", "must have nine digits, with no hyphen."
    if element.money and cents(value) is None:
        if abs(Decimal(value)) >= 10**10:
            return "5", f"is {value}, and must be less than ten billion dollars."
        return "6", f"is {value}, which has a fraction of a cent."
    return None
