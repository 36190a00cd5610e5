"""Detecting the order of day and month in a file. 03/04/2026 leaves the order open, and 31/01/2026 shows it."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from typing import Generic, TypeVar

from formats.values import LONGEST_INDEXED_TEXT, YEAR_LAST, canonical_date, without_time

DAY_FIRST, MONTH_FIRST, EITHER = "dmy", "mdy", "either"
ORDER_NAMES = {DAY_FIRST: "day first", MONTH_FIRST: "month first"}

Example = TypeVar("Example", int, str)


def day_and_month(first: str, second: str, order: str) -> tuple[int, int]:
    return (int(second), int(first)) if order == MONTH_FIRST else (int(first), int(second))


def dates_by_order(first: str, second: str, year: str) -> dict[str, date]:
    """The date in each order in which it exists. A two-digit year is taken to be of this century."""
    full_year, found = int(year) + (2000 if len(year) == 2 else 0), {}
    for order in ORDER_NAMES:
        day, month = day_and_month(first, second, order)
        with suppress(ValueError):
            found[order] = date(full_year, month, day)
    return found


def with_year_last(text: str) -> re.Match[str] | None:
    """Match a date that ends in its year. Groups 1, 3 and 4 are the arguments of `dates_by_order`."""
    return YEAR_LAST.fullmatch(text) or YEAR_LAST.fullmatch(without_time(text[:LONGEST_INDEXED_TEXT]))


def order_shown(text: str) -> str:
    """The only order in which a date exists, EITHER if the order changes its meaning, and otherwise ""."""
    dates = dates_by_order(*found.group(1, 3, 4)) if (found := with_year_last(text)) else {}
    return EITHER if len(set(dates.values())) > 1 else "".join(dates) if len(dates) == 1 else ""


class OrderDetector(Generic[Example]):
    """Gathers what a file's dates show, with an example of each order for messages: a row's number, or a date."""

    def __init__(self) -> None:
        self.examples: dict[str, Example] = {}  # The lowest for each of DAY_FIRST, MONTH_FIRST and EITHER.

    def note(self, shown: str, example: Example) -> None:
        """`shown` is what `order_shown` gave."""
        if shown:
            self.examples[shown] = min(self.examples.get(shown, example), example)

    @property
    def orders(self) -> list[str]:
        """The orders that some date proves. Two mean that the file contradicts itself."""
        return [order for order in ORDER_NAMES if order in self.examples]


def date_parser(texts: Iterable[str]) -> Callable[[str], str]:
    """A `canonical_date` that reads in the order that `texts`, all of a file's dates, agree on."""
    detector = OrderDetector[str]()
    for text in set(texts):
        detector.note(order_shown(text), text)
    order = detector.orders[0] if len(detector.orders) == 1 else ""

    def parse(text: str) -> str:
        found = with_year_last(text)
        day = dates_by_order(*found.group(1, 3, 4)).get(order) if found and len(found[4]) == 4 else None
        return canonical_date(str(day or text))

    return parse
