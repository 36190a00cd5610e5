import io
import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from lxml import etree

from engine.access import rights
from engine.admin.pages import url_of
from engine.errors import Refused
from engine.models import AccessEvent, Company
from engine.nodes import work
from formats.tables import workbooks
from formats.tables.writer import Column, write_table
from intake.models import IntakeFile, IntakeRecord
from intake.rules.readers.tables.columns import FIX_HEADING
from intake.services.file_type import ENROLLMENT_FILES
from intake.services.fixing import resolutions
from intake.services.fixing.corrections import workbook_of
from intake.services.fixing.resolutions import TO_FIX
from intake.services.loading import reversal
from tests.builders import (
    EXAMPLES,
    change,
    dependent,
    errors,
    insured,
    member,
    members,
    outcomes,
    spans,
    status,
    subscriber,
    tax_id,
    x12_file,
    xml_file,
)
from tests.replaying import replayed
from tests.staff import confirmed, in_group, said, staff

BORN = "values.Person.BirthDate"
RECORDS = "/admin/intake/intakerecord/"


@pytest.fixture
def families(load):
    replayed("families", lambda: load(EXAMPLES / "families.xml"))
    return IntakeFile.objects.latest("pk")


@pytest.fixture
def clerk(company):
    return staff("add_intakefile", "view_intakefile", "view_intakerecord", "change_intakerecord", of=[company])


@pytest.fixture
def trusted(company):
    return staff("*", of=[company], rights=(rights.ACCESS, rights.REVEAL))


def rows_of(workbook):
    headings, *rows = workbooks.visible_sheets(workbook)["Sheet1"]
    return [dict(zip(headings, map(str, row), strict=False)) for row in rows]


def saved(rows):
    return write_table("xlsx", [Column(name) for name in rows[0]], [list(row.values()) for row in rows])


def notes_of(workbook):
    notes = etree.fromstring(zipfile.ZipFile(io.BytesIO(workbook)).read("xl/comments1.xml"))
    return {note.get("ref"): "".join(note.itertext()) for note in notes.iter("{*}comment")}


def to_fix():
    return list(IntakeRecord.objects.filter(TO_FIX).order_by("file", "number").values_list("file", "number"))


def save(client, file, number, typed=()):
    """Posts the form as a browser would, with these values typed in."""
    url = url_of(file.records.get(number=number), "correct")
    form = client.get(url).context["form"]
    shown = {name: field.initial for name, field in form.fields.items() if name in form.editables}
    return client.post(url, shown | dict(typed), follow=True)


def correct(client, file, number, typed=()):
    save(client, file, number, typed)
    work.drain()
    correction = IntakeFile.objects.latest("pk")
    assert correction.format == "fix"
    return correction


def test_the_workbook_has_the_carried_columns_with_bad_cells_marked_and_explained(families):
    workbook = workbook_of(families)
    jose, ines, sam = rows_of(workbook)
    assert (jose["Date of Birth"], sam["Gender"], jose["ZIP"]) == ("1984-02-31", "Q", "73301")
    assert "Coverage End" not in jose
    assert jose[FIX_HEADING].startswith("Record 4, line 27. Date of Birth: The value is not a date that exists.")
    assert "The subscriber, record 4, was rejected." in ines[FIX_HEADING]
    assert list(notes_of(workbook)) == ["F2", "B3", "G4"]


def test_a_fixed_workbook_loads_as_changes_even_where_files_are_full(families, load, profile):
    rows = rows_of(workbook_of(families))
    rows[0]["Date of Birth"], rows[2]["Gender"] = "1984-02-29", "M"
    profile.full_by_default = True
    profile.save()
    before = members()
    fixed = load(saved(rows), profile=profile)
    assert (outcomes(fixed), fixed.full, fixed.notices) == (["added"] * 3, False, [])
    assert all(each in members() for each in before)
    assert to_fix() == []


def test_the_workbook_as_it_is_downloaded_is_rejected_for_the_same_causes(families, load, profile):
    again = load(workbook_of(families), profile=profile)
    assert [field for _, field, _ in errors(again)] == ["BirthDate", "SubscriberId", "Gender"]


