"""A segment as a guide defines it at one place, and what is wrong with one that was sent there."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from claims.rules.x12.guides.elements import Element, flaws, is_short_zip, unlisted_codes
from claims.rules.x12.guides.patterns import Syntax, segment_pattern
from claims.rules.x12.values import Finding
from formats.x12.chunks import COMPONENT, ELEMENT

Layout = tuple[tuple[Element, ...], tuple[Syntax, ...]]

_DOUBLED = str.maketrans("0123456789", "0246813579")
_NPI_PREFIX_SUM = 24  # What the implied prefix 80840 adds to Luhn's sum.


@dataclass(eq=False)
class SegmentRule:
    tag: str
    loop: str
    name: str
    required: bool
    place: int  # Segments and loops with the same place come in any order.
    most: int | None
    read_layout: Callable[[], Layout]  # Most of a guide is never needed, so it is read late.
    other_than: str = ""  # A qualifier that a rule with no elements leaves to another rule.

    @cached_property
    def layout(self) -> Layout:
        return self.read_layout()

    @cached_property
    def qualifiers(self) -> frozenset[str]:
        """The codes that tell this segment from others with the same tag, if any do."""
        for first in self.layout[0][:1]:
            key = first.parts[0] if first.parts else first
            if key.type == "ID" and (first.parts or first.usage == "R"):
                return key.codes
        return frozenset()

    @property
    def label(self) -> str:
        qualifier = f"*{min(self.qualifiers)}" if len(self.qualifiers) == 1 else ""
        return f"{self.tag}{qualifier} ({self.name})"

    def takes(self, qualifier: str) -> bool:
        return qualifier in self.qualifiers if self.qualifiers else not qualifier or qualifier != self.other_than

    @cached_property
    def proves(self) -> Callable[[str], object]:
        """A quick test, true only of a segment that fits this rule and has no error or warning."""
        if not self.layout[0]:
            return re.compile(f"{self.tag}{ELEMENT}(?!{self.other_than}[{ELEMENT}{COMPONENT}]).+{ELEMENT}.*").fullmatch
        matches = re.compile(segment_pattern(self.tag, *self.layout)).fullmatch
        if self.tag == "NM1" or (self.tag, self.loop) == ("N4", "2010AA"):
            return lambda text: matches(text) and not self._warning(text.split(ELEMENT))
        return matches

    def findings(self, text: str) -> list[Finding]:
        values = text.split(ELEMENT)
        if self.layout[0] and (errors := list(self._errors(values))):
            return errors
        warnings = [
            self._finding(*flaw)._replace(warning=True)
            for element, value in zip(self.layout[0], values[1:], strict=False)
            for flaw in unlisted_codes(element, value)
        ]
        return [*warnings, warning] if (warning := self._warning(values)) else warnings

    def _errors(self, values: list[str]) -> Iterator[Finding]:
        elements, rules = self.layout
        if not any(value.strip(COMPONENT) for value in values[1:]):
            yield self._finding("", "8", f"{self.label} has no data.")
            return
        padded = values + [""] * len(elements)
        wrong = set()
        for number, element in enumerate(elements, 1):
            for flaw in flaws(element, padded[number], padded[number - 1]):
                wrong.add(number)
                yield self._finding(*flaw)
        if len(values) > len(elements) + 1:
            message = f"{self.tag} has {len(values) - 1} elements, and may have {len(elements)}."
            yield self._finding(f"{self.tag}{len(elements) + 1:02}", "3", message)
        elif not values[-1] and not wrong:
            yield self._finding("", "8", f"{self.tag} ends in an element delimiter. Take it off.")
        present = {number for number, value in enumerate(values) if value.strip(COMPONENT)}
        for rule in rules:
            if wrong.isdisjoint(rule.numbers) and (finding := self._broken(rule, present)):
                yield finding

    def _broken(self, rule: Syntax, present: set[int]) -> Finding | None:
        given = [f"{self.tag}{number:02}" for number in rule.numbers if number in present]
        absent = [f"{self.tag}{number:02}" for number in rule.numbers if number not in present]
        leads = rule.numbers[0] in present
        if rule.type == "E" and len(given) > 1:
            return self._finding(given[1], "10", f"Only one of {' and '.join(given)} may be sent.")
        if rule.type == "R" and not given:
            return self._finding(absent[0], "2", f"{' or '.join(absent)} is required.")
        if absent and ((rule.type == "P" and given) or (rule.type == "C" and leads)):
            return self._finding(absent[0], "2", f"{absent[0]} is required when {given[0]} is sent.")
        if rule.type == "L" and leads and len(given) == 1:
            return self._finding(absent[0], "2", f"{' or '.join(absent)} is required when {given[0]} is sent.")
        return None

    def _finding(self, element: str, code: str, message: str) -> Finding:
        return Finding(self.tag, self.loop, element, code, "missing" if code in ("1", "2") else "invalid", message)

    def _warning(self, values: list[str]) -> Finding | None:
        if self.tag == "NM1" and len(values) > 9 and values[8] == "XX" and not is_npi(values[9]):
            message = "NM109 is not an NPI: it must have ten digits, the last of them its check digit."
            return Finding("NM1", self.loop, "NM109", "", "check digit", message, warning=True)
        if (self.tag, self.loop) == ("N4", "2010AA") and len(values) == 4 and is_short_zip(values[3]):
            message = "N403 has five digits. The guide asks for all nine of the billing provider's ZIP code."
            return Finding("N4", self.loop, "N403", "", "invalid", message, warning=True)
        return None


@lru_cache(maxsize=8192)
def is_npi(text: str) -> bool:
    if not (len(text) == 10 and text.isascii() and text.isdigit()):
        return False
    return (_NPI_PREFIX_SUM + sum(map(int, text[::2].translate(_DOUBLED) + text[1::2]))) % 10 == 0
