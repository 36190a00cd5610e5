import io

import pytest
import xlsxwriter
import xlwt

from formats.errors import FormatError
from formats.tables.reader import Columns, read_table
from intake.rules.readers.registry import format_of

COLUMNS = Columns(["Code"], ["Name"], {}, as_shown=True)
CELLS = [(450, "0000"), (12345, "0000"), (7, "00000_);(00000)"), (450, "0"), (4.5, "0000"), (45, "0.00"), (0.2, "0%")]
SHOWN = ["0450", "12345", "00007", "450", "4.5", "45", "20%"]


def xlsx():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Code", "Name"])
        for row, (value, code) in enumerate(CELLS, 1):
            sheet.write(row, 0, value, book.add_format({"num_format": code}))
        sheet.merge_range(8, 0, 9, 0, 9, book.add_format({"num_format": "000"}))
        sheet.write_column(8, 1, ["Al", "Bo"])
    return out.getvalue()


def xls():
    sheet = (book := xlwt.Workbook()).add_sheet("Codes")
    for row, column, text in [(0, 0, "Code"), (0, 1, "Name"), (8, 1, "Al"), (9, 1, "Bo")]:
        sheet.write(row, column, text)
    for row, (value, code) in enumerate(CELLS, 1):
        sheet.write(row, 0, value, xlwt.easyxf(num_format_str=code))
    sheet.write_merge(8, 9, 0, 0, 9, xlwt.easyxf(num_format_str="000"))
    book.save(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize("saved", [xlsx, xls])
def test_a_code_keeps_the_zeros_that_its_cell_shows_even_where_it_is_merged(saved):
    assert [row.cells["Code"] for row in read_table(saved(), COLUMNS, "").rows] == [*SHOWN, "009", "009"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        '\r\n<html xmlns:x="urn:schemas-microsoft-com:office:excel"><body><table>',
        '<?xml version="1.0"?><!-- Report --><!DOCTYPE html PUBLIC "x"><html/>',
        "<TABLE border=1><TR><TH>Code</TH></TR></TABLE>",
        "<meta charset=utf-8><table><tr><td>Code",
        '<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"/>',
    ],
)
def test_a_web_page_that_passes_for_a_workbook_is_refused_with_advice(text, encoding):
    for read in (lambda data: format_of(io.BytesIO(data)), lambda data: read_table(data, COLUMNS, "")):
        with pytest.raises(FormatError, match="save it as an Excel workbook"):
            read(text.encode(encoding))


def test_xml_whose_root_is_called_table_is_no_web_page():
    assert read_table(b"<table><row><Code>7</Code></row></table>", COLUMNS, "").rows[0].cells["Code"] == "7"