def test_each_coverage_has_a_row_and_only_the_bad_one_is_marked(load):
    file = load(xml_file(subscriber(1, [("HLT", "2026-01-01"), ("DEN", "soon")], LastName="=1+1")))
    rows = rows_of(workbook := workbook_of(file))
    assert [(row["Last Name"], row["Plan"], row["Coverage Start"]) for row in rows] == [
        ("=1+1", "HLT", "2026-01-01"),
        ("=1+1", "DEN", "soon"),
    ]
    assert list(notes_of(workbook)) == ["H3"]


def test_a_required_field_that_was_left_out_gets_a_marked_cell(load):
    workbook = workbook_of(load(xml_file(subscriber(1, LastName=None))))
    assert rows_of(workbook)[0]["Last Name"] == ""
    assert list(notes_of(workbook).values()) == ["Last Name is required, and has no value."]


def test_a_tables_rejected_rows_are_fixed_by_the_workbook_though_their_ids_were_unreadable(load, profile):
    census = b"SSN,Relationship,First Name,Last Name,DOB\n9.00E+08,Self,Pat,Rao,1980-03-14\n"
    [row] = rows_of(workbook_of(file := load(census, profile=profile)))
    assert row["SSN"] == "9.00E+08"
    fixed = load(saved([row | {"SSN": tax_id(1)}]), profile=profile)
    assert file.records.get().how_resolved == f"Corrected by file {fixed.pk}."


@pytest.mark.parametrize(
    ("loop", "told"),
    [
        (insured(1, "024", "DTP*357*D8*20260531"), "It would end the member (end 2026-05-31)."),
        (insured(1, "001", "HD*002**HLT", "DTP*348*D8*20260101"), "It would delete the plan HLT"),
        (insured(1, "999", "HD*021**HLT", "DTP*348*D8*20260101"), "It has an unknown action for the member."),
    ],
)
def test_what_a_table_cannot_say_is_explained_and_does_not_load(load, profile, loop, told):
    file = load(x12_file(loop, insured(2, "021", "HD*021**HLT", "DTP*348*D8*20260231")))
    added, unsayable = rows_of(workbook_of(file))
    assert told in unsayable[FIX_HEADING]
    assert tax_id(1) in unsayable[FIX_HEADING]
    load(saved([added | {"Coverage Start": "2026-02-28"}, unsayable]), profile=profile)
    assert [each["id"] for each in members()] == [tax_id(2)]
    assert spans(2) == [("HLT", "2026-02-28")]
    assert to_fix() == [(file.pk, 1)]


def test_a_workbook_that_accepts_a_member_does_not_answer_their_ending(load, profile):
    added = insured(1, "021", "HD*021**HLT", "DTP*348*D8*20260231")
    file = load(x12_file(added, insured(1, "024", "DTP*357*D8*20260531")))
    row, empty = rows_of(workbook_of(file))
    load(saved([row | {"Coverage Start": "2026-02-28"}, empty]), profile=profile)
    assert to_fix() == [(file.pk, 2)]


def test_the_download_needs_the_right_to_reveal_and_is_logged(families, clerk, trusted):
    url = url_of(families, "rejects")
    assert url not in clerk.get(url_of(families)).text
    assert clerk.get(url).status_code == 403
    stranger = staff("*", of=[Company.objects.create(name="Other")], rights=(rights.ACCESS, rights.REVEAL))
    assert stranger.get(url).status_code == 404
    assert url in trusted.get(url_of(families)).text
    assert len(rows_of(trusted.get(url).content)) == 3
    assert AccessEvent.objects.get(action=AccessEvent.Action.DOWNLOAD).actor == trusted.user.username


