"""Reading the cell formats that calamine leaves out: percentages, leading zeros, and the day that dates count from."""

import io
import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from posixpath import join, normpath
from zipfile import ZipFile

from formats.errors import FormatError
from formats.tables.workbook_limits import DAMAGED, addressed, column_number
from formats.tables.workbooks import ZIP, NumberCell

DAY_ZERO, MAC_DAY_ZERO = date(1899, 12, 30), date(1904, 1, 1)
BUILT_IN_PERCENTS = {"9": "0%", "10": "0.00%"}
LITERAL = re.compile(r'"[^"]*"|[\\_*].')
ZEROS = re.compile(r"(?:\[[^\]]*\]|_.)*(0{2,30})(?:_.)*(?:;.*)?")  # Such as 0000, perhaps with a colour or padding.

# Whether days count from 1904, and the row, column and format of each cell whose format changes its value.
_Formats = tuple[bool, list[tuple[int, int, str]]]


def apply(data: bytes, sheet: str, rows: list[list[str]]) -> date:
    """Write percentages and leading zeros in `rows` as they are shown. Gives the day that serial numbers count from."""
    from_1904, formatted = _of_xlsx(data, sheet) if data.startswith(ZIP) else _of_xls(data, sheet)
    for row, column, code in formatted:
        if row < len(rows) and column < len(rows[row]) and isinstance(cell := rows[row][column], NumberCell):
            shown = NumberCell(_shown(cell, code))
            for below in range(row, len(rows)):  # A cell that is merged down several rows is one object in all.
                if column >= len(rows[below]) or rows[below][column] is not cell:
                    break
                rows[below][column] = shown
    return MAC_DAY_ZERO if from_1904 else DAY_ZERO


def _matters(code: str) -> bool:
    return "%" in LITERAL.sub("", code) or bool(ZEROS.fullmatch(code))


def _shown(number: str, code: str) -> str:
    if zeros := ZEROS.fullmatch(code):
        return number.zfill(len(zeros[1])) if number.isdigit() else number
    return number if number.endswith("%") else f"{Decimal(number).scaleb(2):f}%"


def _of_xlsx(data: bytes, sheet: str) -> _Formats:
    from lxml import etree

    def elements(part: str, path: str) -> Iterator[dict[str, str]]:
        if part in archive.namelist():
            for found in etree.fromstring(archive.read(part), etree.XMLParser(resolve_entities=False)).iterfind(path):
                yield {str(name).rpartition("}")[2]: str(value) for name, value in found.items()}

    try:
        with ZipFile(io.BytesIO(data)) as archive:
            book, styles = "xl/workbook.xml", "xl/styles.xml"
            from_1904 = any(each.get("date1904") in ("1", "true") for each in elements(book, "{*}workbookPr"))
            codes = BUILT_IN_PERCENTS | {
                each["numFmtId"]: each["formatCode"] for each in elements(styles, "{*}numFmts/{*}numFmt")
            }
            shown = [codes.get(each.get("numFmtId", ""), "") for each in elements(styles, "{*}cellXfs/{*}xf")]
            if not (wanted := "|".join(str(style) for style, code in enumerate(shown) if _matters(code))):
                return from_1904, []
            link = {each["name"]: each["id"] for each in elements(book, "{*}sheets/{*}sheet")}[sheet]
            target = {each["Id"]: each["Target"] for each in elements("xl/_rels/workbook.xml.rels", "*")}[link]
            cell = rf'<c(?=[^<>]{{0,200}} s="({wanted})")[^<>]{{0,200}} r="([A-Z]+)(\d+)"[^<>/]{{0,200}}>'
            found = re.findall(cell.encode(), addressed(archive.read(normpath(join("xl", target)).lstrip("/"))))
    except (KeyError, etree.XMLSyntaxError):
        raise FormatError(DAMAGED) from None
    return from_1904, [(int(row) - 1, column_number(letters) - 1, shown[int(style)]) for style, letters, row in found]


def _of_xls(data: bytes, name: str) -> _Formats:
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO())
        codes = {xf.xf_index: book.format_map[xf.format_key].format_str or "" for xf in book.xf_list}
        if not (wanted := {style: code for style, code in codes.items() if _matters(code)}):
            return bool(book.datemode), []
        sheet = book.sheet_by_name(name)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, LookupError):
        raise FormatError(DAMAGED) from None
    places = ((row, column) for row in range(sheet.nrows) for column in range(sheet.ncols))
    return bool(book.datemode), [
        (*place, code) for place in places if (code := wanted.get(sheet.cell_xf_index(*place)))
    ]
