"""Checks that a claim's service lines are numbered in order, and that their charges add up to CLM02."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from claims.rules.x12.guides.elements import cents
from claims.rules.x12.guides.loops import Service
from claims.rules.x12.values import Finding
from formats.money import dollars
from formats.x12.chunks import ELEMENT

_VALUE = f"[^{ELEMENT}\n]*+"


class Lines:
    def __init__(self, service: Service) -> None:
        self._service = service
        before_charge = f"{ELEMENT}{_VALUE}" * (service.charge - 1)
        self._lines = re.compile(f"\nLX{ELEMENT}({_VALUE})\n{service.tag}{before_charge}{ELEMENT}({_VALUE})").findall
        self._numbers = tuple(map(str, range(1, service.most_lines + 1)))

    def count_if_right(self, plain: str, start: int, end: int, total: Decimal) -> int:
        """The number of lines, or 0 if they are misnumbered or do not add up. The segments must all be valid."""
        numbers, charges = zip(*self._lines(plain, start, end), strict=True)
        right = numbers == self._numbers[: len(numbers)] and sum(map(Decimal, charges)) == total
        return len(numbers) if right else 0

    def count(self, texts: list[str]) -> int:
        tags = [text.partition(ELEMENT)[0] for text in texts]
        return max(tags.count("LX"), tags.count(self._service.tag))

    def findings(self, texts: list[str]) -> Iterator[tuple[int, Finding]]:
        segments = [[*text.split(ELEMENT), "", "", ""] for text in texts]
        numbers = [(index, each[1]) for index, each in enumerate(segments) if each[0] == "LX"]
        charges = [cents(each[self._service.charge]) for each in segments if each[0] == self._service.tag]
        total, added = cents(segments[0][2]), sum(filter(None, charges))
        # With a segment missing or unreadable, which is an error already, the sum or the count would mislead.
        if total not in (None, added) and len(charges) >= max(1, len(numbers)) and None not in charges:
            message = f"CLM02 is {dollars(total or 0)}, but the service lines add up to {dollars(added)}."
            yield 0, Finding("CLM", "2300", "CLM02", "", "balance", message)
        if len(numbers) > (most := self._service.most_lines):
            yield numbers[most][0], Finding("LX", "2400", "", "4", "invalid", f"A claim may have {most} service lines.")
        if len(numbers) == len(charges):
            yield from islice(self._misnumbered(numbers), 1)  # One missing line misnumbers all later ones.

    def _misnumbered(self, numbers: list[tuple[int, str]]) -> Iterator[tuple[int, Finding]]:
        warning = not self._service.strictly_numbered
        for count, (index, number) in enumerate(numbers, 1):
            if number != str(count) and re.fullmatch("-?[0-9]{1,6}", number):
                message = f"LX01 is {number}, but this is line {count}. Lines count up from 1."
                yield index, Finding("LX", "2400", "LX01", "I12", "invalid", message, warning)
