"""The order of day and month. One date such as 03/04/2026 leaves it open, and a file's other dates may show it."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date

from formats.values import LONGEST_INDEXED_TEXT, TIME_OF_DAY, YEAR_LAST, canonical_date

DAY_FIRST, MONTH_FIRST = "dmy", "mdy"
ORDER_NAMES = {DAY_FIRST: "day first", MONTH_FIRST: "month first"}


def day_and_month(first: str, second: str, order: str) -> tuple[int, int]:
    return (int(second), int(first)) if order == MONTH_FIRST else (int(first), int(second))


def readings(first: str, second: str, year: str) -> dict[str, date]:
    """The date in each order in which it exists. A two-digit year is taken to be of this century."""
    full_year, found = int(year) + (2000 if len(year) == 2 else 0), {}
    for order in ORDER_NAMES:
        day, month = day_and_month(first, second, order)
        with suppress(ValueError):
            found[order] = date(full_year, month, day)
    return found


def with_year_last(text: str) -> re.Match[str] | None:
    """Groups 1, 3 and 4 are the arguments of `readings`."""
    return YEAR_LAST.fullmatch(text) or YEAR_LAST.fullmatch(without_time(text[:LONGEST_INDEXED_TEXT]))


def without_time(text: str) -> str:
    return TIME_OF_DAY.sub("", " ".join(text.split())).lower()


def date_parser(texts: Iterable[str]) -> Callable[[str], str]:
    """`canonical_date` for one of a file's dates. One such as 31/01/2026 shows the order of all, if none disagrees."""
    all_readings = (readings(*found.group(1, 3, 4)) for text in set(texts) if (found := with_year_last(text)))
    shown = {order for orders in all_readings if len(orders) == 1 for order in orders}
    order = shown.pop() if len(shown) == 1 else ""

    def parse(text: str) -> str:
        found = with_year_last(text)
        day = readings(*found.group(1, 3, 4)).get(order) if found and len(found[4]) == 4 else None
        return canonical_date(str(day or text))

    return parse
