"""Sluice's own workbooks, after a real spreadsheet program has opened and saved them."""

import io
import os
import re
import shutil
import subprocess
from zipfile import ZipFile

import pytest

from formats.tables import workbooks
from intake.models import IntakeRecord
from intake.rules.readers.tables.blank_template import blank_template
from intake.services.definitions.layouts import schema_of
from intake.services.fixing.corrections import workbook_of
from intake.services.fixing.resolutions import TO_FIX
from tests.builders import member, members, spans, subscriber, xml_file

TYPED_IN = {
    "SSN": "001110007",
    "Relationship": "Self",
    "First Name": "Zoë",
    "Last Name": "O'Brien",
    "Date of Birth": 29294,  # A typed date is kept as a count of days.
    "ZIP": "02134",
    "Plan": "0450",
    "Coverage Start": 46023,
}
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def save_again(tmp_path):
    if not (program := shutil.which("soffice")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("This test needs soffice on PATH. On Debian: apt-get install --no-install-recommends libreoffice-calc.")

    def save_again(*books):
        paths = [tmp_path / f"{number}.xlsx" for number in range(len(books))]
        for path, book in zip(paths, books, strict=True):
            path.write_bytes(book)
        options = [f"-env:UserInstallation={(tmp_path / 'settings').as_uri()}", "--headless", "--convert-to", "xlsx"]
        subprocess.run([program, *options, "--outdir", tmp_path / "saved", *paths], check=True, timeout=240)
        return [(tmp_path / "saved" / path.name).read_bytes() for path in paths]

    return save_again


def edited(book, change):
    with ZipFile(io.BytesIO(book)) as source, ZipFile(out := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(name, change(name, source.read(name)))
    return out.getvalue()


def filled_in(template):
    """The template with a row typed in. Each cell takes its column's format, as in a spreadsheet program."""
    headings = next(iter(workbooks.visible_sheets(template).values()))[0]
    sheet = ZipFile(io.BytesIO(template)).read(SHEET).decode()
    columns = re.findall(r'<col min="(\d+)" max="(\d+)"[^>]*style="(\d+)"', sheet)
    styles = {place: style for first, last, style in columns for place in range(int(first) - 1, int(last))}
    cells = ""
    for place, heading in enumerate(headings):
        if value := TYPED_IN.get(heading.removesuffix(" *")):
            content = f"><v>{value}</v>" if isinstance(value, int) else f' t="inlineStr"><is><t>{value}</t></is>'
            cells += f'<c r="{chr(ord("A") + place)}2" s="{styles[place]}"{content}</c>'
    sheet = sheet.replace("</sheetData>", f'<row r="2">{cells}</row></sheetData>')
    return edited(template, lambda name, part: sheet if name == SHEET else part)


@pytest.mark.any_database
def test_the_template_and_the_rejects_load_once_libreoffice_has_saved_them(save_again, load, profile):
    rejected = load(xml_file(subscriber(1, BirthDate="1984-02-31")))
    fixed = edited(workbook_of(rejected), lambda _, part: part.replace(b"1984-02-31", b"1984-02-29"))
    template, rejects = save_again(filled_in(blank_template(schema_of(profile.current))), fixed)
    assert all(b"LibreOffice" in ZipFile(io.BytesIO(each)).read("docProps/app.xml") for each in (template, rejects))

    assert load(rejects, profile=profile).run.counts == {"added": 1}
    assert (member(1)["data"]["Person"]["BirthDate"], spans(1)) == ("1984-02-29", [("HLT", "2026-01-01")])
    assert not IntakeRecord.objects.filter(TO_FIX).exists()

    assert load(template, profile=profile).run.counts == {"added": 1}
    data = next(each["data"] for each in members() if each["id"] == "001110007")
    assert [data["Person"][name] for name in ("FirstName", "LastName", "BirthDate")] == ["Zoë", "O'Brien", "1980-03-14"]
    assert "02134" in data["Address"].values()
    assert data["Coverage"] == [{"PlanCode": "0450", "StartDate": "2026-01-01"}]
