from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.utils import timezone

from engine.admin.pages import url_of
from engine.jobs import routing
from engine.models import Batch, Company, DecisionTable, Job, Schedule
from engine.nodes import heartbeats, work
from tests.builders import EXAMPLES
from tests.staff import in_group, said, staff

JOB, JOBS = "X12BatchEDIProcessor", "/admin/engine/job/"
VISITS = EXAMPLES.parent / "claims" / "visits.837"


@pytest.fixture
def table(db):
    return DecisionTable.objects.get(job=JOB)


@pytest.fixture
def converting(table, queue_claims):
    """A file whose rows are assigned to agents, and not yet converted."""
    file = queue_claims(VISITS)
    while file.conversion is None:
        assert work.work_one()
        file.refresh_from_db()
    return file


def save(client, table, *rows, seen=None):
    columns = {name: [row[at] for row in rows] for at, name in enumerate(["if_submitter", "if_claim_type", "agents"])}
    return client.post(
        url_of(table), {**columns, "seen": seen or client.get(url_of(table)).context["seen"]}, follow=True
    )


def shown(page):
    return next(each for each in page.context["jobs"] if each["job"].name == JOB)


def stored(table):
    return [(row.conditions, row.agents) for row in table.rows.all()]


@pytest.mark.database
def test_rows_are_saved_in_order_and_logged_with_what_they_were(admin_client, table):
    save(admin_client, table, (" HB01 ", "dental", "1: east; 2: west, east"), ("", "", ""), ("", "", "3"))
    assert stored(table) == [
        ({"submitter": "HB01", "claim_type": "dental"}, [[1, ["east"]], [2, ["west", "east"]]]),
        ({}, [[3, []]]),
    ]
    save(admin_client, table)
    assert stored(table) == []
    assert LogEntry.objects.latest("pk").change_message == (
        'Changed the rows from: [claim_type is "dental" and submitter is "HB01" → 1: east; 2: west, east]'
        " [anything → 3]. To: no rows."
    )
    assert said(save(admin_client, table)) == ["Nothing was changed."]


@pytest.mark.parametrize(
    ("row", "error"),
    [
        (("", "", "east"), "must start with an agent"),
        (("HB01", "", ""), "Name at least one agent"),
        (("", "vision", "1"), "Select a valid choice"),
    ],
)
def test_one_bad_row_saves_none_and_keeps_what_was_typed(admin_client, table, row, error):
    text = save(admin_client, table, ("FIRST", "", "1"), row).text
    assert (error in text, 'value="FIRST"' in text, stored(table)) == (True, True, [])


@pytest.mark.database
def test_a_change_made_meanwhile_is_not_replaced_unawares(admin_client, table):
    seen = admin_client.get(url_of(table)).context["seen"]
    save(admin_client, table, ("", "", "1"))
    response = save(admin_client, table, ("", "", "2"), seen=seen)
    assert "Someone else has changed the table to: [anything → 1]" in said(response)[0]
    assert stored(table) == [({}, [[1, []]])]
    save(admin_client, table, ("", "", "2"), seen=response.context["seen"])
    assert stored(table) == [({}, [[2, []]])]


def test_the_table_warns_of_unknown_nodes_resting_agents_and_rows_never_reached(admin_client, table):
    heartbeats.join("East", 1, temporary=False)
    response = save(admin_client, table, ("<b>", "", "1: east, <i>; 9"), ("<B>", "dental", "1"), ("", "", "2"))
    unknown, resting, unreached = response.context["warnings"]
    assert unknown.startswith('Row 1: no node named "<i>"')
    assert resting.startswith("Row 1: agent 9 does not work")
    assert unreached.startswith("Row 2 is never reached")
    for text in (response.text, admin_client.get(JOBS).text, admin_client.get(url_of(table, "history")).text):
        assert ("<i>" in text, "&lt;i&gt;" in text) == (False, True)


def test_saving_a_doubtful_table_draws_attention_to_its_warnings(admin_client, table):
    response = save(admin_client, table, ("", "", "9: East"))
    assert said(response)[-1] == "The table may not work as you meant. See the warnings below."
    assert all(text in response.text for text in ("agent 9 does not work", "has ever been seen"))
    assert len(said(save(admin_client, table, ("", "", "1")))) == 1


@pytest.mark.parametrize(("submitter", "unused"), [("", True), ("HB01", False)])
def test_an_agent_that_can_get_no_work_is_shown_as_such(admin_client, table, submitter, unused):
    save(admin_client, table, (submitter, "", "1"))
    assert ("In no row of the table" in admin_client.get(JOBS).text) == unused


@pytest.mark.parametrize(("seconds", "rate"), [(4, 3), (0.01, 12)])
@pytest.mark.database
def test_the_rate_is_over_the_time_that_the_work_took(admin_client, converting, seconds, rate):
    work.drain()
    assert not Batch.objects.filter(job=JOB, started_at=None).exists()
    now = timezone.now()
    Batch.objects.filter(job=JOB).update(started_at=now - timedelta(seconds=seconds), ended_at=now)
    assert shown(admin_client.get(JOBS))["per_second"] == rate


@pytest.mark.database
def test_the_backlog_leaves_out_a_file_that_is_not_loaded_yet(admin_client, table, queue_claims, work_until):
    work_until(file := queue_claims(VISITS), "acknowledge")
    assert file.rows.count() == 12
    assert shown(admin_client.get(JOBS))["backlog"] == 0


