"""The cells of an XLS or XLSX workbook, as text."""

import io
import re
from datetime import date
from decimal import Decimal
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from formats.errors import FormatError

MOST_UNZIPPED_BYTES = 200_000_000
MOST_CELLS = 10_000_000

ZIP, COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})([0-9]{1,10})"[^<>]{0,200}(?<!/)>')
DAMAGED = "This workbook is damaged or has a password. Save it again, as .xlsx or CSV."


class NumberCell(str):
    """What a workbook holds as a number. It may have been shown otherwise: 0.2 as 20%, or 450 as 0450."""


class DateCell(str):
    """What a workbook holds as a date or a moment, in ISO form. A midnight cannot be told from a date."""


class ErrorCell(str):
    """A formula's error, such as #N/A."""


def visible_sheets(data: bytes) -> dict[str, list[list[str]]]:
    try:
        if data.startswith(ZIP):
            _check_unzipped_size(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            return {
                each.name: _grid(book.get_sheet_by_name(each.name, load_merged_cells=True))
                for each in book.sheets_metadata
                if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
            }
    except (CalamineError, BadZipFile, ZlibError, EOFError, RuntimeError, ValueError):
        raise FormatError(DAMAGED) from None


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
            cells += height * max(map(column_number, letters), default=0)
        if cells > MOST_CELLS:
            raise FormatError(
                f"Its sheets span more than {MOST_CELLS:,} cells, the limit. Copy the table to a new one."
            )


def column_number(letters: bytes) -> int:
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
    return DateCell(value) if isinstance(value, date) else str(value).strip()
