import csv
import io
import json
import zipfile
from xml.sax.saxutils import escape

import pytest

from engine.admin.pages import url_of
from intake.models import IntakeProfile
from intake.services.definitions.profiles import edit_schema
from tests.builders import EXAMPLES, members
from tests.formats.tables.written import coloured, drop_downs, part, read
from tests.intake.profile_helpers import V1, submit, text
from tests.staff import staff

PLAN = "<Meaning>PlanCode</Meaning>\n        <Constraints>"


@pytest.fixture
def plans(profile):
    values = "".join(f"<Value>{plan}</Value>" for plan in ("HMO", "PPO", "Dental A", "Dental, B", "=1+1"))
    xml = V1.replace(PLAN, f'{PLAN}<Constraint TYPE="ValidValues">{values}</Constraint>')
    edit_schema(profile, xml.replace("<Display>City", "<Display>=2+2"), 1, "dee", "")


@pytest.fixture
def editor(company):
    return staff("change_intakeprofile", of=[company])


@pytest.fixture
def change(sluice, profile):
    return lambda *options: sluice("intake", "profile", "Enrollment", "--group", "2012", *options)


def stored(*names):
    return IntakeProfile.objects.values_list(*names).latest("pk")


def test_settings_are_edited_in_the_admin_and_plans_are_spelled_as_their_valid_values(editor, profile, plans):
    typed = {"replacing_plans": 'hmo, PPO\r\n\r\ndental a, "Dental, B"', "ending_percent": 0, "full_by_default": "on"}
    submit(editor, editor.get(url_of(profile)), **typed)
    assert stored(*typed) == ([["HMO", "PPO"], ["Dental A", "Dental, B"]], 0, True)
    submit(editor, editor.get(url_of(profile)), date_order="dmy")
    assert stored("replacing_plans", "date_order") == ([["HMO", "PPO"], ["Dental A", "Dental, B"]], "dmy")
    submit(editor, editor.get(url_of(profile)), replacing_plans="")
    assert stored("replacing_plans") == ([],)


def test_an_open_form_does_not_undo_settings_changed_meanwhile(editor, profile):
    page = editor.get(url_of(profile))
    IntakeProfile.objects.update(date_order="dmy", subscriber_above=True, replacing_plans=[["A", "B"]])
    submit(editor, page, ending_least=7)
    assert stored("date_order", "subscriber_above", "replacing_plans", "ending_least") == ("dmy", True, [["A", "B"]], 7)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("HMO, EPO", 'The plan "EPO"'),
        ("HMO, PPO\nppo, Dental A", '"PPO" is in two lists'),
        ("HMO, hmo", "twice in one list"),
        ("HMO PPO", "with commas between them"),
    ],
)
def test_wrong_lists_of_plans_are_refused_in_the_admin_and_the_command(editor, change, profile, plans, typed, cause):
    assert cause in text(submit(editor, editor.get(url_of(profile)), replacing_plans=typed))
    result = change("--replacing-plans", typed, "--ending-least", "1")
    assert (result.status, cause in result.err) == (1, True)
    assert stored("replacing_plans", "ending_least") == ([], 5)


def test_the_command_changes_only_the_settings_that_are_given(change):
    names = ("full_by_default", "replacing_plans", "date_order", "rejected_percent")
    change("--full-by-default", "--replacing-plans", "A,B", "--replacing-plans", "C,D", "--date-order", "mdy")
    assert "Changed the profile" in change("--definition", "Members", "--rejected-percent", "0").err
    assert stored(*names) == (True, [["A", "B"], ["C", "D"]], "mdy", 0)
    change("--no-full-by-default", "--replacing-plans", "", "--date-order", "none")
    assert stored(*names) == (False, [], "", 0)
    assert change("--ending-percent", "101").status == 2


def test_a_new_profile_takes_settings_and_needs_a_definition(sluice, profile):
    command = ("intake", "profile", "Dental", "--group", "2012", "--subscriber-above")
    assert "A new profile needs --definition" in sluice(*command).err
    sluice(*command, "--definition", "Members")
    assert stored("name", "subscriber_above") == ("Dental", True)


def test_the_template_marks_required_columns_and_has_drop_downs_of_text(profile, plans, company):
    data = staff("view_intakeprofile", of=[company]).get(url_of(profile, "template")).content
    [headings] = read("xlsx", data)
    assert headings[:3] + headings[9:10] == ["SSN *", "Subscriber ID", "Relationship *", "=2+2"]
    assert coloured(data) == ["A1", "C1", "D1", "E1", "F1", "M1", "N1"]
    assert (drop_downs(data)["G"], drop_downs(data)["M"][-1]) == (["F", "M", "U"], "=1+1")
    ids = next(part(data, "worksheets/sheet1").iter("{*}col"))
    style = part(data, "styles").find("{*}cellXfs")[int(ids.get("style"))]
    codes = {each.get("numFmtId"): each.get("formatCode") for each in part(data, "styles").iter("{*}numFmt")}
    assert codes[style.get("numFmtId")] == "@"


def filled_in(template, rows):
    cell = '<c t="inlineStr"><is><t>{}</t></is></c>'
    xml = "".join(f"<row>{''.join(cell.format(escape(value)) for value in row)}</row>" for row in rows)
    out = io.BytesIO()
    with zipfile.ZipFile(template) as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            ending = f"{xml if name.endswith('sheet1.xml') else ''}</sheetData>"
            new.writestr(name, old.read(name).replace(b"</sheetData>", ending.encode()))
    return out.getvalue()


def test_the_commands_template_loads_once_it_is_filled_in(sluice, profile, load, tmp_path):
    assert sluice("intake", "template", "Enrollment", "--group", "2012", "--out", tmp_path / "t.xlsx").status == 0
    _, *rows = csv.reader((EXAMPLES / "census.csv").read_text().splitlines())
    load(filled_in(tmp_path / "t.xlsx", rows), profile=profile)
    assert members() == json.loads((EXAMPLES / "families.members.json").read_text())


@pytest.mark.parametrize(("out", "cause"), [("t.csv", "must end in .xlsx"), ("no/t.xlsx", "cannot be written")])
def test_a_template_that_cannot_be_written_says_why(sluice, profile, tmp_path, out, cause):
    result = sluice("intake", "template", "Enrollment", "--group", "2012", "--out", tmp_path / out)
    assert (result.status, cause in result.err) == (1, True)
