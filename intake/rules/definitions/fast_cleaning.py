"""Fast paths for `Field.clean`, which a load calls for every value.

Nearly all values are canonical already and within every constraint. Each shortcut proves that with a few string
tests, and leaves any other value to the full `clean`, so it never changes an answer.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from math import inf

from formats.values import MOST_DECIMALS, MOST_WHOLE_DIGITS, DataType, Invalid
from intake.rules.definitions.constraints import (
    Clean,
    Constraint,
    DateRange,
    Digits,
    Length,
    NumberRange,
    Pattern,
    ValidValues,
)

WHOLE = f"(?:0|[1-9][0-9]{{0,{MOST_WHOLE_DIGITS - 1}}})"
FRACTION = re.compile(rf"{WHOLE}(?:\.[0-9]{{0,{MOST_DECIMALS - 1}}}[1-9])?")
CANONICAL_NUMBER = {
    DataType.INTEGER: re.compile(WHOLE),
    DataType.MONEY: re.compile(rf"{WHOLE}\.[0-9][0-9]"),
    DataType.DECIMAL: FRACTION,
    DataType.PERCENT: FRACTION,
}


def with_shortcut(
    full: Clean, data_type: DataType, constraints: Sequence[Constraint], longest: int, is_id: bool
) -> Clean:
    for constraint in constraints:
        if isinstance(constraint, ValidValues):
            return _listed(full, constraint)
    if any(isinstance(each, Pattern) for each in constraints):
        return full
    if data_type is DataType.DATE:
        return _date(full, [each for each in constraints if isinstance(each, DateRange)])
    if data_type is not DataType.TEXT:
        return _number(full, data_type, [each for each in constraints if isinstance(each, NumberRange)])
    lengths = [each for each in constraints if isinstance(each, Length)]
    least = max((each.least or 0 for each in lengths), default=0)
    most = min([longest, *(each.most for each in lengths if each.most is not None)])
    for constraint in constraints:
        if isinstance(constraint, Digits):
            return _digits(full, frozenset(count for count in constraint.counts if least <= count <= most))
    return _id(full, least, most) if is_id else _text(full, least, most)


def _listed(full: Clean, valid: ValidValues) -> Clean:
    answers = {}
    for text in {*valid.values, *(case(text) for text in valid.spellings for case in (str, str.upper, str.title))}:
        warnings: list[str] = []
        with suppress(Invalid):
            value = full(text, warnings)
            if not warnings:
                answers[text] = value
    answer = answers.get
    return lambda text, warnings: answer(text) or full(text, warnings)


def _text(full: Clean, least: int, most: int) -> Clean:
    return lambda text, warnings: (
        text if least <= len(text) <= most and text.isascii() and text.isprintable() else full(text, warnings)
    )


def _id(full: Clean, least: int, most: int) -> Clean:
    return lambda text, warnings: (
        text if least <= len(text) <= most and text.isascii() and text.isalnum() else full(text, warnings)
    )


def _digits(full: Clean, counts: frozenset[int]) -> Clean:
    return lambda text, warnings: (
        text if len(text) in counts and text.isascii() and text.isdigit() else full(text, warnings)
    )


def _number(full: Clean, data_type: DataType, ranges: list[NumberRange]) -> Clean:
    is_canonical = CANONICAL_NUMBER[data_type].fullmatch
    least = max((float(each.least) for each in ranges if each.least is not None), default=-inf)
    most = min((float(each.most) for each in ranges if each.most is not None), default=inf)
    # Rounding to a float can make two numbers equal but never swaps them, so strictly inside is truly inside.
    return lambda text, warnings: text if is_canonical(text) and least < float(text) < most else full(text, warnings)


def _date(full: Clean, ranges: list[DateRange]) -> Clean:
    least = max((each.least for each in ranges if each.least), default="1000-01-01")
    most = min((each.most for each in ranges if each.most), default="9999-12-31")
    from_iso = date.fromisoformat

    def clean(text: str, warnings: list[str]) -> str:
        day = f"{text[:4]}-{text[4:6]}-{text[6:]}" if len(text) == 8 and text[:2] in ("19", "20") else text  # An 834's.
        if len(day) == 10 and day[4] == day[7] == "-" and least <= day <= most:
            try:
                from_iso(day)
            except ValueError:
                pass
            else:
                return day
        return full(text, warnings)

    return clean
