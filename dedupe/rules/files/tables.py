"""A table whose headings are a namespace's fields, as people save it. One bad row refuses the table."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from functools import partial
from typing import BinaryIO

from dedupe.rules.key_types import MOST_DIGITS, PARSERS, KeyType
from dedupe.rules.keys import Field, Rules
from formats.blocks import Tick
from formats.date_order import ORDER_NAMES
from formats.errors import FormatError
from formats.payments.items import Payment, disagreement
from formats.quoting import quoted
from formats.spelling import lookalikes
from formats.tables.conventions import DateDetector, decimal_marks, unambiguous_date, unambiguous_number
from formats.tables.reader import Columns, MissingColumns, OpenTable, open_table
from formats.tables.workbooks import ErrorCell, NumberCell
from formats.values import DataType, Invalid, canonical_date, canonical_number, canonical_text, intact_digits

AMOUNT = "AMOUNT"
NUMBERS = {KeyType.INTEGER: DataType.INTEGER, KeyType.DECIMAL: DataType.DECIMAL, KeyType.MONEY: DataType.MONEY}
TOTAL = re.compile(r"(?:grand |sub[- ]?)?totals?:?|sum:?", re.IGNORECASE)
CENTS = re.compile(r"[.,][0-9][0-9]?(?![0-9])")
AS_FLOAT = re.compile(r"([0-9]+)\.0+")  # As some exports write a column of digits that has an empty cell.
SHEET_DIGITS = 15  # A spreadsheet turns a number's further digits into zeros.
YEARS_AHEAD = 20  # A two-digit year is at most this far in the future.

Reader = Callable[[str], str]


def read_items(
    open_file: Callable[[], BinaryIO], rules: Rules, date_order: str, tick: Tick
) -> tuple[Iterator[Payment], list[str]]:
    """The table's items, and the headings that were ignored. A first pass finds how dates and numbers are written."""
    required = [name for name, field in rules.fields.items() if field.primary or field.removal or name == rules.item_id]
    columns = Columns(required, [name for name in rules.fields if name not in required], {}, as_shown=True)
    try:
        table = open_table(open_file(), [columns], "items", tick)
    except MissingColumns as error:
        raise FormatError(f"This is no payment file, and no table for {rules.name}. {error.message}") from None
    _refuse_misspelled_keys(table, rules)
    readers = _readers(table, rules, date_order)
    return _items(open_table(open_file(), [columns], "items", tick), readers, rules), table.ignored


def _refuse_misspelled_keys(table: OpenTable, rules: Rules) -> None:
    absent = tuple(name for name, field in rules.fields.items() if field.decides and name not in table.headings)
    for heading in table.ignored:
        for key in lookalikes(heading, absent):
            raise FormatError(
                f"The heading {quoted(heading)} nearly matches the key {key}, and would not be compared."
                f" Correct it or, if it is another field, list it in {rules.name}."
            )


def _readers(table: OpenTable, rules: Rules, date_order: str) -> dict[str, Reader]:
    """For each column, what rewrites a cell as a message would have it."""
    fields = [rules.fields[name] for name in table.headings]
    dates, marks = DateDetector(), set[str]()
    for block in table.blocks:
        for field in fields:
            if field.type == KeyType.DATE:
                dates.add(field.name, block.cells[field.name], block.numbers)
            elif field.type in NUMBERS:
                marks |= decimal_marks(cell for cell in block.cells[field.name] if not isinstance(cell, NumberCell))
    if len(dates.orders) > 1 and not date_order:
        shown = " and ".join(f"row {dates.examples[order]} has the {ORDER_NAMES[order]}" for order in dates.orders)
        raise FormatError(f"The dates are in two orders: {shown}. Write them all in one.")
    order, serial = date_order or "".join(dates.orders), dates.serial_columns(table.is_workbook)
    latest = f"{date.today().year + YEARS_AHEAD}-12-31"
    mark = "".join(marks) if len(marks) == 1 else ""

    def reader(field: Field) -> Reader:
        if field.type == KeyType.DATE:
            day_zero = table.day_zero if field.name in serial else None
            return lambda cell: canonical_date(unambiguous_date(cell, order, latest, day_zero))
        if field.type == KeyType.INTEGER and field.name.upper() == AMOUNT:
            return lambda cell: _number(_without_cents(cell), field.type, mark)
        if field.type in NUMBERS:
            return partial(_number, key_type=field.type, mark=mark)
        if field.type == KeyType.IDENTIFIER:
            return _identifier
        return _key_text if field.decides and field.name != rules.item_id else canonical_text

    return {field.name: reader(field) for field in fields}


def _number(cell: str, key_type: KeyType, mark: str) -> str:
    if isinstance(cell, NumberCell):
        return PARSERS[key_type](_whole_key(cell) if key_type == KeyType.INTEGER else cell)
    return canonical_number(unambiguous_number(cell, mark), NUMBERS[key_type], MOST_DIGITS)


def _without_cents(cell: str) -> str:
    """A namespace with whole amounts may count in cents, so 20.00 there could be 20 or 2000."""
    if CENTS.search(cell):
        raise Invalid("has cents, but the namespace has whole amounts. Write it as its messages do, or use Money.")
    return cell


def _identifier(cell: str) -> str:
    return _key_text(whole[1] if (whole := AS_FLOAT.fullmatch(cell)) else cell)


def _key_text(cell: str) -> str:
    return intact_digits(canonical_text(_whole_key(cell)))


def _whole_key(cell: str) -> str:
    if isinstance(cell, NumberCell) and len(cell.lstrip("0")) > SHEET_DIGITS:
        raise Invalid(f"is a number of more than {SHEET_DIGITS} digits, which a sheet rounds. Type it again as text.")
    return cell


def _items(table: OpenTable, readers: dict[str, Reader], rules: Rules) -> Iterator[Payment]:
    totals = _Totals([name for name in readers if rules.fields[name].type == KeyType.MONEY])
    for number, cells, overflows in table.rows():
        if overflows:
            raise FormatError(
                f"Row {number} has a value under no heading. Add the heading, or quote a value that has the separator."
            )
        is_total = totals.is_total(cells)
        for name in totals.names if is_total else readers:
            try:
                cells[name] = _read(cells[name], readers[name])
            except Invalid as error:
                raise FormatError(f"Row {number}, {quoted(table.headings[name])}: The value {error}") from None
        if is_total:
            totals.check(cells, number)
        else:
            totals.add(cells)
            yield Payment(f"row {number}", number, cells)


def _read(cell: str, reader: Reader) -> str:
    if isinstance(cell, ErrorCell):
        raise Invalid("is a formula's error, or a formula that was never calculated. Type the value in its place.")
    return cell and reader(cell)


class _Totals:
    """Holds a row of totals against the amounts above it: all of them, or those since the last such row."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self._sums = dict.fromkeys(names, Decimal("0.00"))
        self._totalled = dict(self._sums)

    def is_total(self, cells: dict[str, str]) -> bool:
        others = [cell for name, cell in cells.items() if cell and name not in self._sums]
        return len(others) == 1 and TOTAL.fullmatch(others[0]) is not None

    def add(self, cells: dict[str, str]) -> None:
        for name in self.names:
            self._sums[name] += Decimal(cells[name] or 0)

    def check(self, cells: dict[str, str], number: int) -> None:
        for name, total in self._sums.items():
            if cells[name] and Decimal(cells[name]) not in (total, total - self._totalled[name]):
                raise disagreement(f"Row {number}", f"total of {name}", cells[name], total)
        self._totalled = dict(self._sums)
