"""Each part of a workbook or a table is used, known to be harmless, or stops."""

import io
import re
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import xlsxwriter
import xlwt

from formats.errors import FormatError
from formats.tables import reader, workbook_limits, workbooks
from formats.values import Invalid, canonical_text

COLUMNS = reader.Columns(["id"], ["name", "plan", "start"], {}, fewest=2)
HEADINGS, ANA, BO = (
    ["id", "name", "plan", "start"],
    [901, "Ana", "Gold", "2026-01-01"],
    [902, "Bo", "Gold", "2026-02-01"],
)


def xlsx(change=lambda book: None, **sheets):
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        change(book)
    return stream.getvalue()


def xls(cells):
    book = xlwt.Workbook()
    sheet = book.add_sheet("A")
    for cell in cells:
        sheet.write(*cell)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def edited(data, *edits):
    with ZipFile(io.BytesIO(data)) as old, ZipFile(stream := io.BytesIO(), "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            part = old.read(name)
            for pattern, replacement in edits if "worksheets/" in name else ():
                part = re.sub(pattern, replacement, part)
            new.writestr(name, part)
    return stream.getvalue()


def rows(data, **options):
    return list(reader.open_table(io.BytesIO(data), [COLUMNS], "Census", **options).rows())


def ids(data, **options):
    return [row.cells["id"] for row in rows(data, **options)]


@pytest.mark.parametrize("more", [[HEADINGS, BO], [["number", *HEADINGS[1:]], BO], [BO]])
@pytest.mark.parametrize("hidden", [False, True])
def test_rows_on_a_further_sheet_refuse_the_file_whatever_the_sheets_are_called(more, hidden):
    data = xlsx(lambda book: hidden and book.worksheets()[1].hide(), Census=[HEADINGS, ANA], More=more)
    with pytest.raises(FormatError, match='Several sheets have the table: "Census", "More"'):
        ids(data)


def test_instructions_lists_and_summaries_on_other_sheets_do_no_harm():
    others = {"Help": [[name, "Fill it in"] for name in HEADINGS], "Sums": [["plan", "start", "count"], ["Gold", 1, 2]]}
    assert ids(xlsx(**others, Staff=[HEADINGS, ANA], Blank=[HEADINGS])) == ["901"]


def test_a_sheet_that_the_user_loads_apart_is_left():
    assert ids(xlsx(Events=[HEADINGS, BO], Census=[HEADINGS, ANA]), other_tables=["events", "census"]) == ["901"]


def test_hidden_rows_and_columns_are_read():
    def hide(book):
        book.worksheets()[0].set_row(2, options={"hidden": True})
        book.worksheets()[0].set_column(0, 0, options={"hidden": True})

    assert ids(xlsx(hide, A=[HEADINGS, ANA, BO])) == ["901", "902"]


def as_csv(table):
    return "\n".join(",".join(map(str, row)) for row in table).encode()


@pytest.mark.parametrize("save", [as_csv, lambda table: xlsx(A=table)])
def test_a_value_under_no_heading_marks_its_row_but_a_row_number_does_not(save):
    table = [["", "id", "", "name"], [0, 1, "", "Ana"], [1, 2, "ended", "Bo"], [2, 3, "", "Cy", "ended"], ["x", 4]]
    assert [row.overflows for row in rows(save(table))] == [False, True, True, True]


@pytest.mark.parametrize("save", [as_csv, lambda table: xlsx(A=table)])
def test_a_row_above_the_headings_refuses_the_file_but_a_title_does_not(save):
    assert ids(save([["Acme", "Census", "as of", "2026-01-01"], HEADINGS, ANA])) == ["901"]
    with pytest.raises(FormatError, match="Row 1 looks like a row of the table"):
        ids(save([BO, HEADINGS, ANA]))


def test_a_formula_counts_only_with_a_result_that_was_calculated():
    def fill(book):
        for place, result in enumerate([0, 12, "#DIV/0!"]):
            book.worksheets()[0].write_formula(0, place, "=D1", None, result)

    [cells] = workbooks.visible_sheets(xlsx(fill, A=[]))["A"]
    assert [(cell, isinstance(cell, workbooks.ErrorCell)) for cell in cells] == [
        ("#N/A", True),
        ("12", False),
        ("#DIV/0!", True),
    ]


def test_bytes_of_another_encoding_far_into_a_file_do_not_pass_as_a_name():
    *_, last = rows("id,name\n1,Peña\n".encode() + b"2,Bo\n" * 60_000 + b"3,Pe\xf1a")
    with pytest.raises(Invalid, match="character that was lost"):
        canonical_text(last.cells["name"])


def test_xml_shows_an_elements_attributes_as_columns_and_never_joins_nested_values():
    data = b'<a><b><id><x>1</x><y>2</y></id><name unit="Wh">A</name></b></a>'
    table = reader.open_table(io.BytesIO(data), [COLUMNS], "")
    assert (table.ignored, next(table.rows()).cells["id"]) == (["name unit"], "1<y>2")


NO_ADDRESSES = (rb' r="\w+"', b"")
PREFIXES = [(rb"<(/?)(?=\w)", rb"<\1x:"), (rb" xmlns=", b" xmlns:x=")]


@pytest.mark.parametrize("edits", [[NO_ADDRESSES], PREFIXES, [(rb'<c r="(\w+)"', rb"<c s='0' r = '\1'")]])
def test_cells_are_read_and_counted_however_their_addresses_are_written(edits, monkeypatch):
    assert ids(edited(xlsx(A=[HEADINGS, ANA, BO]), *edits)) == ["901", "902"]
    monkeypatch.setattr(workbook_limits, "MOST_CELLS", 1000)
    with pytest.raises(FormatError, match="span more than"):
        ids(edited(xlsx(A=[[1] * 50, *[[1]] * 50]), *edits))


@pytest.mark.parametrize(
    "save", [lambda text: xlsx(A=[[text] * 100] * 40), lambda text: xls((row, 0, text) for row in range(4000))]
)
def test_many_cells_that_share_one_long_string_are_refused(save):
    with pytest.raises(FormatError, match="more than 100,000,000 characters"):
        ids(save("x" * 30_000))


def test_one_long_note_in_a_large_workbook_is_within_the_limit():
    assert len(ids(xlsx(A=[HEADINGS, *[ANA] * 1000], Note=[["x" * 30_000]]))) == 1000


def test_an_xls_has_the_limit_of_cells_too():
    with pytest.raises(FormatError, match="span more than"):
        ids(xls([(0, 0, "id"), (65_000, 255, "x")]))