def test_the_command_writes_the_workbook_or_says_why_not(families, load, sluice, tmp_path):
    assert sluice("intake", "rejects", families.pk, "--out", tmp_path / "a.xlsx").status == 0
    assert len(rows_of((tmp_path / "a.xlsx").read_bytes())) == 3
    assert "cannot be written" in sluice("intake", "rejects", families.pk, "--out", tmp_path / "no/a.xlsx").err
    assert "End its name with .xlsx" in sluice("intake", "rejects", families.pk, "--out", tmp_path / "a.csv").err
    clean = load(xml_file(subscriber(1)))
    assert "no rejected records" in sluice("intake", "rejects", clean.pk, "--out", tmp_path / "b.xlsx").err


def test_correcting_a_subscriber_retries_the_dependents_and_keeps_masked_values(families, clerk):
    page = clerk.get(url_of(families.records.get(number=4), "correct")).text
    assert "is not a date that exists" in page
    assert "900110004" not in page
    assert "1984-02-31" not in page
    correction = correct(clerk, families, 4, {BORN: "29 Feb 1984"})
    assert (status(correction), outcomes(correction)) == ("completed", ["added", "added"])
    assert member(110004)["data"]["Person"]["BirthDate"] == "1984-02-29"
    assert spans(110005) == [("HLT", "2026-01-01")]
    assert families.records.get(number=5).how_resolved == f"Corrected by file {correction.pk}."
    assert to_fix() == [(families.pk, 7)]
    assert [row["First Name"] for row in rows_of(workbook_of(families))] == ["Sam"]


@pytest.mark.parametrize("way", ["page", "workbook", "workbook whose columns are matched"])
def test_a_fix_that_ends_coverage_waits_until_its_size_is_confirmed(load, profile, trusted, way):
    load(xml_file(subscriber(1, [("HLT", "2026-01-01")])))
    file = load(xml_file(subscriber(1, [("HLT", "2026-01-01", "2026-05-31")], Gender="Q")))
    if way != "page":
        more = {} if way == "workbook" else {"Remark": "Asked HR"}
        upload = SimpleUploadedFile("fixed.xlsx", saved([rows_of(workbook_of(file))[0] | {"Gender": "M"} | more]))
        page = trusted.post("/admin/intake/intakefile/add/", {"file": upload, "profile": profile.pk}, follow=True)
        if more:
            form = page.context["form"]
            chosen = {field.name: field.value() for field in form if field.value()}
            trusted.post(page.wsgi_request.path, chosen | {"version": page.context["version"].number})
        work.drain()
        fix = IntakeFile.objects.latest("pk")
    else:
        fix = correct(trusted, file, 1, {"values.Person.Gender": "Male"})
    assert (status(fix), spans(1)) == ("held", [("HLT", "2026-01-01")])
    assert "would end or shorten coverage for 1 member." in trusted.get(url_of(fix)).text
    confirmed(trusted, url_of(fix, "release"))
    work.drain()
    assert (spans(1), to_fix()) == ([("HLT", "2026-01-01", "2026-05-31")], [])


def test_a_correction_is_never_a_full_file(families, clerk, profile):
    profile.full_by_default = True
    profile.save()
    assert not correct(clerk, families, 7, {"values.Person.Gender": "Male"}).full
    assert spans(110001) == [("HLT", "2026-01-01")]


def test_dependents_follow_a_subscriber_whose_id_was_at_fault_unless_they_have_faults_of_their_own(load, clerk):
    file = load(xml_file(subscriber(1, TaxId="12"), dependent(2, 1), dependent(3, 1, Gender="Q")))
    assert outcomes(correct(clerk, file, 1, {"values.Person.TaxId": tax_id(1)})) == ["added", "added"]
    assert to_fix() == [(file.pk, 3)]


def test_a_value_that_is_still_wrong_stays_on_the_form(families, clerk):
    response = save(clerk, families, 4)
    assert list(response.context["form"].errors) == [BORN]
    assert "1984-02-31" not in response.text
    assert IntakeFile.objects.count() == 1


def test_a_masked_value_can_be_cleared(load, clerk):
    file = load(xml_file(subscriber(1), dependent(2, 1, TaxId="to follow")))
    assert outcomes(correct(clerk, file, 2, {"values.Person.TaxId-clear": "on"})) == ["added"]


