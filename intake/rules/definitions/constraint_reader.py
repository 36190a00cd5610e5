"""Reads a field's <Constraints>."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import TypeVar
from unicodedata import normalize

import regex

from formats.values import LONGEST_INDEXED_TEXT, DataType, Invalid, canonical_date, canonical_number
from formats.xml.language import DefinitionReader, Element, either, quoted
from intake.rules.definitions.constraints import (
    Constraint,
    DateRange,
    Digits,
    Length,
    NumberRange,
    Pattern,
    ValidValues,
)
from intake.rules.schema import Severity

NUMERIC = (DataType.INTEGER, DataType.DECIMAL, DataType.PERCENT, DataType.MONEY)
# Each TYPE's own attributes, and the data types that it fits.
KINDS: dict[str, tuple[tuple[str, ...], tuple[DataType, ...]]] = {
    "Required": ((), tuple(DataType)),
    "ValidValues": ((), tuple(DataType)),
    "Length": (("MIN", "MAX"), (DataType.TEXT,)),
    "Range": (("MIN", "MAX"), (*NUMERIC, DataType.DATE)),
    "Pattern": ((), tuple(DataType)),
    "Digits": (("PAD",), (DataType.TEXT,)),
}
ONCE_ONLY = ("Required", "ValidValues", "Digits")

Bound = TypeVar("Bound", int, Decimal, str)


def split_aliases(text: str) -> tuple[str, ...]:
    return tuple(" ".join(alias.split()) for alias in text.split(",") if alias.strip())


@dataclass
class ConstraintReader:
    reading: DefinitionReader
    data_type: DataType
    parse: Callable[[str], str]
    today: date
    required: Severity | None = None
    constraints: list[Constraint] = field(default_factory=list)

    def read(self, container: Element) -> None:
        seen = set()
        for element in self.reading.children(container, many=["Constraint"]):
            kind = self.reading.keyword(element, "A constraint's TYPE", element.get("TYPE", ""), KINDS)
            if kind is None:
                continue
            if kind in ONCE_ONLY and kind in seen:
                self.reading.note(element, f"The field has a second {kind} constraint. Expected only one.")
            elif self.data_type not in KINDS[kind][1]:
                fitting = either(name for name, (_, types) in KINDS.items() if self.data_type in types)
                self.reading.note(element, f"{kind} does not fit the DataType {self.data_type}. Expected {fitting}.")
            elif constraint := self._constraint(element, kind):
                self.constraints.append(constraint)
            seen.add(kind)

    def _constraint(self, element: Element, kind: str) -> Constraint | None:
        attributes = ("TYPE", "SEVERITY", *KINDS[kind][0])
        severity = self.reading.keyword(element, "SEVERITY", element.get("SEVERITY", Severity.ERROR), Severity)
        warns = severity is Severity.WARNING
        if kind == "ValidValues":
            return self._valid_values(element, warns, attributes)
        text = self.reading.text(element, attributes)
        if kind == "Pattern":
            return self._pattern(element, warns, text)
        if kind == "Digits":
            return self._digits(element, warns, text)
        if text:
            self.reading.note(element, f"A {kind} constraint holds the text {quoted(text)}. Expected none.")
        if kind == "Required":
            self.required = severity
            return None
        if kind == "Length":
            return Length(warns, *self._bounds(element, _length))
        return self._range(element, warns)

    def _range(self, element: Element, warns: bool) -> Constraint:
        if self.data_type is not DataType.DATE:
            return NumberRange(warns, *self._bounds(element, lambda text: Decimal(self.parse(text))))
        from_today = element.get("MIN", "").strip().lower() == "today"
        # A definition that was accepted must not turn wrong as the days pass.
        return DateRange(warns, *self._bounds(element, self._day, compare=not from_today), from_today)

    def _day(self, text: str) -> str:
        return self.today.isoformat() if text.lower() == "today" else canonical_date(text)

    def _bounds(
        self, element: Element, parse: Callable[[str], Bound], compare: bool = True
    ) -> tuple[Bound | None, Bound | None]:
        bounds: dict[str, Bound] = {}
        stated = {name: element.attrib[name].strip() for name in ("MIN", "MAX") if name in element.attrib}
        if not stated:
            self.reading.note(element, "The constraint has no limit. Expected MIN, MAX or both.")
        for name, text in stated.items():
            try:
                bounds[name] = parse(text)
            except Invalid as error:
                self.reading.note(element, f"{name} {quoted(text)} {error}")
        if compare and len(bounds) == 2 and bounds["MIN"] > bounds["MAX"]:
            self.reading.note(element, f"MIN {stated['MIN']} is above MAX {stated['MAX']}. Expected MIN to be lower.")
            return None, None
        return bounds.get("MIN"), bounds.get("MAX")

    def _pattern(self, element: Element, warns: bool, text: str) -> Pattern | None:
        if not text:
            cause = "is empty"
        elif re.search(r"\[\[:\w+:\]", text):  # Python would read it as a set of those letters.
            cause = "has a POSIX class such as [:digit:]"
        else:
            try:
                re.compile(text)  # Definitions are in `re`'s language, but only `regex` can match with a time limit.
                return Pattern(warns, regex.compile(text))
            except (re.error, regex.error, OverflowError, RecursionError) as error:
                cause = f"cannot be read: {error}"
        self.reading.note(element, f"The Pattern {cause}. Expected a regular expression such as [A-Z]{{2}}[0-9]+")
        return None

    def _digits(self, element: Element, warns: bool, text: str) -> Digits | None:
        pad = self.reading.yes(element, "PAD", element.get("PAD", "No"))
        counts = text.replace(",", " ").split()
        if counts and all(re.fullmatch("[1-9][0-9]{0,2}", n) and int(n) <= LONGEST_INDEXED_TEXT for n in counts):
            return Digits(warns, tuple(sorted(set(map(int, counts)))), pad)
        self.reading.note(
            element,
            f"Digits holds {quoted(text)}. Expected the allowed counts, from 1 to {LONGEST_INDEXED_TEXT}, such as 5 9.",
        )
        return None

    def _valid_values(self, container: Element, warns: bool, attributes: tuple[str, ...]) -> ValidValues | None:
        values: list[str] = []
        spellings: dict[str, str] = {}
        elements = self.reading.children(container, many=["Value"], attributes=attributes)
        if not elements:
            self.reading.note(container, "ValidValues lists nothing. Expected at least one <Value>.")
        for element in elements:
            if value := self._value(element):
                if value in values:
                    self.reading.note(element, f"The value {quoted(value)} is listed twice. Expected it once.")
                values.append(value)
                for spelling in (value, *split_aliases(element.get("ALIASES", ""))):
                    other = spellings.setdefault(normalize("NFC", spelling).casefold(), value)
                    if other != value:
                        cause = f"{quoted(spelling)} already stands for {quoted(other)}, since letter case is ignored"
                        self.reading.note(element, f"{cause}. Expected a spelling of its own.")
        return ValidValues(warns, tuple(values), spellings) if values else None

    def _value(self, element: Element) -> str | None:
        text = self.reading.text(element, ["ALIASES"])
        try:
            if not text:
                raise Invalid("is empty. Expected a value; a field that is not Required may be empty anyway.")
            return self.parse(text)
        except Invalid as error:
            self.reading.note(element, f"The valid value {quoted(text)} {error}")
            return None


def _length(text: str) -> int:
    length = int(canonical_number(text, DataType.INTEGER))
    if length < 0:
        raise Invalid("is negative. Expected a number of characters.")
    return length
