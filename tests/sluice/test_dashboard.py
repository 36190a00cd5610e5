from datetime import timedelta
from itertools import count

import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from claims.models import Claim, ClaimFile, Decision, PaymentRun, Provider, Remittance
from dedupe.models import Unit
from engine import system_settings
from engine.access import rights
from engine.admin.dashboard import NEEDS
from engine.admin.pages import url_of
from engine.models import (
    AlertRecipient,
    Company,
    DropFolder,
    DroppedFile,
    InboxMessage,
    Job,
    Node,
    OutboxMessage,
    Run,
    Schedule,
)
from engine.nodes import heartbeats, work
from enrichment.models import Event, Stream
from intake.models import IntakeFile, IntakeRecord, Member
from intake.services.loading.admission import Admission
from revenue.models import ImportFile, TaskTemplate
from tests.builders import EXAMPLES, subscriber, xml_file
from tests.sluice.secret_company import SECRET
from tests.staff import in_group, signed_in, staff

_numbers = count(10_000)
UNIQUE = {
    "name",
    "number",
    "code",
    "modifier",
    "group_id",
    "digest",
    "path",
    "source",
    "cause",
    "address",
    "control",
    "receipt",
    "subject",
    "username",
}


def copy(obj):
    twin, number = type(obj).objects.get(pk=obj.pk), next(_numbers)
    twin.pk, twin._state.adding = number, True
    for field in obj._meta.fields:
        if field.one_to_one:
            setattr(twin, field.name, None if field.null else copy(getattr(obj, field.name)))
        elif field.name == "modifier":
            twin.modifier = f"{type(obj).objects.count():02}"
        elif field.name in UNIQUE:
            setattr(
                twin, field.name, field.to_python(type(obj).objects.count() + 50 if field.max_length == 2 else number)
            )
    vars(twin).update({"is_subscriber": False} if isinstance(obj, Member) else {})
    twin.save()
    return twin


def change(obj, **values):
    type(obj).objects.filter(pk=obj.pk).update(**values)


@pytest.fixture
def troubles(theirs, shared):
    """Something of each kind that needs a person."""
    for model, status in [(IntakeFile, "held"), (ClaimFile, "held"), (ImportFile, "stalled")]:
        change(theirs[model].run, status=status)
    change(copy(theirs[ImportFile]).run, status="held")
    change(copy(theirs[Stream]), paused=True)
    change(theirs[DropFolder], enabled=True, trouble="It cannot be read.")
    change(theirs[DroppedFile], cause="It is empty.")
    change(theirs[TaskTemplate], cron="0 2 * * *")
    Job.objects.filter(name__in=["ReadEnrichmentQueues", "RunRevenueTask"]).update(enabled=False)
    change(theirs[Stream], input_trouble="The queue does not answer.", output_trouble="The disk is full.")
    change(copy(theirs[IntakeFile].run), status="completed", ended_at=timezone.now(), counts={"rejected": 10})
    change(copy(theirs[Event]), status="retrying")
    change(theirs[Event], status="failed")
    change(theirs[InboxMessage], error="It is no message.")
    change(theirs[Schedule], outcome="failed")
    change(theirs[OutboxMessage], channel="dedupe", due=True, error="The broker does not answer.")
    change(theirs[IntakeRecord], outcome="rejected")
    change(theirs[Claim], status="pended", pend_reason="no_member", coverage_changed_by=theirs[IntakeFile])
    difference = {"status": "paid", "pend_reason": "", "paid": 100, "owed": -100}
    change(theirs[Claim], difference=difference, hold={"by": "ada", "on": "", "note": ""}, awaits_approval=True)
    unpaid = Claim.objects.filter(company=theirs[Company]).earliest("pk")
    Decision.objects.filter(claim=unpaid).update(to_remit=True, payment_approved=False, paid=100)
    change(unpaid, billing_npi="1111111112")
    change(theirs[PaymentRun], status="prepared", waiting=1, unlisted=[unpaid.pk])
    change(theirs[Remittance], written_at=None, for_command=False)
    change(theirs[Provider], contract="MISSPELLED")
    change(theirs[Unit], status="in_review")
    change(copy(theirs[Unit]), status="receiving", received_at=timezone.now() - timedelta(days=1))
    return theirs


