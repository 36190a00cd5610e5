import io
from datetime import date

import pytest
import xlsxwriter

from formats import tables, workbooks
from formats.errors import FormatError
from formats.tables import Columns, read_table

COLUMNS = Columns(["code", "unit_price"], ["note"], {"unit_price": ["fee"]})


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True, "default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if callable(rows):
                rows(sheet)
                continue
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return stream.getvalue()


def read(data):
    return [(row.number, *row.cells.values()) for row in read_table(data, COLUMNS, "prices").rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_text_is_read_under_its_title_with_any_separator(separator, encoding):
    text = '"Prices" for 2026\r\n\r\nUnit Price ($)_Who_CODE_Note\r\n"1,5"_me_A_Peña\r\n___\r\n2_me_B\r\n'
    data = text.replace("_", separator).encode(encoding)
    assert read(data) == [(4, "A", "1,5", "Peña"), (6, "B", "2", "")]
    assert read_table(data, COLUMNS, "prices").ignored == ["Who"]


def test_a_stated_separator_is_used():
    assert read(b'sep=!\ncode!fee\n="0450"!1,5\n') == [(3, "0450", "1,5", "")]


def test_a_workbook_is_read_from_the_sheet_that_has_the_table():
    rows = [["Prices"], [], ["", "Code", "Fee", "Note"], ["", 99213.0, 0.1 + 0.2, date(2026, 7, 1)]]
    assert read(workbook(Cover=[["Hello"]], Empty=[], Data=rows)) == [(4, "99213", "0.3", "2026-07-01")]
    assert read(workbook(Old=[["code", "fee"], ["A", 1]], Prices=rows))[0][1] == "99213"


def test_a_cell_merged_down_counts_for_each_row():
    def fill(sheet):
        sheet.write_row(0, 0, ["code", "fee", "note"])
        sheet.write_column(1, 0, ["A", "B"])
        sheet.merge_range(1, 2, 2, 2, "both")

    assert read(workbook(Data=fill)) == [(2, "A", "", "both"), (3, "B", "", "both")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no row of headings"),
        (b"Title\ncode,cost\nA,1", "row 2 lack unit_price"),
        (b"code,fee,unit price\nA,1,2", "Two headings in row 1 mean unit_price"),
        (b'code,fee,note\nA,1,"open\nB,2,\n', "Row 2 has a quotation mark"),
        (b"code,fee\nA,1\nB,2\nC,3", "more than 2 rows"),
        (workbook(A=[["code", "fee"]])[:900], "damaged"),
        (workbooks.COMPOUND_FILE + bytes(600), "damaged"),
        (workbook(A=[["code", "fee"]], B=[["code", "fee"]]), "Several sheets have the table: A, B"),
        (workbook(A=lambda sheet: sheet.write_column(0, 0, "a") or sheet.write(10**6, 9999, 1)), "10,000,000 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(data, cause, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 2)
    with pytest.raises(FormatError, match=cause):
        read(data)
