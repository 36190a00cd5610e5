import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from engine.access import log, rights
from engine.admin.ledgers import CappedPaginator
from engine.admin.pages import url_of
from engine.files.registry import status_of
from engine.models import AccessEvent, Company
from engine.nodes import work
from engine.runs import lifecycle
from intake.models import GroupCustomer, IntakeFile, Member
from intake.services import dynamic_fields
from intake.services.file_type import ENROLLMENT_FILES
from intake.services.loading import reversal
from tests.builders import EXAMPLES, change, insured, records_in, roster, subscriber, tax_id, x12_file, xml_file
from tests.staff import confirmed, in_group, said, staff

FAMILIES = EXAMPLES / "families.xml"
UPLOAD = "/admin/intake/intakefile/add/"
RECORDS = "/admin/intake/intakerecord/"


def upload(client, data, name="roster.xml", **form):
    return client.post(UPLOAD, {"file": SimpleUploadedFile(name, data), **form}, follow=True)


def listed(client, url, **parameters):
    return client.get(url, parameters).context["cl"].result_list


@pytest.fixture
def clerk(company, profile):
    return staff("add_intakefile", "view_intakefile", of=[company])


@pytest.fixture
def held(load):
    first = xml_file(subscriber(1))
    load(first)
    load(xml_file(change(1, LastName="Lee")))
    return load(first)


def test_an_upload_is_queued_and_its_page_then_explains_each_error(clerk):
    response = upload(clerk, FAMILIES.read_bytes())
    file = IntakeFile.objects.get()
    assert said(response) == [f"File {file.pk} is stored and queued."]
    work.drain()
    response = clerk.get(url_of(file))
    assert {row["outcome"]: row["count"] for row in response.context["counts"] if row["count"]} == {
        "added": 6,
        "rejected": 3,
    }
    assert "<td>4</td><td>28</td><td>Date of Birth</td>" in response.text
    assert "163500.50" in response.text
    assert file.run.started_by == clerk.user.username


CENSUS = f"""Member SSN,Relationship,First Name,Surname,DOB,sex,Plan,Effective Date
{tax_id(1)},Self,Pat,Rao,1980-03-14,F,HLT,2026-01-01
{tax_id(2)},Self,Ana,Ames,1980-02-31,F,HLT,2026-01-01
{tax_id(3)},Self,Bo,Berg,1980-03-14,Q,HLT,2026-01-01
""".encode()


def test_errors_name_the_person_and_the_senders_heading_and_leave_when_dealt_with(admin_client, clerk, load, profile):
    file = load(CENSUS, profile=profile)
    ana, bo = file.records.filter(outcome="rejected").order_by("number")
    text = admin_client.get(url_of(file)).text
    assert "<td>Ana Ames</td><td>3</td><td>DOB</td>" in text
    assert "<td>Bo Berg</td><td>4</td><td>sex</td>" in text
    assert "Ames" not in clerk.get(url_of(file)).text
    for url in (url_of(ana), f"{RECORDS}?file={file.pk}"):
        text = admin_client.get(url).text
        assert ("DOB" in text, "Member/Person" in text) == (True, False)
    admin_client.post(url_of(ana, "correct"), {"values.Person.BirthDate": "1980-02-28"})
    work.drain()
    assert [row["name"] for row in admin_client.get(url_of(file)).context["errors"]["rows"]] == ["Bo Berg"]
    admin_client.post(url_of(bo, "dismiss"))
    text = admin_client.get(url_of(file)).text
    assert ("None is left." in text, "Bo Berg" in text) == (True, False)


def test_correct_offers_listed_values_and_keeps_a_wrong_one_chosen(admin_client, load, profile):
    url = url_of(load(CENSUS, profile=profile).records.get(number=3), "correct")
    text = admin_client.get(url).text
    assert '<option value="Q" selected>Q (not listed)</option>' in text
    assert '<option value="Spouse">' in text
    assert list(admin_client.post(url, {"values.Person.Gender": "Q"}).context["form"].errors) == [
        "values.Person.Gender"
    ]


