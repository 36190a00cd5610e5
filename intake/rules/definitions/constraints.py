"""What a field may demand of its values. Each `apply` gives the value back, perhaps respelled, or raises `Invalid`."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

import regex

from formats.values import Invalid, intact_digits, refuse_foreign_digits
from formats.xml.language import either
from intake.rules.members.ids import HYPHENS

SEPARATORS = re.compile(f"[ {HYPHENS}]")
PATTERN_SECONDS = 0.1  # Of processor time, for one value. A sound pattern needs microseconds.
MOST_LISTED = 12


class Unlisted(Invalid):
    """The field takes only the values that it knows, so a translation could make this one acceptable."""


@dataclass(frozen=True)
class Digits:
    warns: bool
    counts: tuple[int, ...]  # Ascending.
    pad: bool

    def apply(self, value: str) -> str:
        digits = SEPARATORS.sub("", intact_digits(value))
        if not (digits.isascii() and digits.isdigit()):
            raise Invalid(f"must be {either(self.counts)} digits, with nothing else but spaces and hyphens.")
        for count in self.counts:
            if count == len(digits) or (self.pad and count > len(digits)):
                return digits.zfill(count)
        raise Invalid(f"must have {either(self.counts)} digits, and has {len(digits)}.")


@dataclass(frozen=True)
class ValidValues:
    warns: bool
    values: tuple[str, ...]
    spellings: Mapping[str, str]  # From each value and alias, case folded, to the value.
    others_allowed: bool = False

    def apply(self, value: str) -> str:
        if valid := self.spellings.get(value.casefold()):
            return valid
        if self.others_allowed:
            return value
        unlisted = len(self.values) - MOST_LISTED
        listed = [*self.values[:MOST_LISTED], f"one of {unlisted} more"] if unlisted > 1 else self.values
        raise Unlisted(f"is not one of the valid values. Use {either(listed)}.")


@dataclass(frozen=True)
class Length:
    warns: bool
    least: int | None
    most: int | None

    def apply(self, value: str) -> str:
        if self.least is not None and len(value) < self.least:
            raise Invalid(f"is too short: its length must be at least {self.least}, and is {len(value)}.")
        if self.most is not None and len(value) > self.most:
            raise Invalid(f"is too long: its length must be at most {self.most}, and is {len(value)}.")
        return value


@dataclass(frozen=True)
class NumberRange:
    warns: bool
    least: Decimal | None
    most: Decimal | None

    def apply(self, value: str) -> str:
        if self.least is not None and Decimal(value) < self.least:
            raise Invalid(f"is below the minimum of {self.least:f}.")
        if self.most is not None and Decimal(value) > self.most:
            raise Invalid(f"is above the maximum of {self.most:f}.")
        return value


@dataclass(frozen=True)
class DateRange:
    warns: bool
    least: str | None  # ISO dates, which sort as text.
    most: str | None
    from_today: bool

    def apply(self, value: str) -> str:
        if self.least is not None and value < self.least:
            raise Invalid(f"is before {self.least}, the earliest date allowed.")
        if self.most is not None and value > self.most:
            raise Invalid(f"is after {self.most}, the latest date allowed.")
        return value


@dataclass(frozen=True)
class Pattern:
    warns: bool
    expression: regex.Pattern[str]

    def apply(self, value: str) -> str:
        if r"\d" in self.expression.pattern:  # It matches the digits of every script.
            refuse_foreign_digits(value)
        try:
            matches = self.expression.fullmatch(value, concurrent=False, timeout=PATTERN_SECONDS)
        except TimeoutError:
            raise Invalid(
                f"could not be checked against the pattern {self.expression.pattern} within {PATTERN_SECONDS} seconds. "
                "Check the value, and simplify the pattern."
            ) from None
        if not matches:
            raise Invalid(f"does not match the pattern {self.expression.pattern} as a whole.")
        return value


Constraint = Digits | ValidValues | Length | NumberRange | DateRange | Pattern
Clean = Callable[[str, list[str]], str]


def accepted(clean: Clean, text: str) -> str:
    """The canonical value, or "" if there is none."""
    try:
        return text and clean(text, [])
    except Invalid:
        return ""


def constrained(parse: Callable[[str], str], constraints: Iterable[Constraint]) -> Clean:
    """Parse a value and apply its constraints: first those that respell it, so that the others judge the result."""
    ordered = sorted(constraints, key=lambda each: (not isinstance(each, Digits), not isinstance(each, ValidValues)))
    spellings = next((each.spellings for each in ordered if isinstance(each, ValidValues)), {})

    def clean(text: str, warnings: list[str]) -> str:
        value = spellings.get(text.casefold()) or parse(text)  # An alias need not be of the field's type.
        for constraint in ordered:
            try:
                value = constraint.apply(value)
            except Invalid as error:
                if not constraint.warns:
                    raise
                warnings.append(str(error))
        return value

    return clean
