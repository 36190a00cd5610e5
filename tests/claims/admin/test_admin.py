import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils.html import escape

from claims.models import N837, Claim, ClaimFile
from claims.services.file_type import CLAIM_FILES
from engine.access import rights
from engine.admin.pages import url_of
from engine.files.storage import open_stored
from engine.jobs import job_types
from engine.models import AccessEvent, Company, Job, Run
from engine.nodes import work
from engine.runs import lifecycle
from engine.runs.progress import chain
from tests.builders import EXAMPLES
from tests.staff import confirmed, in_group, said, staff

VISITS = EXAMPLES.parent / "claims" / "visits.837"
FILES, ROWS, CLAIMS = (f"/admin/claims/{name}/" for name in ("claimfile", "n837", "claim"))
UNBALANCED = ("CLM*A2*2900", "CLM*A2*2800")
BAD_NPI = ("1234567893", "1234567890")


def visits(*changes, control=1):
    text = VISITS.read_text(encoding="utf-8").replace("*000000001", f"*{control:09}")
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text.encode()


def upload(client, data, name="visits.837", **fields):
    return client.post(f"{FILES}add/", {"file": SimpleUploadedFile(name, data), **fields}, follow=True)


def listed(client, url):
    return client.get(url).context["cl"].result_list


def row_of(file, control):
    return file.rows.get(patient_control=control)


def test_an_upload_is_queued_and_its_page_then_explains_each_error(company):
    client = staff("*", of=[company])
    response = upload(client, visits(UNBALANCED, BAD_NPI), received="2026-09-01")
    file = ClaimFile.objects.get()
    assert said(response) == [f"File {file.pk} is stored and queued."]
    assert (str(file.received), file.run.started_by) == ("2026-09-01", client.user.username)
    assert "data-refreshes" in response.text
    work.drain()
    response = client.get(url_of(file))
    rejected = row_of(file, "A2")
    assert "Completed with errors" in response.text
    assert "data-refreshes" not in response.text
    assert f'<a href="{url_of(rejected)}">A2</a>' in response.text
    assert all(escape(fault["message"]) in response.text for fault in rejected.faults)
    assert [(fault["what"], fault["others"]) for fault in response.context["warnings"]["faults"]] == [("NM109", 11)]
    assert "11 of 11" in response.text
    counts = [row for row in response.context["counts"] if row["count"]]
    assert {row["outcome"]: len(listed(client, row["url"])) for row in counts} == {"accepted": 11, "rejected": 1}
    assert response.context["received"] == len(listed(client, response.context["links"]["received"])) == 12


def test_an_upload_is_for_one_of_the_users_companies(company):
    second, third = (Company.objects.create(name=name) for name in ("Second", "Third"))
    client = staff("add_claimfile", of=[company, second])
    assert "This field is required" in upload(client, visits()).text
    assert "Select a valid choice" in upload(client, visits(), company=third.pk).text
    assert "in the future" in upload(client, visits(), company=second.pk, received="2999-01-01").text
    assert "You have no company" in upload(staff("add_claimfile"), visits()).text
    assert upload(staff("view_claimfile", of=[company]), visits()).status_code == 403
    upload(client, visits(), company=second.pk)
    assert ClaimFile.objects.get().company == second


@pytest.mark.database
def test_each_file_is_found_by_the_status_that_it_shows(admin_client, load_claims, queue_claims):
    files = {
        "success": [load_claims(visits())],
        "already_loaded": [load_claims(visits())],
        "held": [load_claims(visits(UNBALANCED))],
        "completed_with_errors": [load_claims(visits(UNBALANCED, control=2))],
        "failed": [load_claims(b"Dear payer"), load_claims(visits(("N3*1 DOCK RD", "N3*"), control=3))][::-1],
        "cancelled": [queue_claims(visits(control=4))],
        "running": [queue_claims(visits(control=5))],
    }
    lifecycle.cancel(files["cancelled"][0].run, "tester")
    for status in {each.shown for each in CLAIM_FILES.statuses}:
        found = listed(admin_client, f"{FILES}?status={status}")
        assert found == files.get(status, []), status
        assert all(admin_client.get(url_of(file)).context["status"] == status for file in found)
    assert "No claim was accepted" in admin_client.get(url_of(files["failed"][0])).text
    assert "was not loaded again" in admin_client.get(url_of(files["already_loaded"][0])).text