def test_a_new_member_is_one_line_of_the_files_page(admin_client, load):
    text = admin_client.get(url_of(load(xml_file(subscriber(1))))).text
    assert "<summary>Self, born 1980, HLT from 2026-01-01</summary>" in text


@pytest.mark.browser
def test_a_files_page_is_short_however_many_members_are_new(page, sign_in, shot, load, company):
    sign_in(in_group("Intake operator", of=[company]).user)
    page.goto(url_of(load(xml_file(*roster(20)))))
    shot("file-many-added")
    assert page.evaluate("document.documentElement.scrollHeight") < 2200


def test_a_large_upload_is_read_from_its_temporary_file(clerk, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 10
    upload(clerk, FAMILIES.read_bytes())
    work.drain()
    assert Member.objects.count() == 6


def test_the_same_upload_again_is_resumed_or_already_loaded(clerk):
    upload(clerk, FAMILIES.read_bytes())
    assert "It is resumed." in said(upload(clerk, FAMILIES.read_bytes()))[0]
    work.drain()
    assert "already loaded" in said(upload(clerk, FAMILIES.read_bytes()))[0]
    assert IntakeFile.objects.count() == 1


def test_the_upload_of_an_older_file_says_that_it_will_be_held(clerk, load):
    first = load(xml_file(subscriber(1)))
    load(xml_file(change(1, LastName="Lee")))
    assert f"the same as the older file {first.pk}" in said(upload(clerk, xml_file(subscriber(1))))[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"hello", "The file was refused."),
        (xml_file(subscriber(1), profile="Dental"), "has no profile"),
        (x12_file(insured(1, "021")), "names no profile"),
    ],
)
def test_a_refused_upload_says_why_and_leaves_no_file(clerk, data, cause):
    assert cause in upload(clerk, data).text
    assert not IntakeFile.objects.exists()


def test_an_834_loads_with_the_chosen_profile_and_options(admin_client, profile):
    data = x12_file(insured(1, "021", "HD*021**HLT", "DTP*348*D8*20260101"))
    upload(admin_client, data, profile=profile.pk, independent="on", dry_run="on")
    work.drain()
    file = IntakeFile.objects.get()
    assert (file.independent, status_of(file)) == (True, "checked")
    assert "<td>HLT</td><td>add</td><td>2026-01-01</td>" in admin_client.get(url_of(records_in(file)[0])).text


def test_an_upload_cannot_reach_another_companys_profile(profile):
    client = staff("add_intakefile", of=[Company.objects.create(name="Other")])
    assert "no group customer" in upload(client, FAMILIES.read_bytes()).text
    assert "Select a valid choice" in upload(client, FAMILIES.read_bytes(), profile=profile.pk).text
    assert not IntakeFile.objects.exists()


def test_only_a_user_with_several_companies_is_asked_for_one(clerk, company):
    other = Company.objects.create(name="Other")
    GroupCustomer.objects.create(company=other, number="2012")
    assert 'name="company"' not in clerk.get(UPLOAD).text
    rights.grant(rights.ACCESS, clerk.user, other, other, "tester")
    assert "Several companies" in upload(clerk, FAMILIES.read_bytes()).text
    upload(clerk, FAMILIES.read_bytes(), company=company.pk)
    assert IntakeFile.objects.get().run.company == company


@pytest.mark.parametrize(
    ("button", "status", "name"), [("release", "completed", "Rao"), ("discard", "cancelled", "Lee")]
)
def test_a_held_file_is_released_or_discarded_with_the_permission(held, company, button, status, name):
    without = staff("change_intakefile", of=[company])
    assert url_of(held, button) not in without.get(url_of(held)).text
    assert "takes the permission “Can release or discard a held file”" in without.get(url_of(held)).text
    assert without.post(url_of(held, button)).status_code == 403
    confirmed(staff("view_intakefile", "release_intakefile", of=[company]), url_of(held, button))
    work.drain()
    assert status_of(IntakeFile.objects.get(pk=held.pk)) == status
    assert Member.objects.get().data["Person"]["LastName"] == name