def tiles(client):
    return {tile.label: tile for tile in client.get("/admin/").context["tiles"]}


def listed(client, url):
    context = client.get(url).context
    return context["cl"].result_count if "cl" in context else context["page"].paginator.count


@pytest.mark.database
def test_each_tile_leads_to_a_list_of_as_many(troubles, admin_client):
    for client in (admin_client, staff("*", of=[troubles[Company]])):
        shown = tiles(client)
        assert list(shown) == [need.label for need in NEEDS]
        assert shown.pop("Jobs that are off while work waits").number == "1"  # Its page has every job.
        assert {label: listed(client, tile.url) for label, tile in shown.items()} == {
            label: int(tile.number) for label, tile in shown.items()
        }


@pytest.mark.database
def test_tiles_count_only_what_the_user_may_see(troubles):
    elsewhere = staff("*", of=[Company.objects.create(name="Quiet")])
    assert list(tiles(elsewhere)) == ["Dead nodes"]
    assert list(tiles(staff("view_finding", of=[troubles[Company]]))) == ["New findings"]
    assert "You have no rights yet" in staff().get("/admin/").text


@pytest.mark.database
def test_a_reviewer_of_one_namespace_has_its_units_counted(troubles):
    client = staff()
    rights.grant("dedupe.review_namespace", client.user, troubles[Unit].namespace, troubles[Company], "tester")
    in_review = troubles[Unit].namespace.units.filter(status="in_review").count()
    assert [(tile.number, tile.url) for tile in tiles(client).values()] == [
        ("1", "/admin/dedupe/unit/incomplete/"),
        (str(in_review), "/admin/dedupe/unit/queue/"),
    ]


@pytest.mark.database
def test_a_count_stops_at_a_thousand(company, admin_client):
    def stall(receipts):
        Run.objects.bulk_create(Run(company=company, receipt=each, status="stalled") for each in receipts)
        return tiles(admin_client)["Stalled runs"].number

    assert (stall(range(1000)), stall(range(1000, 1200))) == ("1,000", "1,000+")


def test_it_says_when_nothing_needs_a_person_and_when_no_node_is_alive(admin_client, load):
    load(xml_file(subscriber(1)))
    text = admin_client.get("/admin/").text
    assert "Nothing is running." in text and "No node is alive" in text and "Nothing needs a person" not in text
    heartbeats.join("east", 1, temporary=False)
    assert "Nothing needs a person" not in admin_client.get("/admin/").text
    system_settings.change("AlertsWanted", "0", "tester")
    text = admin_client.get("/admin/").text
    assert "Nothing needs a person." in text and "No node is alive" not in text
    text = staff("view_intakefile", of=Company.objects.all()).get("/admin/").text
    assert "Nothing needs a person" not in text and "that you may not see is not counted" in text


def test_it_says_why_alerts_are_off_until_they_are_on(admin_client, company, settings):
    def said():
        return " ".join(notice.text for notice in admin_client.get("/admin/").context["notices"])

    settings.EMAIL_URL = ""
    assert "No mail server" in said()
    settings.EMAIL_URL = "smtp://127.0.0.1:25"
    assert "no recipient" in said()
    AlertRecipient.objects.create(address="ada@example.com", company=company)
    assert said() == ""
    Company.objects.create(name="Other")
    assert "A company has no recipient" in said()
    Job.objects.filter(name="SendAlerts").update(enabled=False)
    assert "switched off" in said()


@pytest.mark.database
def test_a_job_counts_only_while_it_is_off_and_the_users_work_waits(theirs):
    label, client = "Jobs that are off while work waits", staff("view_job", of=[theirs[Company]])
    assert label not in tiles(client)  # Scheduled payment runs are off, as they start.
    Schedule.objects.filter(job="ReadEnrichmentQueues").update(enabled=False)
    assert tiles(client)[label].left_to == "Configurer, for every company"
    assert label not in tiles(staff("view_job", of=[Company.objects.create(name="Quiet")]))


