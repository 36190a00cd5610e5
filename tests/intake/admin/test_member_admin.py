from datetime import date

import pytest
from django.contrib.admin.models import LogEntry
from django.utils.html import strip_tags

from engine.access import rights
from engine.admin.pages import url_of
from engine.models import AccessEvent
from formats.text import MASK
from intake.models import IntakeFile, IntakeProfileDefinition, Member, RecordEdit
from intake.rules.definitions import read_schema
from intake.services.definitions.profiles import create_profile
from intake.services.definitions.versions import define
from intake.services.fixing import resolutions
from intake.services.loading import reversal
from intake.services.masking import Mask
from tests.builders import EXAMPLES, change, insured, records_in, subscriber, tax_id, x12_file, xml_file
from tests.staff import said, staff

FAMILIES = EXAMPLES / "families.xml"
SCHEMA = (EXAMPLES / "schema.xml").read_text()
MEMBERS = "/admin/intake/member/"
SENSITIVE = "<Sensitive>Yes</Sensitive>"


def marking(*names):
    schema = SCHEMA
    for name in names:
        schema = schema.replace(f"<Name>{name}</Name>", f"<Name>{name}</Name>{SENSITIVE}")
    return schema


@pytest.fixture
def second_profile(profile, company):
    def second_profile(schema, record_xml=""):
        define(company, "Second", "Enrollment", schema, "", record_xml, "tester")
        return create_profile(profile.group, "Second", IntakeProfileDefinition.objects.get(name="Second"), "tester")

    return second_profile


def every_page(client):
    pages = [client.get(MEMBERS), *(client.get(url_of(member)) for member in Member.objects.all())]
    for file in IntakeFile.objects.all():
        pages += [client.get(url_of(obj)) for obj in (file, file.run, *records_in(file))]
        pages.append(client.get("/admin/intake/intakerecord/", {"file": file.pk}))
    assert {page.status_code for page in pages} == {200}
    return "".join(page.text for page in pages)


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("900110003", ["Zoë"]),
        (" 900-11-0003 ", ["Zoë"]),
        ("900110001", ["Ada", "Amara", "Chidi", "Zoë"]),
        ("ZOE okafor", ["Zoë"]),
        ("O'Brien, Isaac", ["Isaac"]),
        ("obrien", ["Isaac"]),
        ("O\u2019Brien", ["Isaac"]),
        ("okafor 2015-06-30", ["Ada", "Zoë"]),
        ("3/14/80 Okafor", ["Amara"]),
        ("Okafor, March 14, 1980", ["Amara"]),
        ("okafor 2026-01-01", []),
        ("1980-03-14", []),
        ("'", []),
        ("90011", []),
        ("%", []),
    ],
)
@pytest.mark.database
def test_members_are_found_by_a_whole_id_or_by_name_and_no_id_reaches_the_address(admin_client, load, query, names):
    load(FAMILIES)
    posted = admin_client.post(MEMBERS, {"q": query}, follow=True)
    for response in (posted, admin_client.get(MEMBERS, {"q": query})):
        assert sorted(member.data["Person"]["FirstName"] for member in response.context["cl"].result_list) == names
    assert "9001" not in posted.redirect_chain[0][0] + posted.text
    assert not ("q=" in posted.redirect_chain[0][0] and "14" in query)


@pytest.mark.parametrize("query", ["soren dangelo", "Søren D'Ángelo"])
@pytest.mark.database
def test_a_search_ignores_the_marks_in_a_stored_name(admin_client, load, query):
    load(xml_file(subscriber(1, FirstName="Søren", LastName="D\u2019Angelo"), subscriber(2)))
    assert [member.number for member in admin_client.get(MEMBERS, {"q": query}).context["cl"].result_list] == [
        tax_id(1)
    ]


def words(response):
    return " ".join(strip_tags(response.text).split())


def test_the_list_has_status_plan_birth_year_and_the_end_of_the_id(admin_client, load):
    ended, later = [("DEN", "2020-01-01", "2020-12-31")], [("VIS", "2999-01-01")]
    load(xml_file(subscriber(1, [*ended, ("HLT", "2021-01-01")]), subscriber(2, ended), subscriber(3, later)))
    text = words(admin_client.get(MEMBERS))
    for row in (f"CoveredHLT1980{MASK}0001", f"EndedDEN1980{MASK}0002", f"Starts laterVIS1980{MASK}0003"):
        assert row in text


def test_a_short_id_is_masked_whole():
    assert Mask([read_schema(SCHEMA, date(2026, 1, 1))]).id_ending("12345") == MASK