@pytest.mark.database
def test_the_status_filter_agrees_with_the_status_shown(admin_client, load, queue):
    files = [load(xml_file(subscriber(6)))]
    reversal.reverse(files[0], "tester")
    files += [load(xml_file(subscriber(1))), load(FAMILIES), load(xml_file(subscriber(2)), dry_run=True)]
    files += [load(xml_file(subscriber(3))[:-30]), queue(xml_file(subscriber(4)))]
    lifecycle.cancel(files[-1].run, "tester")
    files += [load(xml_file(subscriber(1))), load(xml_file(subscriber(5))), queue(FAMILIES, independent=True)]
    expected = {status_of(file): [file] for file in files} | {"stalled": []}
    assert {
        status: listed(admin_client, "/admin/intake/intakefile/", status=status)
        for status, *_ in ENROLLMENT_FILES.statuses
    } == expected


def test_a_download_needs_the_right_to_reveal_and_is_logged(load, clerk, company):
    data = xml_file(*roster(300))
    file = load(data)
    assert clerk.get(url_of(file, "download")).status_code == 403
    rights.grant(rights.REVEAL, clerk.user, company, company, "tester")
    response = clerk.get(url_of(file, "download"))
    assert b"".join(response.streaming_content) == data
    assert response["Content-Disposition"] == 'attachment; filename="roster"'
    assert AccessEvent.objects.get(action="download").subject == log.name_of(file)


def test_staff_edit_a_files_field_but_not_a_write_back(admin_client, load):
    file = load(FAMILIES)
    form = {"field-ExpectedRecordCount": "1,200", "initial-field-ExpectedRecordCount": "9", "field-Payroll": "1"}
    admin_client.post(url_of(file), form)
    file.refresh_from_db()
    assert file.values == {"ExpectedRecordCount": "1200", "RejectedCount": "3", "Payroll": "163500.50"}
    assert LogEntry.objects.get().change_message == "Changed ExpectedRecordCount."


@pytest.mark.database
def test_an_edit_keeps_what_processing_wrote_meanwhile(queue):
    stale = queue(FAMILIES)
    work.drain()
    dynamic_fields.edit_file(stale, {"ExpectedRecordCount": "10"})
    assert IntakeFile.objects.get().values["Payroll"] == "163500.50"


def test_a_wrong_edit_is_explained_and_kept_in_the_form(admin_client, load, clerk):
    file, form = load(FAMILIES), {"field-ExpectedRecordCount": "many"}
    text = admin_client.post(url_of(file), form).text
    assert "The value is not a number." in text
    assert 'value="many"' in text
    assert clerk.post(url_of(file), {"field-ExpectedRecordCount": "1"}).status_code == 403
    assert IntakeFile.objects.get().values["ExpectedRecordCount"] == "9"


@pytest.mark.database
def test_a_note_on_a_record_outlasts_the_release_of_its_dry_run(admin_client, load):
    file = load(FAMILIES, dry_run=True)
    text = admin_client.post(url_of(records_in(file)[1]), {"field-ReviewerNote": "Rang HR"}, follow=True).text
    assert "The file is a dry run, so an outcome is only a preview." in text
    assert "added (only a preview)" in text
    assert "/admin/intake/member/" + str(records_in(file)[1].member_id) not in text
    confirmed(admin_client, url_of(file, "release"))
    work.drain()
    text = admin_client.get(url_of(records_in(file)[1])).text
    assert 'value="Rang HR"' in text
    assert "only a preview" not in text
    assert url_of(Member.objects.get(number="900110001")) in text


def test_records_are_listed_by_file_and_outcome(admin_client, load):
    file, latest = load(FAMILIES), load(xml_file(subscriber(1)))
    rejected = listed(admin_client, RECORDS, file=file.pk, outcome__exact="rejected")
    assert [record.number for record in rejected] == [4, 5, 7]
    assert listed(admin_client, RECORDS) == records_in(latest) != []
    assert listed(admin_client, RECORDS, file="9" * 30) == listed(admin_client, RECORDS, file="x") == []


