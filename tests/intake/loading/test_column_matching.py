from datetime import date, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from lxml import html
from playwright.sync_api import expect

from engine.access import rights
from engine.admin.pages import url_of
from engine.models import AccessEvent, Company, StoredFile
from engine.nodes import work
from intake.models import IntakeFile, UnmatchedTable
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import edit_schema
from tests.builders import EXAMPLES, errors, members, spans
from tests.intake.profile_helpers import V1, current
from tests.staff import in_group, say_yes, staff

UPLOAD = "/admin/intake/intakefile/add/"
PERSON = "Member/Person/Fields/"
CENSUS = (EXAMPLES / "census.csv").read_bytes()
PAYROLL = (
    b"Acme payroll export\n"
    b'Soc Sec #,Rel,Frist Name,Surname,Birth Dt,"Pay, yearly",Dept,Plan,Eff Dt\n'
    b"900110001,EE,Amara,Okafor,1980-03-14,72000,Sales,HLT,2026-01-01\n"
    b"900110004,EE,Lee,Park,1975-07-21,64000,<b>Ops</b>,HLT,2026-01-01\n"
)
RIGHTS = ("add_intakefile", "view_intakefile", "change_intakeprofile")


@pytest.fixture
def editor(company, profile):
    return staff(*RIGHTS, of=[company])


@pytest.fixture
def upload(profile):
    def upload(client, data=PAYROLL, **form):
        form |= {"file": SimpleUploadedFile("payroll.csv", data), "profile": profile.pk}
        return client.post(UPLOAD, form, follow=True)

    return upload


def rows(page):
    """By heading: the chosen field's name, the badge and the first value."""
    found = html.fromstring(page.text).xpath("//table[@class='column-match']/tbody/tr")
    return {
        row[0].text_content(): (row[1][0].value.rpartition("/")[2], row[2].text_content().strip(), row[3].text)
        for row in found
    }


def text(page):
    return " ".join(html.fromstring(page.text).text_content().split())


def save(client, page, chosen=(), view="change", **more):
    form = html.fromstring(page.text).xpath("//*[@id='content-main']//form")[0]
    names = {label.text: label.get("for").removeprefix("id_") for label in form.iter("label")}
    data = dict(form.form_values()) | {names[heading]: path for heading, path in dict(chosen).items()}
    return client.post(form.action.replace("change", view), data | more, follow=True)


def aliases(profile, name):
    return schema_of(current(profile)).fields[PERSON + name].aliases


def test_an_unknown_table_is_shown_masked_with_its_guesses_and_is_not_queued(editor, upload):
    page = upload(editor)
    assert rows(page) == {
        "Soc Sec #": ("TaxId", "Guess", "•••••0001"),
        "Rel": ("Relationship", "Guess", "EE"),
        "Frist Name": ("FirstName", "Guess", "Amara"),
        "Surname": ("LastName", "Known", "Okafor"),
        "Birth Dt": ("BirthDate", "Guess", "••••-••-••"),
        "Pay, yearly": ("", "None", "•••••"),
        "Dept": ("", "None", "Sales"),
        "Plan": ("PlanCode", "Known", "HLT"),
        "Eff Dt": ("StartDate", "Guess", "••••-••-••"),
    }
    assert "<b>Ops</b>" in text(page)
    assert not IntakeFile.objects.exists()


def test_the_corrected_match_is_saved_and_the_file_loads_with_the_options_of_its_upload(editor, upload, profile):
    page = upload(editor, full="full", as_of="2026-02-01", date_order="dmy")
    save(editor, page, {"Pay, yearly": PERSON + "Salary"})
    work.drain()
    file = IntakeFile.objects.get()
    assert (file.full, file.as_of, file.date_order) == (True, date(2026, 2, 1), "dmy")
    assert [each["data"]["Person"]["Salary"] for each in members()] == ["72000.00", "64000.00"]
    assert (current(profile).number, aliases(profile, "Salary")) == (2, ("Pay yearly",))
    assert (StoredFile.objects.count(), UnmatchedTable.objects.count()) == (1, 0)
    assert save(editor, page).status_code == 404


def test_later_tables_stop_only_for_a_new_column_or_on_request(editor, upload):
    save(editor, upload(editor))
    assert rows(upload(editor, PAYROLL.replace(b"Lee", b"Leo"))) == {}
    assert IntakeFile.objects.count() == 2
    assert "Site" in rows(upload(editor, PAYROLL.replace(b"Dept", b"Site")))
    assert rows(upload(editor, match="on"))["Rel"] == ("Relationship", "Known", "EE")


def test_a_first_table_is_shown_even_if_all_is_known_and_makes_no_version(editor, upload, profile):
    page = upload(editor, CENSUS)
    assert rows(page)["SSN"] == ("TaxId", "Known", "•••••0001")
    save(editor, page)
    assert (current(profile).number, IntakeFile.objects.count()) == (1, 1)


@pytest.mark.parametrize(("choice", "full"), [("", True), ("changes", False)])
def test_an_upload_can_overrule_a_profile_whose_files_are_full(editor, upload, profile, choice, full):
    profile.full_by_default = True
    profile.save()
    save(editor, upload(editor, CENSUS, full=choice))
    work.drain()
    assert IntakeFile.objects.get().full is full