def test_a_refusal_is_on_the_files_page(admin_client, load_claims):
    text = admin_client.get(url_of(load_claims(visits(("*P*:~", "*P*~~"))))).text
    assert "Failed" in text
    assert "The sub-element and segment delimiters are both" in text


@pytest.mark.parametrize(("button", "status"), [("release", "completed"), ("discard", "cancelled")])
def test_a_held_file_is_released_or_discarded_with_the_permission(load_claims, company, button, status):
    load_claims(visits())
    file = load_claims(visits(UNBALANCED))
    viewer, clerk = staff("view_claimfile", of=[company]), staff("view_claimfile", "release_claimfile", of=[company])
    assert url_of(file, button) not in viewer.get(url_of(file)).text
    assert url_of(file, button) in clerk.get(url_of(file)).text
    assert [viewer.post(url_of(file, button)).status_code, clerk.get(url_of(file, button)).status_code] == [403, 405]
    assert not {"0", "0.00", "$0.00"} & set(clerk.post(url_of(file, button)).context["sizes"].values())
    confirmed(clerk, url_of(file, button))
    work.drain()
    assert Run.objects.get(pk=file.run_id).status == status


def test_downloads_need_the_right_to_reveal_and_are_logged(load_claims, company):
    file, other = load_claims(VISITS), load_claims(visits(control=2))
    wanted = {url_of(file, "download"): VISITS.read_bytes()} | {
        reverse("admin:claims_acknowledgment", args=[file.pk, each.control]): open_stored(each.stored).read()
        for each in file.acknowledgments.all()
    }
    viewer = staff("view_claimfile", of=[company])
    trusted = staff("view_claimfile", of=[company], rights=[rights.ACCESS, rights.REVEAL])
    for url, data in wanted.items():
        assert (url in viewer.get(url_of(file)).text, viewer.get(url).status_code) == (False, 403)
        assert url in trusted.get(url_of(file)).text
        assert trusted.get(url).getvalue() == data
    assert AccessEvent.objects.filter(action="download", actor=trusted.user.username).count() == len(wanted) == 3
    anothers = reverse("admin:claims_acknowledgment", args=[file.pk, other.acknowledgments.first().control])
    assert trusted.get(anothers).status_code == 404


def test_a_row_is_masked_until_it_is_revealed(load_claims, company):
    secrets = ["900110001", "19800314", "1980-03-14", "990000001"]
    file = load_claims(visits(("REF*EI", "REF*SY")))
    row = row_of(file, "A1")
    viewer, trusted = staff("*", of=[company]), staff("*", of=[company], rights=rights.COMPANY_RIGHTS)
    for url in (url_of(row), url_of(row, "reveal"), url_of(row.claim), url_of(file), ROWS, CLAIMS):
        text = trusted.get(url, follow=True).text
        assert [secret for secret in secrets if secret in text] == [], url
    assert viewer.post(url_of(row, "reveal")).status_code == 403
    assert not AccessEvent.objects.filter(action="reveal").exists()
    text = trusted.post(url_of(row, "reveal")).text
    assert all(secret in text for secret in secrets)
    assert AccessEvent.objects.get(action="reveal").subject == f"{row} of claim file {file.pk}"


@pytest.mark.parametrize(
    "damage",
    [
        ("****MI*", "***MI*"),
        ("AMARA****MI*", ""),
        ("NM1*IL*1*OKAFOR*AMARA****MI*", "NM1|IL|1|OKAFOR|AMARA||||MI|"),
        ("DMG*D8*", "DMG*"),
        ("DMG*D8*", "DMG*D8**"),
        ("DMG*D8*", "DTP*D8*"),
        ("~\nDMG", "DMG"),
    ],
)
def test_no_page_of_a_damaged_claim_shows_an_id_or_a_birth_date(admin_client, load_claims, damage):
    file = load_claims(visits(damage))
    row = row_of(file, "A1")
    assert row.status == "rejected"
    for url in (url_of(file), url_of(row), ROWS):
        text = admin_client.get(url).text
        assert [secret for secret in ("900110001", "19800314", "1980-03-14") if secret in text] == [], url


