import gzip
import io
from datetime import date
from zipfile import ZipFile

import pytest
import xlsxwriter

from formats.errors import FormatError
from formats.tables import delimited, reader, workbooks
from formats.tables.reader import Columns, read_table
from tests.formats.tables.saving import workbook

COLUMNS = Columns(["code", "unit_price"], ["note"], {"unit_price": ["fee"]})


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
    assert read(workbook(Blank=[["code", "fee"]], Data=rows))[0][1] == "99213"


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
        (
            workbook(A=lambda sheet: sheet.write_column(0, 0, "a" * 1000) or sheet.write(10**6, 9999, 1)),
            "10,000,000 cells",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(data, cause, monkeypatch):
    monkeypatch.setattr(reader, "MOST_ROWS", 2)
    with pytest.raises(FormatError, match=cause):
        read(data)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_long_text_is_read_in_the_encoding_that_its_first_accent_shows(encoding, pack):
    text = "code,fee,note\n" + "A,1,plain\n" * 30_000 + "B,2,Peña\n" * 40_000
    rows = read(pack(text.encode(encoding)))
    assert len(rows) == 70_000
    assert {row[1:] for row in rows} == {("A", "1", "plain"), ("B", "2", "Peña")}


def test_rows_keep_their_numbers_past_empty_rows_repeated_headings_and_values_of_several_lines(monkeypatch):
    monkeypatch.setattr(delimited, "CHARACTERS_AT_ONCE", 8)
    data = b'code,fee,note\r\nA,1,"x\r\ny\r\nz"\r\n' + b"\r\n" * 1000 + b" , ,\rcode,fee,note\rB,2,\r"
    assert read(data) == [(2, "A", "1", "x\r\ny\r\nz"), (1005, "B", "2", "")]


def test_a_long_table_is_read_only_as_far_as_it_is_asked_for():
    table = reader.open_table(io.BytesIO(b"code,fee\n" + b"A,1\n" * 10**6 + b'"open'), [COLUMNS], "")
    assert len(next(table.blocks).numbers) < 50_000
    with pytest.raises(FormatError, match="Row 1000002 has a quotation mark"):
        list(table.blocks)


def test_xml_has_its_columns_as_attributes_or_elements_under_any_root():
    data = b"""<?xml version="1.0"?>
        <p:list xmlns:p="urn:prices"><made by="me"/>
          <item code="A" fee="1"/>
          <item code="B">
            <p:Fee> 2 </p:Fee><note>R&amp;D</note>
          </item>
        </p:list>"""
    assert read(data) == [(3, "A", "1", ""), (4, "B", "2", "R&D")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'<!DOCTYPE a [<!ENTITY e "x">]><a><b code="&e;" fee="1"/></a>', "DTD"),
        (b'<a><b code="A" fee="1"/>', "cut short"),
        (b'<a><b code="A"/></a>', "lack unit_price"),
        (b"<a><b><code>A</code><fee>1</fee><fee>2</fee></b></a>", "repeats a name"),
        (gzip.compress(b"code,fee\nA,1\n")[:-6], "damaged or cut short"),
        (gzip.compress(bytes(21 * 10**6)), "Unzipped, it has more than"),
        (b"code,fee\n" + b"," * 2 * 10**6, "line 2: The line has 1,000,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_xml_and_gzip_and_endless_lines_are_refused(data, cause):
    with pytest.raises(FormatError, match=cause):
        read(data)


def test_a_formula_that_was_never_calculated_is_an_error_and_not_an_empty_cell():
    with xlsxwriter.Workbook(saved := io.BytesIO()) as book:
        book.add_worksheet().write_row(0, 0, ["a", "=1000*12", "b"])
    with ZipFile(saved) as archive, ZipFile(scripted := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, archive.read(name).replace(b"</f><v>0</v>", b"</f><v />"))
    assert workbooks.visible_sheets(scripted.getvalue()) == {"Sheet1": [["a", "#N/A", "b"]]}