def test_revealing_the_form_needs_the_right_and_is_logged(families, clerk, trusted):
    url = url_of(families.records.get(number=4), "correct")
    assert clerk.post(url, {"reveal": ""}).status_code == 403
    assert "900110004" not in clerk.post(url, {"revealed": ""}).text
    assert 'value="1984-02-31"' in trusted.post(url, {"reveal": ""}).text
    assert AccessEvent.objects.filter(action=AccessEvent.Action.REVEAL).count() == 1


def test_a_correction_keeps_an_834s_maintenance(load, clerk):
    load(xml_file(subscriber(1), dependent(2, 1)))
    file = load(x12_file(insured(1, "024", "DTP*357*D8*20260532")))
    fix = correct(clerk, file, 1, {"maintenance.end": "2026-05-31"})
    assert outcomes(fix) == ["changed"]
    ENROLLMENT_FILES.release(fix, "tester")
    work.drain()
    assert spans(1) == spans(2) == [("HLT", "2026-01-01", "2026-05-31")]


def test_an_unknown_action_must_be_chosen(load, clerk):
    file = load(x12_file(insured(1, "021", "HD*999**HLT", "DTP*348*D8*20260101")))
    assert save(clerk, file, 1).context["form"].errors == {"maintenance.plans.0.action": ["Choose an action."]}
    correct(clerk, file, 1, {"maintenance.plans.0.action": "add"})
    assert spans(1) == [("HLT", "2026-01-01")]


def test_a_correction_that_is_rejected_leaves_the_record_to_be_fixed(families, clerk):
    correction = correct(clerk, families, 4, {BORN: "1984-02-29", "values.Person.LastName": ""})
    assert to_fix() == [(families.pk, 4), (families.pk, 5), (families.pk, 7), (correction.pk, 1), (correction.pk, 2)]
    assert outcomes(correct(clerk, correction, 1, {"values.Person.LastName": "Peña"})) == ["added", "added"]
    assert to_fix() == [(families.pk, 7)]


def test_a_double_click_makes_one_file(families, clerk):
    url, typed = url_of(families.records.get(number=4), "correct"), {BORN: "1984-02-29"}
    clerk.post(url, typed)
    assert "already being corrected" in said(clerk.post(url, typed, follow=True))[-1]
    work.drain()
    assert "already dealt with" in said(clerk.post(url, typed, follow=True))[-1]
    assert IntakeFile.objects.count() == 2


def test_correcting_needs_the_right_to_add_files(families, company):
    viewer, record = staff("view_intakerecord", of=[company]), families.records.get(number=4)
    assert viewer.post(url_of(record, "correct"), {BORN: "1984-02-29"}).status_code == 403
    assert viewer.post(url_of(record, "dismiss")).status_code == 403


def test_the_records_of_a_dry_run_or_a_held_file_are_not_to_be_fixed(load, clerk):
    dry = load(EXAMPLES / "families.xml", dry_run=True)
    held = load(xml_file(*(subscriber(number, Gender="Q") for number in range(1, 21))))
    for file, cause in [(dry, "is a dry run"), (held, "is held")]:
        assert cause in said(clerk.post(url_of(file.records.get(number=4), "correct"), follow=True))[0]
    assert to_fix() == []


def test_a_correction_leaves_an_ending_that_came_since(load, clerk):
    load(xml_file(subscriber(1), dependent(2, 1)))
    file = load(xml_file(change(2, Gender="Q")))
    load(x12_file(insured(1, "024", "DTP*357*D8*20260531")))
    assert outcomes(correct(clerk, file, 1, {"values.Person.Gender": "F"})) == ["changed"]
    assert spans(2) == [("HLT", "2026-01-01", "2026-05-31")]


def test_a_correction_is_judged_after_the_file_that_is_loading(families, queue, clerk):
    later = queue(xml_file(subscriber(110004, BirthDate="1984-02-29")))
    assert f"File {later.pk} has since" in errors(correct(clerk, families, 4, {BORN: "1984-02-29"}))[0][2]