def test_required_fields_that_nothing_matches_are_named(editor, upload):
    page = upload(editor, PAYROLL.replace(b"Birth Dt", b"Anniversary").replace(b"Rel,", b"Who,"))
    assert "No column matches these required fields: Relationship, Date of Birth." in text(page)


def test_an_alias_moves_from_the_field_that_had_it(editor, upload, profile):
    save(editor, upload(editor), {"Surname": PERSON + "FirstName", "Frist Name": PERSON + "LastName"})
    assert (aliases(profile, "FirstName"), aliases(profile, "LastName")) == (("Surname",), ("Frist Name",))


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        ({"Plan": PERSON + "Gender"}, '"Plan" is the own name of the field Member/Coverage/Fields/PlanCode'),
        ({"Plan": ""}, "so it cannot be ignored"),
        ({"Dept": PERSON + "LastName"}, '"Surname" is Last Name too'),
        ({"Dept": "Member/Nothing"}, "Select a valid choice"),
    ],
)
def test_a_match_that_cannot_work_says_why_and_saves_nothing(editor, upload, profile, chosen, cause):
    assert cause in text(save(editor, upload(editor), chosen))
    assert (current(profile).number, IntakeFile.objects.count(), UnmatchedTable.objects.count()) == (1, 0, 1)


def test_a_match_with_no_member_id_is_not_saved(editor, upload, profile):
    page = save(editor, upload(editor), {"Soc Sec #": ""})
    assert "Choose the column that has SSN" in text(page)
    assert (current(profile).number, IntakeFile.objects.count()) == (1, 0)


@pytest.mark.database
def test_a_change_of_the_profile_meanwhile_shows_the_match_again(editor, upload, profile):
    page = upload(editor)
    edit_schema(profile, V1.replace("Sex", "Dept"), 1, "dee", "")
    page = save(editor, page)
    assert ("Meanwhile dee changed the profile" in text(page), rows(page)["Dept"][:2]) == (True, ("Gender", "Known"))
    assert not IntakeFile.objects.exists()


def test_a_user_who_may_not_change_the_profile_can_queue_only_the_known_columns(upload, company, profile):
    clerk = staff("add_intakefile", of=[company])
    assert "Match its columns" in upload(clerk, CENSUS.replace(b"Gender", b"M/F")).text
    page = clerk.get(url_of(UnmatchedTable.objects.get()))
    assert rows(page)["M/F"][:2] == ("", "Guess: Gender")
    assert "stored and queued" in save(clerk, page, {"M/F": PERSON + "Gender"}).text
    assert current(profile).number == 1


def test_only_someone_who_may_change_the_profile_makes_a_column_ignored(upload, company, editor):
    def queued(client, day):
        data = b"SSN,Relationship,First Name,Surname,DOB,Plan,Effective Date,Loan End\n"
        page = upload(client, data + b"900110001,EE,Amara,Okafor,1980-03-14,HLT,2026-01-01," + day, independent="on")
        if rows(page):
            save(client, page)
        work.drain()
        return IntakeFile.objects.latest("pk").run.status

    clerk = staff("add_intakefile", "view_intakefile", of=[company])
    clients = [clerk, clerk, editor, clerk]
    statuses = [queued(client, b"2026-06-1%d" % day) for day, client in enumerate(clients)]
    assert statuses == ["held", "held", "completed", "completed"]


def test_revealing_takes_the_right_is_logged_and_keeps_the_choices(editor, upload, company):
    page = upload(editor)
    assert save(editor, page, view="reveal").status_code == 403
    rights.grant(rights.REVEAL, editor.user, company, company, "tester")
    shown = rows(save(editor, page, {"Pay, yearly": PERSON + "Salary"}, view="reveal"))
    assert (shown["Soc Sec #"][2], shown["Pay, yearly"]) == ("900110001", ("Salary", "None", "72000"))
    assert (AccessEvent.objects.filter(action=AccessEvent.Action.REVEAL).count(), IntakeFile.objects.count()) == (1, 0)


def test_any_unknown_column_is_masked_where_names_are_sensitive(editor, upload, profile):
    edit_schema(profile, V1.replace("<Aliases>Surname", "<Sensitive>Yes</Sensitive><Aliases>Surname"), 1, "dee", "")
    assert {heading for heading, row in rows(upload(editor)).items() if "•" not in row[2]} == {"Plan"}


def test_a_table_with_no_headings_is_refused_without_showing_its_first_row(editor, upload):
    page = upload(editor, CENSUS.partition(b"\n")[2])
    assert ("no row of headings" in page.text, "90011" in page.text) == (True, False)


def test_another_companys_staff_cannot_reach_the_table(editor, upload):
    page = upload(editor)
    stranger = staff("*", of=[Company.objects.create(name="Other")], rights=rights.COMPANY_RIGHTS)
    assert [save(stranger, page, view=view).status_code for view in ("change", "reveal", "discard")] == [404] * 3


