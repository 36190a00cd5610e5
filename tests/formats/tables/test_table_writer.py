import codecs
import io
import zipfile
from datetime import date

import pytest

from formats.errors import FormatError
from formats.tables.writer import LONGEST_TEXT, MOST_ROWS, Column, Marked, write_table
from tests.formats.tables.written import TYPES, coloured, drop_downs, part, read

ONE = [Column("text")]
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1", "\r=1"]
TEXTS = ["007", "1e5", "2026-01-02", "http://example.com", "{=1}", "<r>&</r>", 'a,"b"\r\nc ', "Zoë 😀", "_x0041_"]


def written(file_type, texts):
    return [text for (text,) in read(file_type, write_table(file_type, ONE, [[text] for text in texts]))[1:]]


@pytest.mark.parametrize("file_type", ["xls", "xlsx"])
def test_text_stays_text_in_a_workbook(file_type):
    texts = [*FORMULAS, *TEXTS, "a\x01b"]
    assert written(file_type, texts) == texts


def test_csv_neutralises_formulas_and_leaves_other_text_alone():
    assert written("csv", FORMULAS) == [f"'{text}" for text in FORMULAS]
    assert written("csv", [*TEXTS, "a\x01b"]) == [*TEXTS, "a\x01b"]


def test_xml_spells_out_only_what_it_cannot_hold():
    assert written("xml", FORMULAS + TEXTS[:-1]) == FORMULAS + TEXTS[:-1]
    assert written("xml", ["a\x01b", "_x0041_"]) == ["a_x0001_b", "_x005F_x0041_"]
    assert read("xml", write_table("xml", [Column("1 <a>")], [["b"]])) == [["_x0031__x0020__x003C_a_x003E_"], ["b"]]


@pytest.mark.parametrize("file_type", TYPES)
def test_numbers_and_dates_are_plain_in_text_and_real_in_workbooks(file_type):
    columns = [Column("a"), Column("b", decimals=4), *map(Column, "cdefgh")]
    row = [-5, -1.5, 1e-7, 100.0, None, float("nan"), date(2026, 2, 1), date(1850, 1, 1)]
    plain = ["-5", "-1.5000", "0.0000001", "100", "", "", "2026-02-01", "1850-01-01"]
    real = [-5, -1.5, 1e-7, 100, "", "", date(2026, 2, 1), "1850-01-01"]
    assert read(file_type, write_table(file_type, columns, [row]))[1] == (real if "xls" in file_type else plain)


def test_csv_has_a_byte_order_mark_only_when_it_needs_one():
    assert write_table("csv", ONE, [["a"]]) == b"text\r\na\r\n"
    assert write_table("csv", ONE, [["é"]]) == codecs.BOM_UTF8 + "text\r\né\r\n".encode()


@pytest.mark.parametrize("file_type", TYPES)
def test_no_rows_give_the_header_and_the_same_rows_give_the_same_bytes(file_type):
    assert read(file_type, write_table(file_type, ONE, [])) == [["text"]]
    assert write_table(file_type, ONE, [["a"], [1]]) == write_table(file_type, ONE, iter([["a"], [1]]))


def test_xlsx_does_not_hold_the_time_of_writing():
    book = zipfile.ZipFile(io.BytesIO(write_table("xlsx", ONE, [])))
    assert book.read("docProps/core.xml").count(b"2000-01-01T00:00:00Z") == 2
    assert {part.date_time[0] for part in book.infolist()} == {1980}


@pytest.mark.parametrize("file_type", ["xls", "xlsx"])
def test_text_too_long_for_a_cell_ends_in_an_ellipsis(file_type):
    assert written(file_type, ["a" * 40_000]) == ["a" * (LONGEST_TEXT - 1) + "…"]


def test_xls_takes_rows_up_to_its_limit_and_refuses_more():
    assert len(read("xls", write_table("xls", ONE, [[1]] * MOST_ROWS["xls"]))) == 65_536
    with pytest.raises(FormatError, match="at most 65,535 rows"):
        write_table("xls", ONE, [[None]] * 65_536)
    with pytest.raises(FormatError, match="at most 256 columns"):
        write_table("xls", ONE * 257, [])


def notes(data):
    return {note.get("ref"): "".join(note.itertext()) for note in part(data, "comments1").iter("{*}comment")}


def test_a_marked_cell_is_coloured_and_has_its_note_even_if_it_is_empty():
    rows = [[Marked("=1+1", "Not a date."), Marked(None, "It is <required>."), "fine"]]
    data = write_table("xlsx", [Column(name) for name in "ABC"], rows)
    assert read("xlsx", data)[1] == ["=1+1", "", "fine"]
    assert (coloured(data), notes(data)) == (["A2", "B2"], {"A2": "Not a date.", "B2": "It is <required>."})


def test_a_csv_file_has_only_the_value_of_a_marked_cell():
    assert write_table("csv", [Column("A")], [[Marked("=1+1", "Not a date.")]]) == b"A\r\n'=1+1\r\n"


def test_a_drop_down_keeps_long_lists_commas_and_formulas_as_text():
    many = ["=1+1", "a, b", *(f"Plan {number}" for number in range(100))]
    data = write_table("xlsx", [Column("Plan", choices=many), Column("Name"), Column("Sex", choices=["F", "M"])], [])
    assert drop_downs(data) == {"A": many, "C": ["F", "M"]}
    assert [sheet.get("state") for sheet in part(data, "workbook").iter("{*}sheet")] == [None, "hidden"]