def test_a_reversed_correction_can_be_made_again(families, clerk):
    reversal.reverse(correct(clerk, families, 4, {BORN: "1984-02-29"}), "tester")
    assert len(to_fix()) == 3
    assert outcomes(correct(clerk, families, 4, {BORN: "1984-02-29"})) == ["added", "added"]


def test_a_later_file_resolves_the_members_that_it_accepts_until_it_is_reversed(load):
    file = load(xml_file(subscriber(1), subscriber(2, Gender="Q"), dependent(0, 1, BirthDate="2015-06-31")))
    load(xml_file(subscriber(2), dependent(0, 1)), dry_run=True)
    assert len(to_fix()) == 2
    later = load(xml_file(subscriber(2, Gender="F"), dependent(0, 1)))
    assert to_fix() == []
    reversal.reverse(later, "tester")
    assert to_fix() == [(file.pk, 2), (file.pk, 3)]
    reversal.reverse(file, "tester")
    assert to_fix() == []


def test_settling_costs_one_query_when_nothing_is_unresolved(load):
    file = IntakeFile.objects.select_related("profile").get(pk=load(xml_file(subscriber(1))).pk)
    with CaptureQueriesContext(connection) as queries:
        resolutions.follow(file)
    assert len(queries) == 1


def test_the_list_of_records_to_fix_spans_files_and_loses_a_dismissed_one(families, load, clerk):
    other = load(xml_file(subscriber(1, Gender="Q")))
    clerk.post(url_of(record := families.records.get(number=7), "dismiss"))
    assert f"Dismissed by {clerk.user.username}." in clerk.get(url_of(record)).text

    def listed(**query):
        return [(each.file_id, each.number) for each in clerk.get(RECORDS, query).context["cl"].result_list]

    assert listed(to_fix="yes") == [(families.pk, 4), (families.pk, 5), (other.pk, 1)]
    assert listed(to_fix="dismissed") == [(families.pk, 7)]
    clerk.post(url_of(record, "undismiss"))
    assert (listed(to_fix="dismissed"), (families.pk, 7) in listed(to_fix="yes")) == ([], True)
    assert listed(to_fix="yes", file=other.pk) == [(other.pk, 1)]
    assert "900110004" not in clerk.get(RECORDS, {"to_fix": "yes"}).text


@pytest.mark.parametrize("rest", [b"", b'"records":[]}', b'"group":1,"profile":2,"file":1,"at":"","records":[]}'])
def test_a_damaged_correction_is_refused(profile, rest):
    with pytest.raises(Refused, match="not as Sluice wrote it"):
        ENROLLMENT_FILES.submit(
            io.BytesIO(b'{"sluice-correction":1,' + rest), "a", actor="", companies=Company.objects.all()
        )


def test_a_corrections_values_are_cleaned_again(load, families):
    records = [{"number": 1, "values": {"Person": {"TaxId": tax_id(1), "Gender": "Q", "Shoe": "9"}}}]
    document = {"sluice-correction": 1, "group": "2012", "profile": "Enrollment", "file": families.pk, "at": ""}
    file = load(json.dumps(document | {"records": records}, separators=(",", ":")).encode())
    assert [field for _, field, _ in errors(file)] == ["Gender", ""]


def test_staff_correct_a_record_in_the_browser(page, sign_in, shot, families, company):
    sign_in(in_group("Intake operator", of=[company]).user)
    page.goto(url_of(families))
    shot("fixing-file")
    page.get_by_role("link", name="Records still to be fixed").click()
    shot("fixing-list")
    page.get_by_role("link", name="Record 4").click()
    page.get_by_role("link", name="Correct", exact=True).click()
    shot("fixing-form")
    page.get_by_label("Date of Birth").fill("1984-02-29")
    page.get_by_role("button", name="Save and load").click()
    page.get_by_text("The correction is queued").wait_for()
    work.drain()
    page.reload()
    assert page.locator(".toolbar .badge").inner_text() == "Completed"
    assert len(members()) == 8
    page.get_by_role("link", name="All records still to be fixed").click()
    page.wait_for_url("**/intakerecord/?to_fix=yes")