def test_an_error_is_marked_on_its_element_even_one_that_is_left_off(admin_client, load_claims):
    file = load_claims(visits(UNBALANCED, ("*20*1~", "*20~")))
    row = row_of(file, "A2")
    response = admin_client.get(url_of(row))
    segments = {each["position"]: each for block in response.context["blocks"] for each in block["segments"]}
    assert ("2800", "bad") in segments[row.position]["elements"]
    assert segments[8]["elements"][-1] == ("", "bad")
    assert '<mark class="bad">2800</mark>' in response.text
    assert [block["title"] for block in response.context["blocks"]] == ["Billing provider", "Subscriber", "Claim"]


def test_an_error_of_the_envelope_is_listed_on_each_row(admin_client, load_claims):
    file = load_claims(visits(("ST*837*0001", "ST*837*0002")))
    [fault] = admin_client.get(url_of(row_of(file, "A1"))).context["faults"]
    assert (fault["place"], fault["is_marked"]) == ("Set", False)


@pytest.mark.database
def test_control_characters_as_delimiters_are_shown_as_the_usual_ones(admin_client, load_claims):
    file = load_claims(visits(("*", "\x1d"), (":", "\x1f"), ("~", "\x1c")))
    text = admin_client.get(url_of(row_of(file, "A1"))).text
    assert 'SV1<span class="separator">*</span>HC:99213' in text


@pytest.mark.parametrize(("change", "mark"), [(("*P*:", "*T*:"), "Test data"), (("*CH~", "*RP~"), "Encounter report")])
def test_what_is_never_paid_is_marked(admin_client, load_claims, change, mark):
    row = row_of(load_claims(visits(change)), "A1")
    assert all(f"{mark}: never paid" in admin_client.get(url_of(each)).text for each in (row, row.claim))
    assert all(f'is-unpayable">{mark}' in admin_client.get(url).text for url in (ROWS, CLAIMS))


@pytest.mark.database
def test_rows_and_claims_are_found_by_number_or_patient_control(admin_client, load_claims):
    first, latest = load_claims(visits()), load_claims(visits(control=2))
    assert listed(admin_client, f"{ROWS}?q=a7") == [row_of(latest, "A7")]
    assert listed(admin_client, f"{ROWS}?q=13") == [row_of(latest, "A1")]
    assert listed(admin_client, f"{ROWS}?file={first.pk}&q=A7") == [row_of(first, "A7")]
    assert listed(admin_client, f"{CLAIMS}?q=+7") == [row_of(first, "A7").claim]
    assert listed(admin_client, f"{CLAIMS}?file={latest.pk}&q=A7") == [row_of(latest, "A7").claim]
    for query in ("q=" + "9" * 30, "q=²", "file=x", "file=" + "9" * 30):
        assert listed(admin_client, f"{ROWS}?{query}") == listed(admin_client, f"{CLAIMS}?{query}") == []


def test_a_claims_page_has_its_lines_and_where_it_came_from(admin_client, load_claims):
    file = load_claims(VISITS)
    claim = row_of(file, "A2").claim
    response = admin_client.get(url_of(claim))
    lines = [(line["code"], line["charged"]) for line in response.context["lines"]]
    assert lines == [("70551", "900.00"), ("29881", "2,000.00")]
    assert all(url_of(each) in response.text for each in (file, claim.row, file.conversion))
    assert response.context["origin"]["Agent"] == 2
    assert url_of(claim) in admin_client.get(url_of(claim.row)).text
    assert "<th>Agent</th>" in admin_client.get(url_of(file.conversion)).text


def test_the_pages_of_a_files_runs_link_to_one_another(admin_client, load_claims):
    file = load_claims(VISITS)
    assert list(chain(file.run)) == [file.run, file.conversion, file.adjudication]
    assert {run.subject for run in chain(file.run)} == {file}
    assert url_of(file.adjudication) in admin_client.get(url_of(file.run)).text
    assert url_of(file.conversion) in admin_client.get(url_of(file.adjudication)).text


def test_a_file_says_when_its_rows_wait_for_a_job_that_is_off(admin_client, load_claims):
    job_types.switch(Job.objects.get(name="X12BatchEDIProcessor"), on=False)
    text = admin_client.get(url_of(load_claims(VISITS))).text
    assert "“Make claims from 837 files (X12BatchEDIProcessor)” is switched off" in text
    assert "0 of 12" in text


