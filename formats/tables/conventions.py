"""What one value leaves open and a table may settle: the order of day and month, the century, the decimal mark."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import lru_cache

from formats.date_order import ORDER_NAMES, day_and_month, readings, with_year_last, without_time
from formats.values import GROUPED, LONGEST_INDEXED_TEXT, Invalid, date_parts

EITHER, SERIAL, SERIAL_OR_DIGITS, DIGITS, PLAIN = "either", "serial", "serial or digits", "digits", "plain"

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


@dataclass
class DateDetector:
    """What a table's dates show, gathered a block at a time."""

    rows: dict[str, int] = field(default_factory=dict)  # The first of each kind: DAY_FIRST, MONTH_FIRST, EITHER…
    kinds: dict[str, set[str]] = field(default_factory=dict)  # By column.

    def add(self, column: str, texts: Sequence[str], numbers: Sequence[int]) -> None:
        seen = self.kinds.setdefault(column, set())
        for text in dict.fromkeys(texts):
            if len(text) == 10 and text[4] == text[7] == "-":
                seen.add(PLAIN)
            elif text and (kind := _kind(text[:LONGEST_INDEXED_TEXT])):
                seen.add(kind)
                if self.rows.get(kind, numbers[-1] + 1) > numbers[0]:
                    number = numbers[texts.index(text)] if kind in (*ORDER_NAMES, EITHER) else 0
                    self.rows[kind] = min(self.rows.get(kind, number), number)

    @property
    def orders(self) -> list[str]:
        """Those that some date can only be read in."""
        return [order for order in ORDER_NAMES if order in self.rows]

    def serial_columns(self, is_workbook: bool) -> list[str]:
        """Where five digits are a spreadsheet's count of days. They could also be 3/14/80 without its slashes, or,
        among dates written otherwise in text, a slip."""
        if SERIAL not in self.rows or DIGITS in self.rows:
            return []
        return [name for name, kinds in self.kinds.items() if is_workbook or kinds <= {SERIAL, SERIAL_OR_DIGITS}]


@lru_cache(maxsize=1 << 12)
def _kind(text: str) -> str:
    if found := SERIAL_NUMBER.fullmatch(text):
        return SERIAL_OR_DIGITS if readings(found[1][0], found[1][1:3], found[1][3:]) else SERIAL
    if len(text) == 6 and text.isdigit():
        return DIGITS
    if found := with_year_last(text):
        orders = readings(found[1], found[3], found[4])
        if len(orders) == 1:
            return next(iter(orders))
        return EITHER if orders and int(found[1]) != int(found[3]) else PLAIN
    return PLAIN if any(map(str.isdigit, text)) else ""


def unambiguous_date(text: str, order: str, latest: str, day_zero: date | None) -> str:
    """Year first, for `canonical_date` to judge. A two-digit year takes the last century that is not past `latest`.

    With a `day_zero`, five digits count the days from it.
    """
    if (len(text) == 10 and text[4] == text[7] == "-") or len(text) > LONGEST_INDEXED_TEXT:
        return text
    if found := SERIAL_NUMBER.fullmatch(text):
        if day_zero is None:
            raise Invalid("may be a spreadsheet's number for a date, but that is not certain. Format it as a date.")
        return (day_zero + timedelta(int(found[1]))).isoformat()
    if order and (found := with_year_last(text)):
        year, (day, month) = found[4], day_and_month(found[1], found[3], order)
        if month > 12 and readings(found[1], found[3], year):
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
    """Those that some number can only be read with."""
    lines = "\n".join(text for text in set(texts) if len(text) <= LONGEST_INDEXED_TEXT)
    return {mark for mark, shown in SHOWS_MARK.items() if shown.search(lines)}


def unambiguous_number(text: str, mark: str) -> str:
    """1.234 or 1,234 so that it can mean only one thing, given the decimal mark."""
    found = ONE_MARK.fullmatch(text)
    if not (mark and found and GROUPED.fullmatch(found[2])):
        return text
    return found[1] + (f"{found[2]}0" if found[3] == mark else found[2].replace(found[3], "")) + found[4]
