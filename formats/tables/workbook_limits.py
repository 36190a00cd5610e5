"""Measuring a workbook before calamine reads it, since calamine aborts the process when memory runs out.

It holds each sheet as a full rectangle, and gives each cell its own copy of a string that the file has once.
"""

import io
import re
from collections.abc import Iterable

from formats.errors import FormatError

MOST_UNZIPPED_BYTES = 200_000_000
MOST_CELLS = 10_000_000
MOST_CHARACTERS = 100_000_000
LAST_COLUMN = 1 << 14

DAMAGED = "This workbook is damaged or has a password. Save it again, as .xlsx or CSV."

_ODD_CELL = re.compile(rb'<c(?=[\s/>])(?! r="[A-Z]{1,3}[0-9]{1,10}")|:c[\s/>]')
_PREFIX = re.compile(rb"<(/?)[\w.-]+:")
_ROW_OR_CELL = re.compile(rb"<(row|c)(?=[\s/>])([^<>]*)>")
_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,3})([0-9]{1,10})["']""")
_STRING_START = re.compile(rb"<(?:[\w.-]+:)?si(?=[\s/>])")
_STRING_CELL = re.compile(rb"""\st\s*=\s*["']s["'][^<>]*>\s*(?:<f[^<>]*>[^<]*(?:</f>\s*)?)?<v[^<>]*>\s*([0-9]{1,10})""")
_TAG = re.compile(rb"<[^<>]*>|^[^<>]*>")


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise FormatError(f"Its sheets span more than {MOST_CELLS:,} cells, the limit. Copy the table to a new one.")


def check_characters(count: int) -> None:
    if count > MOST_CHARACTERS:
        raise FormatError(f"Its cells hold more than {MOST_CHARACTERS:,} characters, the limit. Send it in parts.")


def check_shared_strings(strings: bytes, sheets: Iterable[bytes]) -> None:
    """Refuse an XLSX whose shared strings would fill memory once copied to each cell. The sheets are `addressed`."""
    texts, sheets = _STRING_START.split(strings)[1:], list(sheets)
    if max(map(len, texts), default=0) * sum(sheet.count(b"<c ") for sheet in sheets) > MOST_CHARACTERS:
        lengths = {number: len(_TAG.sub(b"", text)) for number, text in enumerate(texts)}
        cells = (cell for sheet in sheets for cell in _STRING_CELL.finditer(sheet))
        check_characters(sum(lengths.get(int(cell[1]), 0) for cell in cells))


def addressed(sheet: bytes) -> bytes:
    """A sheet's XML with each cell starting as Excel writes it, `<c r="A1"`. Other programs leave the address out."""
    if not _ODD_CELL.search(sheet):
        return sheet
    sheet, row, column = _PREFIX.sub(rb"<\1", sheet), 0, 0
    check_cells(sheet.count(b"<c") + sheet.count(b"<row"))

    def with_address(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        stated = _PLACE.search(tag[2])
        if tag[1] == b"row":
            row, column = int(stated[2]) if stated else row + 1, 0
            return tag[0]
        column = column_number(stated[1].upper()) if stated else column + 1
        if not 0 < column <= LAST_COLUMN:
            raise FormatError(DAMAGED)
        return b'<c r="%b%d"%b>' % (_letters(column), int(stated[2]) if stated else row, _PLACE.sub(b"", tag[2]))

    return _ROW_OR_CELL.sub(with_address, sheet)


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _letters(column: int) -> bytes:
    before, last = divmod(column - 1, 26)
    return (_letters(before) if before else b"") + bytes([65 + last])


def check_xls(data: bytes) -> None:
    """Measure an XLS with xlrd, which is slower than calamine but shares strings and keeps no trailing empty cells."""
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=data, on_demand=True, ragged_rows=True, ignore_workbook_corruption=True, logfile=io.StringIO()
        )
        cells = characters = 0
        for number in range(book.nsheets):
            sheet = book.sheet_by_index(number)
            check_cells(cells := cells + sheet.nrows * sheet.ncols)
            values = (value for row in range(sheet.nrows) for value in sheet.row_values(row))
            check_characters(characters := characters + sum(len(value) for value in values if isinstance(value, str)))
            book.unload_sheet(number)
    except FormatError:
        raise
    except Exception:  # xlrd meets damage with any error, from AssertionError to struct.error.
        raise FormatError(DAMAGED) from None