def test_a_records_page_says_what_it_changed(admin_client, load):
    load(xml_file(subscriber(1)))
    record = load(xml_file(change(1, LastName="Lee"))).records.get()
    [changed] = admin_client.get(url_of(record)).context["changes"]
    assert [(row["label"], row["old"], row["new"]) for row in changed["differences"]] == [("Last Name", "Rao", "Lee")]


@pytest.mark.database
def test_a_long_list_stops_counting_and_says_so(admin_client, load, monkeypatch):
    monkeypatch.setattr(CappedPaginator, "cap", 60)
    load(xml_file(*roster(25)))
    assert "The list stops at 60." in admin_client.get(RECORDS).text


@pytest.mark.parametrize("path", ["intake/intakefile", "intake/intakerecord", "intake/member", "engine/run"])
def test_a_list_takes_as_many_queries_for_many_rows_as_for_one(load, company, path):
    client = staff("*", of=[company])

    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert client.get(f"/admin/{path}/").status_code == 200
        return len(captured)

    load(xml_file(subscriber(1)))
    queries()  # The first fills caches.
    for_one = queries()
    for families in (2, 3, 4):
        load(xml_file(*roster(families)))
    assert queries() == for_one


@pytest.mark.database
def test_markup_in_names_stays_text(admin_client, profile, company):
    markup = "<img src=x onerror=go()>"
    Company.objects.update(name=markup)
    GroupCustomer.objects.update(name=markup)
    upload(admin_client, xml_file(subscriber(1, LastName=markup), subscriber(2, Gender=markup)), name=f"{markup}.xml")
    work.drain()
    file = IntakeFile.objects.get()
    objects = [file, file.run, Member.objects.get(), *records_in(file)]
    lists = [url_of(obj).rsplit("/", 3)[0] + "/" for obj in objects]
    for url in [*map(url_of, objects), *lists, UPLOAD, url_of(company, "rights")]:
        text = admin_client.get(url).text
        assert markup not in text, url
        assert "&lt;img src=x" in text, url


@pytest.mark.browser
def test_from_upload_to_a_members_page(page, sign_in, shot, profile, company, load):
    sign_in(in_group("Intake operator", of=[company]).user)
    page.goto("/admin/intake/intakefile/")
    page.get_by_role("link", name="Upload a file").click()
    page.get_by_label("File:", exact=True).set_input_files(FAMILIES)
    shot("upload")
    page.get_by_role("button", name="Upload").click()
    page.get_by_text("No node is alive").wait_for()
    shot("file-queued")
    work.drain()
    page.get_by_text("Completed with errors").wait_for()
    shot("file")
    page.get_by_role("link", name="9 Received").click()
    page.get_by_text("Records of").wait_for()
    shot("records")
    page.get_by_role("link", name="Record 4").click()
    page.get_by_label("ReviewerNote").fill("Asked the employer")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Changed ReviewerNote.").wait_for()
    shot("record-rejected")

    update = subscriber(110006, [("DEN", "2026-01-01", "2026-09-30")], FirstName="Isaac", LastName="O'Brien")
    page.goto(url_of(load(xml_file(update)).records.get()))
    shot("record-changed")
    page.get_by_role("link", name="Files", exact=True).click()
    page.get_by_role("link", name="Upload a file").wait_for()
    shot("files")
    page.get_by_role("link", name="Members", exact=True).click()
    page.locator("#searchbar").fill("900-11-0001")
    page.get_by_role("button", name="Search").click()
    page.get_by_text("4 members").wait_for()
    shot("members")
    assert "900" not in page.url
    page.get_by_role("link", name="Zoë Okafor").click()
    page.get_by_role("link", name="Amara Okafor").click()
    page.get_by_text("72000.00").first.wait_for()
    page.get_by_label("Covered on").fill("2025-12-31")
    page.get_by_role("button", name="Check").click()
    page.get_by_text("Not covered on 2025-12-31.").wait_for()
    shot("member")
    assert "1980-03-14" not in page.content()
    page.get_by_role("button", name="Reveal").click()
    page.get_by_text("1980-03-14").first.wait_for()
    shot("member-revealed")