def test_a_members_page_has_their_name_and_says_whether_they_are_covered(admin_client, load):
    load(xml_file(subscriber(1, [("HLT", "2020-01-01", "2020-06-30"), ("DEN", "2021-01-01", "9999-12-31")])))
    url = url_of(Member.objects.get())
    assert "<h1>Pat1 Rao</h1>" in admin_client.get(url).text
    for day, answer in {
        "": "Covered today. DEN from 2021-01-01.",
        "2020-06-30": "Covered on 2020-06-30. HLT from 2020-01-01 to 2020-06-30.",
        "2020-07-01": "Not covered on 2020-07-01. DEN starts on 2021-01-01.",
        "9999-12-31": "Covered on 9999-12-31.",
        "2020-02-31": "What you typed is not a date that exists.",
    }.items():
        assert answer in words(admin_client.get(url, {"on": day}))


def test_a_span_does_not_name_a_file_that_was_reversed(admin_client, load):
    first = load(xml_file(subscriber(1)))
    reversal.reverse(load(xml_file(change(1, [("HLT", "2026-01-01", "2026-09-30")]))), "tester")
    [row] = admin_client.get(url_of(Member.objects.get())).context["coverage"]["rows"]
    assert (url_of(first) in row["added_by"], row["ended_by"]) == (True, None)


def test_a_typed_date_does_not_give_masked_dates_away(admin_client, load, second_profile):
    load(xml_file(subscriber(1, [("HLT", "2020-01-01")])))
    second_profile(marking("StartDate"))
    response = admin_client.get(url_of(Member.objects.get()), {"on": "2019-12-31"})
    assert ("Covered today." in response.text, "<rect x=" in response.text) == (True, False)


def test_a_members_records_are_found_in_every_file_even_if_they_changed_nothing(company, load):
    first = load(xml_file(subscriber(1), subscriber(2)))
    again = load(xml_file(subscriber(3), subscriber(2), subscriber(1)))
    load(xml_file(subscriber(2, LastName="Roy")))
    faulty = load(xml_file(subscriber(1, BirthDate="soon")))
    address = url_of(Member.objects.get(number=tax_id(1)), "records")

    rows = staff("view_member", "view_intakerecord", of=[company]).get(address).context["rows"]

    assert [strip_tags(row.get("outcome", "")) for row in rows] == ["Rejected", "", "Unchanged", "Added"]
    expected = [records_in(faulty)[0], records_in(again)[2], records_in(first)[0]]
    for row, record in zip([row for row in rows if "record" in row], expected, strict=True):
        assert url_of(record) in row["record"] and row["line"] == record.line
    assert staff("view_member", of=[company]).get(address).status_code == 403
    assert staff("*").get(address).status_code == 404


def test_a_members_records_show_a_file_as_completed_once_nothing_is_left_to_fix(admin_client, load):
    file = load(xml_file(subscriber(1), subscriber(2, BirthDate="soon")))
    address = url_of(Member.objects.get(), "records")
    assert "Completed with errors" in admin_client.get(address).text
    resolutions.dismiss(records_in(file)[1], "tester")
    assert [strip_tags(row["status"]) for row in admin_client.get(address).context["rows"]] == ["Completed"]


@pytest.mark.database
def test_a_search_for_an_unknown_id_says_so(admin_client, profile):
    response = admin_client.post(MEMBERS, {"q": "900999999"}, follow=True)
    assert said(response) == ["No member has that member id or family number, or that name and birth date."]


@pytest.mark.parametrize(
    "url",
    [
        f"{MEMBERS}?number__startswith=9",
        f"{MEMBERS}?data__Person__BirthDate__gt=1980",
        "/admin/intake/intakerecord/?unit__startswith=9",
        "/admin/intake/intakefile/?values__Payroll__gt=1",
    ],
)
@pytest.mark.database
def test_a_list_cannot_be_filtered_by_a_masked_value(admin_client, url):
    assert admin_client.get(url).status_code == 400


def test_a_members_page_has_family_coverage_and_which_file_changed_what(admin_client, load):
    first = load(FAMILIES)
    second = load(xml_file(change(110001, [("HLT", "2026-01-01", "2026-09-30")], Salary="75000")))
    load(xml_file(change(110001, Salary="1")), dry_run=True)
    response = admin_client.get(url_of(Member.objects.get(number="900110001")))
    newest, oldest = response.context["history"]
    assert [tuple(row.values()) for row in newest["differences"]] == [
        ("Annual Salary", "Person ", "72000.00", "75000.00"),
        ("Coverage End", "Coverage HLT 2026-01-01", "", "2026-09-30"),
    ]
    assert url_of(second) in newest["file"]
    assert url_of(records_in(first)[1]) in oldest["record"]
    [row] = response.context["coverage"]["rows"]
    assert row["span"] == ("HLT", "2026-01-01", "2026-09-30")
    assert (url_of(first) in row["added_by"], url_of(second) in row["ended_by"]) == (True, True)
    assert f'<a href="{url_of(Member.objects.get(number="900110003"))}">Zoë Okafor</a>' in response.text