def test_work_whose_nodes_are_down_is_shown_as_such_until_it_moves(admin_client, table, converting):
    save(admin_client, table, ("", "", "2: east"))
    assert "The agent's work moves to a live node at" in admin_client.get(JOBS).text
    for each in (converting, converting.conversion):
        assert "Its nodes are down (east)" in admin_client.get(url_of(each)).text
    Batch.objects.filter(job=JOB).update(stranded_at=timezone.now() - timedelta(days=2))
    routing.reassign(JOB)
    assert "The agent's work has moved" in admin_client.get(JOBS).text


@pytest.mark.database
def test_the_backlog_is_that_of_the_users_companies(converting, company):
    other = Company.objects.create(name="Other")
    pages = [staff("view_job", of=[each]).get(JOBS) for each in (company, other)]
    assert [shown(page)["backlog"] for page in pages] == [12, 0]
    assert "Waiting</th>" not in pages[1].text


def test_the_jobs_of_unused_kinds_of_work_are_folded_away_unless_they_have_failed(admin_client, converting):
    Schedule.objects.filter(job="DuplicateRetention").update(outcome="failed")
    page = admin_client.get(JOBS)
    assert {job.name for job in page.context["folded"]} == {
        "ReadEnrichmentQueues",
        "ReadingRetention",
        "RunRevenueTask",
    }
    assert page.text.index(f'id="{JOB}"') < page.text.index("do not use") < page.text.index('id="RunRevenueTask"')


def test_changing_a_job_or_its_table_takes_access_to_every_company(table, company):
    Company.objects.create(name="Other")
    client = staff("*", of=[company])
    urls = [url_of(table), *(url_of(table.job, button) for button in ("on", "off", "run"))]
    assert [client.post(url).status_code for url in urls] == [403] * 4
    assert ("Switch off" in client.get(JOBS).text, "Move up" in client.get(url_of(table)).text) == (False, False)


def test_a_job_is_switched_and_run_and_that_is_logged(table, company, load_claims):
    client, job = staff("change_job", of=[company]), table.job
    client.post(url_of(job, "off"))
    file = load_claims(VISITS)
    named = f"“Make claims from 837 files ({JOB})”"
    assert said(client.post(url_of(job, "run"), follow=True))[-1] == f"{named} is off. Switch it on first."
    assert not file.rows.filter(claim__isnull=False).exists()
    client.post(url_of(job, "on"))
    Job.objects.update(last_run_at=None)
    client.post(url_of(job, "run"))
    work.drain()
    assert file.rows.filter(claim__isnull=False).count() == 12
    assert Job.objects.get(pk=JOB).last_run_at
    history = client.get(url_of(job, "history")).text
    assert all(text in history for text in (f"Switched {named} off", f"Switched {named} on", f"Ran {named}"))


def test_jobs_and_tables_need_their_permissions(admin_client, table):
    viewer, buttons = (
        staff("view_job", "view_decisiontable"),
        [url_of(table.job, name) for name in ("on", "off", "run")],
    )
    assert [staff().get(url).status_code for url in (JOBS, url_of(table))] == [403, 403]
    assert "Run now" not in viewer.get(JOBS).text
    assert "Add a row" not in viewer.get(url_of(table)).text
    assert [viewer.post(url).status_code for url in [*buttons, url_of(table)]] == [403] * 4
    assert [admin_client.get(url).status_code for url in buttons] == [405] * 3
    assert admin_client.post(f"{JOBS}Nothing/run/").status_code == 404


@pytest.mark.browser
def test_editing_the_table_and_watching_the_job(page, sign_in, shot, company, table, converting):
    heartbeats.join("east", 1, temporary=False)
    sign_in(in_group("Configurer", of=[company]).user)
    page.goto(JOBS)
    page.get_by_role("link", name=table.name).click()
    for submitter, agents in [("", "3"), ("OLD", "4"), ("HB01", "1: east 2: west")]:
        page.get_by_role("button", name="Add a row").click()
        page.keyboard.type(submitter)
        page.get_by_label("Agents and their nodes").last.fill(agents)
    page.get_by_label("Claim type").last.select_option("professional")
    page.get_by_role("button", name="Remove").nth(1).click()
    page.get_by_role("button", name="Move up").last.click()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("has two agents").wait_for()
    shot("table-mistake")
    page.get_by_label("Agents and their nodes").first.fill("1: east; 2: west")
    page.keyboard.press("Enter")
    page.get_by_text('no node named "west"').wait_for()
    shot("table")
    first = ({"submitter": "HB01", "claim_type": "professional"}, [[1, ["east"]], [2, ["west"]]])
    assert stored(table) == [first, ({}, [[3, []]])]
    page.get_by_role("link", name=JOB).click()
    page.get_by_text("Nodes down").wait_for()
    shot("jobs")
    page.locator("section", has_text="X12BatchEDIProcessor").get_by_role("button", name="Switch off").click()
    page.locator("section", has_text="X12BatchEDIProcessor").get_by_role("button", name="Switch on").wait_for()
    page.goto(url_of(converting.conversion))
    page.get_by_text("is switched off").wait_for()
    shot("conversion-run")
