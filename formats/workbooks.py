"""The cells of an XLS or XLSX workbook, as text."""

import io
import re
from bisect import bisect, bisect_left
from datetime import date
from decimal import Decimal
from itertools import repeat
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from formats.errors import FormatError

MOST_UNZIPPED_BYTES = 200_000_000
MOST_CELLS = 10_000_000
MOST_EMPTY_ROWS = 10_000  # That calamine is left to read.
LAST_ROW = 1 << 20

ZIP, COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})([0-9]{1,10})"[^<>]{0,200}(?<!/)>')
MERGED = re.compile(rb'(mergeCell ref="[A-Z]+)([0-9]{1,10})(:[A-Z]+)([0-9]{1,10})')
# A script saves a formula without its result. One whose result is empty text has t="str".
UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+[0-9]+)"(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
DAMAGED = "This workbook is damaged or has a password. Save it again, as .xlsx or CSV."


class NumberCell(str):
    """What a workbook holds as a number. It may have been shown otherwise: 0.2 as 20%, or 450 as 0450."""


class DateCell(str):
    """What a workbook holds as a date or a moment, in ISO form. A midnight cannot be told from a date."""


class ErrorCell(str):
    """A formula's error, such as #N/A."""


def visible_sheets(data: bytes, most_rows: int | None = None) -> dict[str, list[list[str]]]:
    try:
        data, numbers = _within_limits(data) if data.startswith(ZIP) else (data, [])
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            return {
                each.name: _spread(_grid(book.get_sheet_by_name(each.name, load_merged_cells=True), most_rows), numbers)
                for each in book.sheets_metadata
                if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
            }
    except (CalamineError, BadZipFile, ZlibError, EOFError, RuntimeError, ValueError):
        raise FormatError(DAMAGED) from None


def _within_limits(data: bytes) -> tuple[bytes, list[int]]:
    """calamine holds a sheet as a full rectangle, so one stray cell far away would take all the memory.

    A workbook of mostly empty rows comes back without them, and with the numbers of those that are left.
    """
    with ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_UNZIPPED_BYTES:
            raise FormatError(f"Unzipped, it has more than {MOST_UNZIPPED_BYTES // 10**6} MB, which is the limit.")
        corners, filled, uncalculated = [], set(), False
        for name in archive.namelist():
            digits, letters = set(), set()
            part = archive.read(name) if "worksheets/" in name else b""
            uncalculated = uncalculated or (b"<f" in part and bool(UNCALCULATED.search(part)))
            for cell in FILLED_CELL.finditer(part):
                digits.add(cell[2])
                letters.add(cell[1])
            filled.update(own := list(map(int, digits)))
            corners.append((max(own, default=0), max(map(column_number, letters), default=0)))
        is_sparse = len(filled) + MOST_EMPTY_ROWS < max(filled, default=0) <= LAST_ROW
        numbers = sorted(filled) if is_sparse else []
        if sum((bisect(numbers, height) if numbers else height) * width for height, width in corners) > MOST_CELLS:
            raise FormatError(
                f"Its sheets span more than {MOST_CELLS:,} cells, the limit. Copy the table to a new one."
            )
        return _rewritten(archive, numbers) if numbers or uncalculated else data, numbers


def _rewritten(archive: ZipFile, numbers: list[int]) -> bytes:
    """With only those rows, if any are given, and with an error for each formula that would pass for an empty cell."""

    def cell(found: re.Match[bytes]) -> bytes:
        return b'r="%b%d%b' % (found[1], bisect(numbers, int(found[2])), found.string[found.end(2) : found.end()])

    def merged(found: re.Match[bytes]) -> bytes:
        top, bottom = bisect_left(numbers, int(found[2])) + 1, bisect(numbers, int(found[4]))
        return b"%b%d%b%d" % (found[1], top, found[3], max(top, bottom))

    with ZipFile(out := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            part = archive.read(name)
            if "worksheets/" in name:
                part = UNCALCULATED.sub(rb'<c r="\1" t="e"><v>#N/A</v></c>', part)
                part = MERGED.sub(merged, FILLED_CELL.sub(cell, part)) if numbers else part
            copy.writestr(name, part)
    return out.getvalue()


def _spread(rows: list[list[str]], numbers: list[int]) -> list[list[str]]:
    """Put back the empty rows that `_rewritten` took out."""
    if not (numbers and rows):
        return rows
    placed = dict(zip(numbers, rows, strict=False))
    return list(map(placed.get, range(1, max(placed) + 1), repeat([])))


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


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
