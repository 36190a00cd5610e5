"""A table with named columns, from delimited text or a workbook, as people save them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from formats.errors import FormatError
from formats.text import decode_value

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
MOST_BYTES = 20_000_000
MOST_UNZIPPED_BYTES = 200_000_000
MOST_ROWS = 200_000
MOST_CELLS = 10_000_000
MOST_TITLE_ROWS = 100

SEPARATORS = ",;\t|:~^\x1f "
STATED_SEPARATOR = re.compile(r'"?sep=([^"\r\n])', re.IGNORECASE)
ZIP, COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})([0-9]{1,10})"[^<>]{0,200}(?<!/)>')
KEPT_AS_TEXT = re.compile(r'="([^"]*)"')


class NumberCell(str):
    """What a workbook holds as a number. It may have been shown otherwise: 0.2 as 20%, or 450 as 0450."""


class ErrorCell(str):
    """A formula's error, such as #N/A."""


class Row(NamedTuple):
    number: int  # As a spreadsheet would show it.
    cells: dict[str, str]  # By column, trimmed. One that the file or the row lacks is "".
    overflows: bool  # It has values past the last heading, so a separator may have cut a value in two.


class Table(NamedTuple):
    headings: dict[str, str]  # By column, as the file spells them.
    ignored: list[str]
    rows: list[Row]


class Columns(NamedTuple):
    required: Collection[str]
    optional: Collection[str]
    other_names: Mapping[str, Collection[str]]

    def by_spelling(self) -> dict[str, str]:
        names = [*self.required, *self.optional]
        return {_folded(each): name for name in names for each in (name, *self.other_names.get(name, ()))}


class _Header(NamedTuple):
    missing: list[str]
    number: int
    cells: Sequence[str]


def read_table(data: bytes, columns: Columns, sheet_name: str) -> Table:
    """`sheet_name` chooses among several sheets that have the columns."""
    if len(data) > MOST_BYTES:
        raise FormatError(f"It has more than {MOST_BYTES // 10**6} MB, which is the limit.")
    if data.startswith((ZIP, COMPOUND_FILE)):
        return _from_workbook(data, columns, sheet_name)
    return _from_text(decode_value(data), columns)  # Figures give `decode` no prose to judge by, so it can misread €.


def _folded(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.casefold()))


def _likeliest_header(rows: Iterable[Sequence[str]], columns: Columns) -> _Header:
    known, best = columns.by_spelling(), _Header(list(columns.required), 0, [])
    for number, cells in enumerate(islice(rows, MOST_TITLE_ROWS + 1), 1):
        found = {known.get(_folded(cell)) for cell in cells}
        missing = [name for name in columns.required if name not in found]
        if len(missing) < len(best.missing):
            best = _Header(missing, number, cells)
        if not missing:
            break
    return best


def _no_header(headers: Iterable[_Header], columns: Columns) -> FormatError:
    best = min(headers, key=lambda header: len(header.missing), default=None)
    if best is None or not best.number:
        return FormatError(f"It has no row of headings. Start the table with: {', '.join(columns.required)}.")
    return FormatError(f"The headings in row {best.number} lack {', '.join(best.missing)}. Add or rename the column.")


def _from_text(text: str, columns: Columns) -> Table:
    stated = STATED_SEPARATOR.match(text)
    lines, headers = io.StringIO(text, newline=""), []
    for separator in stated[1] if stated else SEPARATORS:
        lines.seek(0)
        headers.append(header := _likeliest_header(_split(lines, separator, 1, strict=False), columns))
        if not header.missing:
            return _table(header, _split(lines, separator, header.number + 1, strict=True), columns, delimited=True)
    raise _no_header(headers, columns)


def _split(lines: Iterable[str], separator: str, number: int, *, strict: bool) -> Iterator[list[str]]:
    """Unless it is strict, a quotation mark that is never closed swallows the rows after it."""
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
            yield [kept[1].strip() if (kept := KEPT_AS_TEXT.fullmatch(cell)) else cell.strip() for cell in cells]
            number += 1
    except csv.Error:
        if strict:
            raise FormatError(
                f"Row {number} has a quotation mark that is not closed at the end of its value, or a value of more "
                f"than {csv.field_size_limit():,} characters. Correct it."
            ) from None


def _from_workbook(data: bytes, columns: Columns, sheet_name: str) -> Table:
    try:
        if data.startswith(ZIP):
            _check_unzipped_size(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            sheets = {
                each.name: _grid(book.get_sheet_by_name(each.name, load_merged_cells=True))
                for each in book.sheets_metadata
                if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
            }
    except (CalamineError, BadZipFile, ZlibError, EOFError, RuntimeError, ValueError):
        raise FormatError("This workbook is damaged or has a password. Save it again, as .xlsx or CSV.") from None
    headers = {name: _likeliest_header(rows, columns) for name, rows in sheets.items()}
    fitting = [name for name, header in headers.items() if not header.missing]
    if not fitting:
        raise _no_header(headers.values(), columns)
    name, *others = [name for name in fitting if _folded(name) == _folded(sheet_name)] or fitting
    if others:
        raise FormatError(f'Several sheets have the table: {", ".join(fitting)}. Name the right one "{sheet_name}".')
    return _table(headers[name], sheets[name][headers[name].number :], columns, delimited=False)


def _check_unzipped_size(data: bytes) -> None:
    """calamine holds a sheet as a full rectangle, so one stray cell far away would take all the memory."""
    with ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_UNZIPPED_BYTES:
            raise FormatError(f"Unzipped, it has more than {MOST_UNZIPPED_BYTES // 10**6} MB, which is the limit.")
        cells = 0
        for name in archive.namelist():
            height, letters = 0, set()
            for cell in FILLED_CELL.finditer(archive.read(name) if "worksheets/" in name else b""):
                height = max(height, int(cell[2]))
                letters.add(cell[1])
            cells += height * max(map(_column_number, letters), default=0)
        if cells > MOST_CELLS:
            raise FormatError(
                f"Its sheets span more than {MOST_CELLS:,} cells, the limit. Copy the table to a new one."
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _grid(sheet: CalamineSheet) -> list[list[str]]:
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:  # A cell merged down several rows is the value of each.
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return ErrorCell(value.value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return NumberCell(f"{Decimal(f'{value:.15g}'):f}")  # A spreadsheet shows 15 digits; the rest is binary noise.
    return str(value).strip()


def _table(header: _Header, body: Iterable[Sequence[str]], columns: Columns, *, delimited: bool) -> Table:
    known, places, ignored = columns.by_spelling(), dict[str, int](), []
    for place, heading in enumerate(header.cells):
        if (name := known.get(_folded(heading))) in places:
            raise FormatError(f"Two headings in row {header.number} mean {name}. Remove or rename one.")
        if name:
            places[name] = place
        elif heading:
            ignored.append(heading)
    width = max(place for place, heading in enumerate(header.cells) if heading) + 1
    blank, rows = dict.fromkeys(known.values(), ""), list[Row]()
    for number, cells in enumerate(body, header.number + 1):
        if any(cells) and cells != header.cells:
            if len(rows) == MOST_ROWS:
                raise FormatError(f"It has more than {MOST_ROWS:,} rows, which is the limit.")
            values = blank | {name: cells[place] for name, place in places.items() if place < len(cells)}
            rows.append(Row(number, values, delimited and any(cells[width:])))
    return Table({name: header.cells[place] for name, place in places.items()}, ignored, rows)