def test_a_failed_message_and_a_failing_reply_can_be_given_up_and_taken_up_again(troubles):
    client = staff("change_inboxmessage", "change_outboxmessage", of=[troubles[Company]])
    change(troubles[OutboxMessage], key="")
    before = set(tiles(client))
    assert {"Failed messages", "Unsent replies"} <= before
    client.post(url_of(troubles[InboxMessage], "dismiss"))
    client.post(url_of(troubles[OutboxMessage], "stop"))
    assert before - set(tiles(client)) == {"Failed messages", "Unsent replies"}
    assert "Undo the dismissal" in client.get(url_of(troubles[InboxMessage])).text
    client.post(url_of(troubles[InboxMessage], "undismiss"))
    assert "Failed messages" in tiles(client)


def test_nothing_is_worked_out_for_a_list_that_the_user_may_not_see(troubles):
    client = staff("view_finding", of=[troubles[Company]])
    with CaptureQueriesContext(connection) as captured:
        client.get("/admin/")
    asked = " ".join(query["sql"] for query in captured)
    tables = ["revenue_finding", "claims_paymentrun", "intake_profileversion", "engine_dropfolder"]
    assert [table for table in tables if table in asked] == ["revenue_finding"]


def test_a_schedule_that_failed_needs_a_person(admin_client):
    Schedule.objects.create(job_id="SendAlerts", cron="0 2 * * *", due_at=timezone.now(), outcome="failed")
    tile = tiles(admin_client)["Failed schedules"]
    assert (tile.number, admin_client.get(tile.url).context["cl"].result_count) == ("1", 1)


def test_running_work_shows_its_stage_and_what_it_waits_for(queue, admin_client):
    def waits():
        return [row.waits_for for row in admin_client.get("/admin/").context["running"]]

    first, _ = queue(xml_file(subscriber(1))), queue(xml_file(subscriber(2)))
    assert waits() == ["A node", "A node"]
    heartbeats.join("east", 1, temporary=False)
    assert waits() == ["A free worker", "A free worker"]
    change(first.run, status="held")
    work.drain()
    assert waits() == [f"Run {first.run_id}, which is held"]
    assert "<progress" in admin_client.get("/admin/").text


@pytest.mark.database
def test_throughput_is_of_the_users_runs_that_completed_in_the_last_day(load, company):
    old, _ = load(xml_file(subscriber(1))), load(xml_file(subscriber(2), subscriber(3)))
    change(old.run, ended_at=timezone.now() - timedelta(hours=25))
    text = staff("view_run", of=[company]).get("/admin/").text
    assert "1 file or message was worked in the last 24 hours, with 2 records." in text
    assert 'aria-label="Records an hour"' in text
    assert "0 files and messages were worked" in staff("view_run").get("/admin/").text
    assert "Throughput" not in staff("view_member", of=[company]).get("/admin/").text


@pytest.mark.database
def test_throughput_counts_a_claim_once_and_a_dry_run_not_at_all(theirs, admin_client):
    def records():
        return admin_client.get("/admin/").context["throughput"].records

    file = theirs[ClaimFile]
    Run.objects.update(ended_at=None)
    runs = Run.objects.filter(pk__in=[file.run_id, file.conversion_id]) | Run.objects.filter(kind="adjudication")
    assert runs.update(ended_at=timezone.now(), counts={"accepted": 7}) > 2
    assert records() == 7
    change(theirs[IntakeFile].run, ended_at=timezone.now(), counts={"added": 3})
    assert records() == 10
    change(theirs[IntakeFile].run, stage=Admission.name)
    assert records() == 7


def test_on_a_busy_day_the_latest_runs_are_plotted_by_the_minute(load, admin_client, monkeypatch):
    monkeypatch.setattr("sluice.dashboard.throughput.MOST_RUNS", 2)
    for number in range(1, 4):
        load(xml_file(subscriber(number)))
    text = admin_client.get("/admin/").text
    assert "2 files and messages were worked since" in text
    assert 'aria-label="Records a minute"' in text


def found(client, text):
    return {each.title: len(each.rows) for each in client.post("/admin/search/", {"q": text}).context["results"]}


