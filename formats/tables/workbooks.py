"""The cells of an XLS or XLSX workbook, as text."""

import io
import re
from bisect import bisect, bisect_left
from datetime import date
from decimal import Decimal
from itertools import repeat
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from formats.errors import FormatError
from formats.tables.workbook_limits import (
    DAMAGED,
    MOST_UNZIPPED_BYTES,
    addressed,
    check_cells,
    check_shared_strings,
    check_xls,
    column_number,
)

MOST_EMPTY_ROWS = 10_000  # Up to this many are left in a sheet for calamine to read.
LAST_ROW = 1 << 20

ZIP, COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,10})"[^<>]*(?<!/)>')
MERGED = re.compile(rb'(mergeCell ref="[A-Z]+)([0-9]{1,10})(:[A-Z]+)([0-9]{1,10})')
# A script saves a formula without its result. One whose result is empty text has t="str".
UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+[0-9]+)"(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
# Other scripts save 0 in its place, and ask for the workbook to be calculated when it is opened.
PLACEHOLDER = re.compile(rb'<c r="([A-Z]+[0-9]+)"[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)<v>0</v></c>')
AS_ERROR = rb'<c r="\1" t="e"><v>#N/A</v></c>'
CALCULATE_ON_OPENING = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


class NumberCell(str):
    """What a workbook holds as a number. It may have been shown otherwise: 0.2 as 20%, or 450 as 0450."""


class DateCell(str):
    """What a workbook holds as a date or a moment, in ISO form. A midnight cannot be told from a date."""


class ErrorCell(str):
    """A formula's error, such as #N/A."""


class Sheet(NamedTuple):
    rows: list[list[str]]  # Hidden rows and columns too: a filter that was left on must drop nobody.
    is_visible: bool


def sheets(data: bytes, most_rows: int | None = None) -> dict[str, Sheet]:
    try:
        numbers: list[int] = []
        if data.startswith(ZIP):
            data, numbers = _prepared(data)
        else:
            check_xls(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            return {
                each.name: Sheet(
                    _spread(_grid(book.get_sheet_by_name(each.name, load_merged_cells=True), most_rows), numbers),
                    each.visible == SheetVisibleEnum.Visible,
                )
                for each in book.sheets_metadata
                if each.typ == SheetTypeEnum.WorkSheet
            }
    except (CalamineError, BadZipFile, ZlibError, EOFError, RuntimeError, ValueError):
        raise FormatError(DAMAGED) from None
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # From Rust. It is no Exception, and cannot be imported.
            raise FormatError(DAMAGED) from None
        raise


def visible_sheets(data: bytes, most_rows: int | None = None) -> dict[str, list[list[str]]]:
    return {name: sheet.rows for name, sheet in sheets(data, most_rows).items() if sheet.is_visible}


def _prepared(data: bytes) -> tuple[bytes, list[int]]:
    """Make an XLSX safe for calamine: within the limits, and with an error in each formula that has no saved result.

    A workbook of mostly empty rows comes back without them, along with the numbers of the rows that are left.
    """
    with ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_UNZIPPED_BYTES:
            raise FormatError(f"Unzipped, it has more than {MOST_UNZIPPED_BYTES // 10**6} MB, which is the limit.")
        parts = {name: archive.read(name) for name in archive.namelist()}
    if not (book := _part(parts, "workbook.xml")):
        raise FormatError("This zip file is not an XLSX workbook. Unpack it, or save it as .xlsx or CSV.")
    grids = {name: addressed(part) for name, part in parts.items() if b"sheetData" in part}
    check_shared_strings(_part(parts, "sharedstrings.xml"), grids.values())
    numbers = _rows_to_keep(list(grids.values()))
    for formula in [UNCALCULATED, PLACEHOLDER] if CALCULATE_ON_OPENING.search(book) else [UNCALCULATED]:
        grids |= {name: formula.sub(AS_ERROR, grid) for name, grid in grids.items() if b"<f" in grid}
    if not numbers and all(grid == parts[name] for name, grid in grids.items()):
        return data, numbers
    with ZipFile(out := io.BytesIO(), "w") as copy:
        for name, part in (parts | grids).items():
            copy.writestr(name, _renumbered(part, numbers) if numbers and name in grids else part)
    return out.getvalue(), numbers


def _part(parts: dict[str, bytes], ending: str) -> bytes:
    return next((part for name, part in parts.items() if name.lower().endswith(ending)), b"")


def _rows_to_keep(grids: list[bytes]) -> list[int]:
    """The rows to keep if a stray cell far below the table would pass the limit of cells. Empty if all can be kept."""
    corners, filled = [], set()
    for grid in grids:
        digits, letters = set(), set()
        for cell in FILLED_CELL.finditer(grid):
            digits.add(cell[2])
            letters.add(cell[1])
        filled.update(own := list(map(int, digits)))
        corners.append((max(own, default=0), max(map(column_number, letters), default=0)))
    is_sparse = len(filled) + MOST_EMPTY_ROWS < max(filled, default=0) <= LAST_ROW
    numbers = sorted(filled) if is_sparse else []
    check_cells(sum((bisect(numbers, height) if numbers else height) * width for height, width in corners))
    return numbers


def _renumbered(grid: bytes, numbers: list[int]) -> bytes:
    def cell(found: re.Match[bytes]) -> bytes:
        return b'<c r="%b%d%b' % (found[1], bisect(numbers, int(found[2])), found.string[found.end(2) : found.end()])

    def merged(found: re.Match[bytes]) -> bytes:
        top, bottom = bisect_left(numbers, int(found[2])) + 1, bisect(numbers, int(found[4]))
        return b"%b%d%b%d" % (found[1], top, found[3], max(top, bottom))

    return MERGED.sub(merged, FILLED_CELL.sub(cell, grid))


def _spread(rows: list[list[str]], numbers: list[int]) -> list[list[str]]:
    """Put back the empty rows that `_renumbered` took out."""
    if not (numbers and rows):
        return rows
    placed = dict(zip(numbers, rows, strict=False))
    return list(map(placed.get, range(1, max(placed) + 1), repeat([])))


def _grid(sheet: CalamineSheet, most_rows: int | None) -> list[list[str]]:
    rows = [
        list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=most_rows, preserve_errors=True)
    ]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:  # A cell merged down several rows is the value of each.
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return ErrorCell(value.value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return NumberCell(f"{Decimal(f'{value:.15g}'):f}")  # A spreadsheet shows 15 digits; the rest is binary noise.
    return DateCell(value) if isinstance(value, date) else str(value).strip()