def test_a_members_page_shows_the_fields_of_every_profile(admin_client, load, second_profile):
    second_profile((EXAMPLES / "schema-v2.xml").read_text())  # It has Email, and no Salary.
    load(xml_file(subscriber(1, Salary="51000")))
    load(xml_file(change(1, Email="pat@example.com"), profile="Second"))
    person = admin_client.get(url_of(Member.objects.get())).context["sections"][0]
    assert {"51000.00", "pat@example.com"} <= set(person.rows[0])


def test_sensitive_values_are_masked_on_every_page_even_for_a_superuser(admin_client, load):
    load(FAMILIES)
    text = every_page(admin_client)
    assert [secret for secret in ("90011000", "1980-03-14", "1984-02-31") if secret in text] == []
    assert "Okafor" in text
    assert MASK in text


@pytest.mark.database
def test_what_another_profile_marks_is_masked_in_copies_sums_keys_and_messages(admin_client, load, second_profile):
    load(FAMILIES)
    load(xml_file(subscriber(2, Salary="lots")))
    load(x12_file(insured(1, "021", "HD*021**VIS", "DTP*348*D8*20260505")))
    secrets = ["Okafor", "72000", "163500", "lots", "HLT", "VIS", "2026-05-05"]
    text = every_page(admin_client)
    assert [secret for secret in secrets if secret not in text] == []
    second_profile(marking("LastName", "Salary", "PlanCode", "StartDate"))
    text = every_page(admin_client)
    assert [secret for secret in secrets if secret in text] == []


def test_a_family_number_is_masked_when_only_the_member_id_is_marked():
    schema = SCHEMA.replace(f"<Meaning>SubscriberId</Meaning>{SENSITIVE}", "<Meaning>SubscriberId</Meaning>")
    mask = Mask([read_schema(schema, date(2026, 1, 1))])
    assert mask.hides("Member/Person/Fields/SubscriberId")


def test_reveal_shows_one_page_once_and_is_logged(load, company):
    record = records_in(load(FAMILIES))[1]
    client = staff("view_member", "view_intakerecord", of=[company], rights=[rights.ACCESS, rights.REVEAL])
    member = Member.objects.get(number="900110001")
    for obj in (member, record):
        assert "1980-03-14" not in client.get(url_of(obj, "reveal"), follow=True).text
        response = client.post(url_of(obj, "reveal"))
        assert "1980-03-14" in response.text
        assert "no-store" in response["Cache-Control"]
        assert "1980-03-14" not in client.get(url_of(obj)).text
    assert list(AccessEvent.objects.filter(action="reveal").order_by("id").values_list("actor", "subject")) == [
        (client.user.username, f"Member {member.pk}"),
        (client.user.username, f"Record 2 of file {record.file_id}"),
    ]


def test_reveal_needs_the_right_on_that_company(load, company):
    load(FAMILIES)
    client, member = staff("*", of=[company]), Member.objects.first()
    assert url_of(member, "reveal") not in client.get(url_of(member)).text
    assert client.post(url_of(member, "reveal")).status_code == 403
    assert not AccessEvent.objects.filter(action="reveal").exists()


def test_a_sensitive_note_is_masked_kept_while_masked_and_never_logged(admin_client, load, second_profile):
    fields = f"<Field><Name>Note</Name><DataType>Text</DataType>{SENSITIVE}</Field>"
    second_profile(SCHEMA, f"<RecordDefinition><Fields>{fields}</Fields></RecordDefinition>")
    [record] = records_in(load(xml_file(subscriber(1), profile="Second")))
    assert "On leave" not in admin_client.post(url_of(record), {"field-Note": "On leave"}, follow=True).text
    admin_client.post(url_of(record), {"field-Note": "", "initial-field-Note": ""})
    assert 'value="On leave"' in admin_client.post(url_of(record, "reveal")).text
    assert LogEntry.objects.get().change_message == "Record 1: Changed Note."
    admin_client.post(url_of(record), {"field-Note": "", "initial-field-Note": "On leave"})
    assert RecordEdit.objects.get().values == {"Note": ""}