@pytest.mark.parametrize("url", [FILES, ROWS, CLAIMS, f"{FILES}?status=failed"])
def test_a_list_takes_the_same_number_of_queries_however_long_it_is(load_claims, company, url):
    client = staff("*", of=[company])

    def queries(url=url):
        with CaptureQueriesContext(connection) as captured:
            assert client.get(url).status_code == 200
        return len(captured)

    load_claims(visits(("CLM*A2*2900", "CLM*A2*1")))
    load_claims(b"Not X12")  # So that the list of failed files has a row too.
    queries()  # The first fills caches.
    for_one = queries()
    for control in (2, 3, 4):
        load_claims(b"Not X12" * control)
        load_claims(visits(BAD_NPI, control=control))
    assert queries() == for_one < queries("/admin/search/") + 15  # That page has only the sign-in and the menu.


@pytest.mark.database
def test_markup_stays_text(admin_client, company):
    markup = "<img src=xyz>"
    Company.objects.update(name=markup)
    changes = [(old, old.replace(text, markup)) for old, text in [("CLM*A1*", "A1"), ("CLM*A2*2900", "2900")]]
    upload(admin_client, visits(*changes, ("OKAFOR", markup), ("HARBORBILLING", markup)), f"{markup}.837")
    work.drain()
    row = N837.objects.get(patient_control=markup)
    pages = map(url_of, [row.file, row, row_of(row.file, "A2"), Claim.objects.get(row=row)])
    for url in [*pages, FILES, ROWS, CLAIMS]:
        text = admin_client.get(url).text
        assert markup not in text, url
        assert escape(markup) in text, url


@pytest.mark.browser
def test_from_upload_to_a_rejected_claims_page(page, sign_in, shot, company, load_claims):
    load_claims(b"Dear payer")
    sign_in(in_group("Intake operator", "Claims examiner", of=[company]).user)
    page.goto(FILES)
    page.get_by_role("link", name="Upload a file").click()
    data = visits(UNBALANCED, BAD_NPI, ("*P*:", "*T*:"), ("29881*2000*UN", "29881*2000*"))
    page.get_by_label("File:", exact=True).set_input_files({"name": "harbor.837", "mimeType": "", "buffer": data})
    page.get_by_label("Date received").fill("2026-09-01")
    shot("claims-upload")
    page.get_by_role("button", name="Upload").click()
    page.get_by_text("No node is alive").wait_for()
    work.drain()
    page.locator("section", has_text="Adjudication").get_by_text("11 of 11").wait_for()
    shot("claim-file")
    with page.expect_download() as download:
        page.get_by_role("link", name=".999").click()
    assert b"AK9*" in download.value.path().read_bytes()
    page.get_by_role("link", name="12 Received").click()
    page.get_by_text("Rows of").wait_for()
    shot("n837-rows")
    page.get_by_role("link", name="Rejected").click()
    page.get_by_text("1 N837 row").wait_for()
    page.get_by_role("link", name="Row 2").click()
    page.locator("mark.bad", has_text="2800").wait_for()
    shot("n837-rejected")
    assert "900110001" not in page.content()
    page.get_by_role("button", name="Reveal").click()
    page.get_by_text("900110001").first.wait_for()
    page.locator("#nav-sidebar").get_by_role("link", name="Claims", exact=True).click()
    page.get_by_text("11 claims").wait_for()
    shot("claims")
    page.get_by_role("link", name="Claim 3").click()
    page.get_by_text("Service lines").wait_for()
    shot("claim")
    page.get_by_role("link", name="Claim files").click()
    page.get_by_text("2 claim files").wait_for()
    shot("claim-files")


def test_a_held_files_page_links_to_the_earlier_file(admin_client, load_claims):
    first, held = load_claims(visits()), load_claims(visits(UNBALANCED))
    assert f'Compare it with <a href="{url_of(first)}">' in admin_client.get(url_of(held)).text
    again = upload(admin_client, visits(UNBALANCED))
    assert said(again) == [f"This file came before, as file {held.pk}, which is still held."]


def test_the_list_of_files_gives_a_refusals_cause_and_marks_test_data(admin_client, load_claims):
    load_claims(visits())
    load_claims(visits()[:900])
    text = admin_client.get(FILES).text
    assert ("seems to be cut short" in text, "Test data" in text) == (True, False)
    load_claims(visits(("*P*:", "*T*:"), control=2))
    assert admin_client.get(FILES).text.count("Test data") == 1