@pytest.mark.database
def test_the_box_finds_members_claims_files_and_units_within_the_users_rights(theirs, company):
    claim, mine = theirs[Claim], staff("*", of=[theirs[Company]])
    expected = {
        f" {theirs[Member].number} ": "Members",
        SECRET.upper(): "Members",
        str(claim.number): "Claims",
        claim.patient_control.lower(): "Claims",
        theirs[IntakeFile].name: "Enrollment files",
        ".837": "Claim files",
        f"{SECRET}.csv": "Imports",
        theirs[Unit].name: "Units of work",
        theirs[Unit].group_id: "Units of work",
    }
    others = [staff("*", of=[Company.objects.create(name="Quiet")]), staff("view_run", of=[theirs[Company]])]
    for text, title in expected.items():
        assert title in found(mine, text), text
        assert [found(client, text) for client in others] == [{}, {}], text


@pytest.mark.parametrize("text", ["", " , ", "%", "\0", "9" * 5000, "²", "<script>"], ids=lambda text: repr(text[:9]))
@pytest.mark.database
def test_odd_text_finds_nothing(load, admin_client, text):
    load(EXAMPLES / "families.xml")
    assert found(admin_client, text) == {}


def test_a_members_id_is_in_no_address_page_or_log(load, admin_client, caplog):
    load(EXAMPLES / "families.xml")
    member = Member.objects.earliest("pk")
    response = admin_client.post("/admin/search/", {"q": member.number})
    assert f"/admin/intake/member/{member.pk}/change/" in response.text
    assert "••••••" in response.text
    assert member.number not in response.text + caplog.text
    assert admin_client.get("/admin/search/", {"q": member.number}).context["results"] == []


@pytest.mark.parametrize("who", ["superuser", "staff"])
def test_the_dashboard_and_every_list_take_as_many_queries_with_more_rows(troubles, shared, admin_user, queue, who):
    def queries(url):
        with CaptureQueriesContext(connection) as captured:
            status = client.get(url).status_code
        return status, len(captured)

    client = signed_in(admin_user) if who == "superuser" else staff("*", of=Company.objects.all())
    lists = [
        reverse(f"admin:{each._meta.app_label}_{each._meta.model_name}_changelist") for each in admin.site._registry
    ]
    urls = ["/admin/", *lists, *(tile.url for tile in tiles(client).values())]

    def grow():
        queue(xml_file(subscriber(next(_numbers))))
        for model, obj in (troubles | shared).items():
            if model._meta.model_name not in ("job", "decisiontable", "systemsetting"):  # The code declares them.
                twin = copy(obj)
                if model is Company:
                    rights.grant(rights.ACCESS, client.user, twin, twin, "tester")
        # These lists show the latest file.
        for model in (model for model in troubles if model._meta.model_name in ("intakerecord", "n837")):
            change(copy(troubles[model]), file=type(troubles[model].file).objects.latest("pk"))
            change(copy(troubles[model]), file=type(troubles[model].file).objects.latest("pk"))

    grow()
    for url in urls:  # Fills the caches.
        client.get(url)
    before = {url: queries(url) for url in urls}
    for _ in range(2):
        grow()
    assert {url: (before[url], after) for url in urls if (after := queries(url)) != before[url]} == {}


@pytest.mark.browser
def test_the_dashboard_in_the_browser(page, sign_in, shot, company, queue, load):
    load(EXAMPLES / "families.xml")
    change(queue(xml_file(subscriber(1))).run, status="held")
    queue(xml_file(subscriber(2)))
    work.drain()
    Node.objects.create(name="east", host="elsewhere", pid=1, born=0, workers=1, status="dead")
    sign_in(in_group("Intake operator", of=[company]).user)
    for name, width in [("dashboard", 1280), ("dashboard-phone", 375)]:
        page.set_viewport_size({"width": width, "height": 800})
        page.goto("/admin/")
        shot(name)
        assert page.evaluate("document.documentElement.scrollWidth") == width
    page.get_by_role("link", name="1 Held enrollment files").click()
    expect(page.locator("#result_list tbody tr")).to_have_count(1)
    page.goto("/admin/")
    page.get_by_role("searchbox").fill(Member.objects.earliest("pk").number)
    page.keyboard.press("Enter")
    page.wait_for_url("**/admin/search/")
    shot("search-phone")
    assert page.locator("caption", has_text="Members").count() == 1


def test_a_user_with_no_company_is_not_told_that_all_is_well(db):
    page = staff("view_intakefile").get("/admin/").text
    assert "access to no company" in page and "Nothing needs a person" not in page