def test_discarding_deletes_the_bytes_unless_another_upload_has_them(editor, upload):
    first, second = upload(editor), upload(editor)
    say_yes(editor, save(editor, first, view="discard"))
    assert StoredFile.objects.count() == 1
    say_yes(editor, save(editor, second, view="discard"))
    assert StoredFile.objects.count() == 0


def test_a_forgotten_table_is_deleted_after_a_week(editor, upload):
    upload(editor)
    UnmatchedTable.objects.update(at=timezone.now() - timedelta(days=8))
    upload(editor, CENSUS)
    assert [stored.size for stored in StoredFile.objects.all()] == [len(CENSUS)]


def test_a_large_table_is_matched_from_its_temporary_file(editor, upload, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 10
    assert "stored and queued" in save(editor, upload(editor)).text


WIDE = (
    b"Employee SSN,Participant SSN,Who,Name,DOB,Carrier Option,Dental,Effective Date\n"
    b"of the family,own,,Last and first,MM/DD/YYYY,,Y/N,MM/DD/YYYY\n"
    b'900-00-0001,900-00-0001,EE,"Ames, Al",3/14/1980,HLT,Y,1/1/2026\n'
    b'900-00-0001,900-00-0002,CH,"Ames, Jr., Bo",2/19/2014,HLT,N,1/1/2026\n'
)
TO_MEDICAL = {"Carrier Option": "Medical:PlanCode"}


def test_values_show_which_id_is_the_members_own_and_what_other_columns_are(editor, upload):
    page = upload(editor, WIDE)
    assert {heading: row[0] for heading, row in rows(page).items() if row[1] == "Guess"} == {
        "Employee SSN": "SubscriberId",
        "Participant SSN": "TaxId",
        "Who": "Relationship",
        "Name": ":FullName",
        "Dental": "Dental:YesOrNo",
    }
    assert ("•••-••-0002" in page.text, "900-00" in page.text, "1980" in page.text) == (True, False, False)


def test_the_page_shows_what_the_file_would_do_and_saves_nothing(editor, upload, profile):
    page = save(editor, upload(editor, WIDE), TO_MEDICAL, check="")
    assert "2 records tried: 2 added; 0 changed; 0 unchanged; 0 rejected." in text(page)
    assert "Al Ames Self HLT from 2026-01-01DEN from 2026-01-01 Added" in text(page)
    swapped = {"Employee SSN": PERSON + "TaxId", "Participant SSN": PERSON + "SubscriberId"}
    assert "2 rejected" in text(save(editor, page, swapped, check=""))
    profile.refresh_from_db()
    assert (current(profile).number, profile.column_uses, IntakeFile.objects.count(), members()) == (1, {}, 0, [])


def test_matching_a_sensitive_column_to_another_field_does_not_show_it(editor, upload):
    page = save(editor, upload(editor), {"Birth Dt": PERSON + "FirstName", "Frist Name": ""}, check="")
    assert ("2 records tried" in text(page), "1980" in page.text) == (True, False)


def test_the_profile_remembers_lines_names_flags_and_a_second_row_of_headings(editor, upload):
    save(editor, upload(editor, WIDE), TO_MEDICAL, column_6_plan="Smile")
    work.drain()
    names = [(each["data"]["Person"]["FirstName"], each["data"]["Person"]["LastName"]) for each in members()]
    assert names == [("Al", "Ames"), ("Bo", "Ames Jr.")]
    assert (spans(1), spans(2)) == ([("HLT", "2026-01-01"), ("Smile", "2026-01-01")], [("HLT", "2026-01-01")])
    headings, _, al, bo = WIDE.replace(b"HLT,Y", b"HDP,Y").replace(b'"Ames, Jr., Bo"', b"Bo Ames").splitlines()
    assert rows(upload(editor, b"\n".join([headings, al, bo]))) == {}
    work.drain()
    assert (spans(1)[0][0], [field for _, field, _ in errors(IntakeFile.objects.latest("pk"))]) == ("HDP", ["LastName"])


@pytest.mark.browser
def test_from_an_upload_through_the_match_to_a_queued_file(page, sign_in, shot, profile, company):
    sign_in(in_group("Intake operator", of=[company]).user)
    page.goto(UPLOAD)
    data = PAYROLL.replace(b"Rel,", b"Who,")
    page.get_by_label("File:", exact=True).set_input_files({"name": "acme.csv", "mimeType": "text/csv", "buffer": data})
    page.get_by_label("Profile").select_option(str(profile.pk))
    page.get_by_label("Full file").select_option("Full")
    page.get_by_label("As of").fill("2026-02-01")
    shot("upload-table")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("No column matches these required fields")).to_contain_text("Relationship")
    shot("match")
    page.get_by_label("Who").select_option("Relationship")
    page.get_by_role("button", name="Reveal").click()
    expect(page.get_by_text("900110001")).to_be_visible()
    page.get_by_role("button", name="Save and queue").click()
    expect(page.get_by_text("is stored and queued")).to_be_visible()
    assert aliases(profile, "Relationship") == ("Who",)
    page.goto(url_of(profile))
    shot("profile-settings")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download a blank template").click()
    assert download.value.suggested_filename == "2012 Enrollment template.xlsx"
