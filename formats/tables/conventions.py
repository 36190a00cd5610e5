"""Detecting how a table writes dates and numbers, so that a value such as 03/04/26 or 1,234 has one meaning."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import lru_cache

from formats.date_order import (
    EITHER,
    ORDER_NAMES,
    OrderDetector,
    dates_by_order,
    day_and_month,
    order_shown,
    with_year_last,
)
from formats.values import GROUPED, LONGEST_INDEXED_TEXT, Invalid, date_parts, without_time

SERIAL, SERIAL_OR_DIGITS, DIGITS, PLAIN = "serial", "serial or digits", "digits", "plain"

SERIAL_NUMBER = re.compile(r"([1-6][0-9]{4}|7[0-2][0-9]{3})(?:[.,][0-9]+)?")  # From 1927 to 2099.
SHOWS_MARK = {
    mark: re.compile(
        rf"(?m)^[^0-9.,\n]*(?:[0-9{other}' ]*[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}})"
        rf"|(?:0|[0-9]{{4,}}|[0-9]+[{other}' ][0-9]{{3}})[{mark}][0-9]{{3}}"
        rf"|[0-9]{{1,3}}(?:[{other}][0-9]{{3}}){{2,}})[^0-9.,\n]*$"
    )
    for mark, other in (".,", ",.")
}
ONE_MARK = re.compile(r"([^0-9.,]*)([0-9]{1,3}([.,])[0-9]{3})([^0-9.,]*)")


class DateDetector(OrderDetector[int]):
    """Detects a table's order of day and month, and its columns of serial numbers, a block of rows at a time."""

    def __init__(self) -> None:
        super().__init__()
        self._kinds: dict[str, set[str]] = {}  # By column.

    def add(self, column: str, texts: Sequence[str], numbers: Sequence[int]) -> None:
        seen = self._kinds.setdefault(column, set())
        for text in dict.fromkeys(texts):
            if len(text) == 10 and text[4] == text[7] == "-":
                seen.add(PLAIN)
            elif text and (kind := _kind(text[:LONGEST_INDEXED_TEXT])):
                if kind in (*ORDER_NAMES, EITHER) and kind not in seen:
                    self.note(kind, numbers[texts.index(text)])
                seen.add(kind)

    def serial_columns(self, is_workbook: bool) -> list[str]:
        """The columns in which five digits are a spreadsheet's count of days.

        Five digits could also be 3/14/80 without its slashes or, among dates that are written out, a typing error.
        """
        in_table = set().union(*self._kinds.values())
        if SERIAL not in in_table or DIGITS in in_table:
            return []
        return [name for name, kinds in self._kinds.items() if is_workbook or kinds <= {SERIAL, SERIAL_OR_DIGITS}]


@lru_cache(maxsize=1 << 12)
def _kind(text: str) -> str:
    if found := SERIAL_NUMBER.fullmatch(text):
        return SERIAL_OR_DIGITS if dates_by_order(found[1][0], found[1][1:3], found[1][3:]) else SERIAL
    if len(text) == 6 and text.isdigit():
        return DIGITS
    return order_shown(text) or (PLAIN if any(map(str.isdigit, text)) else "")


def unambiguous_date(text: str, order: str, latest: str, day_zero: date | None) -> str:
    """Rewrite a date with its year first, for `canonical_date` to check.

    A two-digit year takes the last century that is not past `latest`. Five digits count days from `day_zero`, if given.
    """
    if (len(text) == 10 and text[4] == text[7] == "-") or len(text) > LONGEST_INDEXED_TEXT:
        return text
    if found := SERIAL_NUMBER.fullmatch(text):
        if day_zero is None:
            raise Invalid("may be a spreadsheet's number for a date, but that is not certain. Format it as a date.")
        return (day_zero + timedelta(int(found[1]))).isoformat()
    if order and (found := with_year_last(text)):
        year, (day, month) = found[4], day_and_month(found[1], found[3], order)
        if month > 12 and dates_by_order(found[1], found[3], year):
            raise Invalid(f"is not a date with the {ORDER_NAMES[order]}, which is the order of this file.")
    else:
        try:
            year, month, day = date_parts(without_time(text))
        except Invalid:
            return text
    rest = f"-{month:02}-{day:02}"
    if len(year) == 2:
        century = int(latest[:2])
        year = f"{century - (f'{century}{year}{rest}' > latest)}{year}"
    return year + rest


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these numbers prove: 0,5 proves the comma, and 1,234 proves nothing."""
    lines = "\n".join(text for text in set(texts) if len(text) <= LONGEST_INDEXED_TEXT)
    return {mark for mark, shown in SHOWS_MARK.items() if shown.search(lines)}


def unambiguous_number(text: str, mark: str) -> str:
    """Rewrite 1.234 or 1,234 so that it has one meaning, given the table's decimal mark."""
    found = ONE_MARK.fullmatch(text)
    if not (mark and found and GROUPED.fullmatch(found[2])):
        return text
    return found[1] + (f"{found[2]}0" if found[3] == mark else found[2].replace(found[3], "")) + found[4]
