from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from importlib import import_module
from threading import Barrier
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone
from django_q.models import Schedule as Waker
from django_q.scheduler import scheduler

from engine import system_settings
from engine.admin.pages import url_of
from engine.errors import Refused
from engine.jobs import job_types, schedules
from engine.models import Company, Job, Node, Run, Schedule
from engine.nodes.shared_memory import ClusterState
from revenue.models import TaskTemplate
from tests.staff import said, staff

LIST, JOBS = "/admin/engine/schedule/", "/admin/engine/job/"
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


class Killed(BaseException):
    pass


def die(*ignored):
    raise Killed


@pytest.fixture
def due(db, monkeypatch):
    """Declares a job whose schedule has missed years."""
    monkeypatch.setattr(job_types, "_declared", {})

    def due(name, start, quick=True):
        job_types.declare(job_types.JobType(name, "", len, start, 24 * 60, quick=quick))
        job_types.add_missing_rows()
        Schedule.objects.filter(job=name).update(due_at=LONG_AGO)
        return Schedule.objects.get(job=name)

    return due


@pytest.mark.parametrize("quick", [True, False])
def test_missed_times_fire_once_and_a_failure_stops_no_other_job(due, start, quick):
    due("Broken", lambda: int("123-45-6789"), quick), due("Sound", start, quick)
    schedules.fire_due(), schedules.fire_due()
    broken, sound = Schedule.objects.filter(job__in=["Broken", "Sound"])
    assert (Run.objects.count(), sound.outcome, broken.outcome) == (1, "done", "failed")
    assert broken.message.startswith("ValueError")
    assert "6789" not in broken.message
    assert broken.due_at == sound.due_at > timezone.now()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("quick", [True, False])
def test_racing_nodes_fire_a_schedule_once(due, start, quick):
    if connection.vendor != "postgresql":
        pytest.skip("Several nodes need PostgreSQL.")
    due("Count", start, quick)
    together = Barrier(6)

    def node(number):
        together.wait()
        schedules.fire_due()
        connection.close()

    with ThreadPoolExecutor(6) as threads:
        for rounds in range(1, 9):
            Schedule.objects.update(due_at=LONG_AGO)
            list(threads.map(node, range(6)))
            assert Run.objects.count() == rounds


def test_a_death_before_the_commit_leaves_a_quick_job_due(due, start, at):
    due("Count", start)
    with at("job started", die), pytest.raises(Killed):
        schedules.fire_due()
    assert Run.objects.count() == 0
    schedules.fire_due()
    assert Run.objects.count() == 1


def test_a_slow_job_runs_one_at_a_time_and_again_once_a_dead_workers_lease_ends(due, at):
    calls = []
    schedule = due("Read", lambda: calls.append(1), quick=False)
    with at("job started", die), pytest.raises(Killed):
        schedules.fire_due()
    schedules.fire_due()
    with pytest.raises(Refused, match="is running now"):
        schedules.run_now(schedule)
    assert calls == [1]
    Schedule.objects.update(lease_until=LONG_AGO)
    schedules.fire_due(), schedules.fire_due()
    assert calls == [1, 1]


def test_nothing_fires_while_the_schedule_or_its_job_is_off(due, start):
    off, _ = due("One", start), due("Other", start)
    off.enabled = False
    off.save()
    Job.objects.filter(name="Other").update(enabled=False)
    schedules.fire_due()
    off.enabled = True
    schedules.save(off)
    schedules.fire_due()
    assert (Run.objects.count(), Schedule.objects.get(job="Other").outcome) == (0, "skipped")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("temporary", "listening", "fired"), [(False, False, 1), (True, False, 0), (True, True, 1)])
def test_django_q_wakes_the_check_but_not_on_a_commands_workers(due, start, monkeypatch, temporary, listening, fired):
    monkeypatch.setattr("django_q.conf.Conf.SYNC", True)
    monkeypatch.setattr(schedules, "_on_temporary_nodes", listening)
    monkeypatch.setattr(ClusterState, "_current", ClusterState(Node(temporary=temporary)), raising=False)
    due("Count", start)
    Waker.objects.update(next_run=timezone.now() - timedelta(seconds=5))
    scheduler()
    assert Run.objects.count() == fired


def test_the_rows_of_an_older_database_become_schedules(company):
    Schedule.objects.all().delete()
    template = TaskTemplate.objects.create(company=company, name="Nightly", subtask="etl", cron="0 2 * * *")
    at = LONG_AGO.replace(hour=7, minute=15)
    for name, minutes in [("RemitClaims", 1440), ("DuplicateRetention", 60)]:
        Job.objects.get_or_create(name=name)
        Waker.objects.create(name=name, func="engine.jobs.fire", minutes=minutes, next_run=at)
    Waker.objects.create(name=f"task template {template.pk}", func="revenue.services.tasks.fire", cron="0 2 * * *")
    for module in ("engine.migrations.0008_move_schedules", "revenue.migrations.0002_move_schedules"):
        import_module(module).move(apps, SimpleNamespace(connection=connection))
    assert [(each.job_id, each.about, each.cron, each.company) for each in Schedule.objects.all()] == [
        ("DuplicateRetention", "", "0 * * * *", None),
        ("RemitClaims", "", "15 7 * * *", None),
        ("RunRevenueTask", "Nightly", "0 2 * * *", company),
    ]
    assert not Waker.objects.exclude(func="engine.jobs.schedules.wake").exists()


def test_staff_schedule_only_their_own_companies(company):
    clerk, other = staff("*", of=[company]), Company.objects.create(name="Other")

    def add(job, value):
        return clerk.post(f"{LIST}add/?for={job}", {"value": value, "cron": "0 2 * * *", "enabled": "on"})

    for job, value in [("RemitClaims", ""), ("RemitClaims", other.pk), ("Retention", 30), ("os.system", "")]:
        assert add(job, value).status_code == 200
    assert add("RemitClaims", company.pk).status_code == 302
    [ours] = clerk.get(LIST).context["cl"].queryset.exclude(company=None)
    assert (str(ours), ours.due_at.hour) == ("Prepare payment runs (RemitClaims): Prototype", 2)
    assert clerk.post(url_of(Schedule.objects.get(job="RemitClaims", company=None), "run")).status_code == 403
    assert "Switch it on first" in said(clerk.post(url_of(ours, "run"), follow=True))[-1]
    reader = staff("view_schedule", of=[company])
    assert "0 2 * * *" in reader.get(url_of(ours)).text
    assert reader.post(url_of(ours, "run")).status_code == 403


def test_a_viewer_sees_the_shared_schedules_but_no_other_companys_schedule_or_cause(company):
    other = Company.objects.create(name="Other")
    schedules.save(Schedule(job_id="RemitClaims", cron="7 7 * * *"), other)
    Schedule.objects.filter(job="SendAlerts").update(outcome="failed", message="Other has no payer.")
    viewer, shared = staff("view_schedule", of=[company]), Schedule.objects.get(job="SendAlerts")
    page = viewer.get(JOBS)
    shown = [row["schedule"] for job in page.context["jobs"] for row in job["schedules"]]
    assert set(shown) == set(Schedule.objects.filter(company=None))
    assert all(text in page.text for text in ("Send alerts", "<code>SendAlerts</code>", "Every minute (UTC)", "Failed"))
    assert not any("Other has" in viewer.get(url).text for url in (JOBS, url_of(shared)))
    assert viewer.get(LIST, {"message__contains": "Other"}).status_code == 400
    failed = staff("view_schedule", of=[company, other]).get(LIST, {"outcome__exact": "failed"})
    assert ([each["job"].name for each in failed.context["jobs"]], "Other has" in failed.text) == (["SendAlerts"], True)
    assert "Every minute" not in staff("view_job", of=[company]).get(JOBS).text
    menu = viewer.get("/admin/").text
    assert (f'href="{JOBS}"' in menu, f'href="{LIST}"' in menu) == (True, False)


def test_a_schedule_is_paused_and_resumed_without_firing_for_missed_times(admin_client, company):
    shared = Schedule.objects.get(job="SendAlerts")
    assert staff("*", of=[company]).post(url_of(shared, "pause")).status_code == 403
    assert "Resume" in admin_client.post(url_of(shared, "pause"), follow=True).text
    Schedule.objects.update(due_at=LONG_AGO)
    admin_client.post(url_of(shared, "resume"))
    shared.refresh_from_db()
    assert (shared.enabled, shared.due_at > LONG_AGO) == (True, True)


def test_a_job_that_would_approve_payments_is_started_only_after_a_question(admin_client, company):
    system_settings.change("ScheduledRunsApprove", "yes", "tester", company)
    url = url_of(Job(name="RemitClaims"), "on")
    asked = admin_client.post(url)
    assert ("To pay for" in asked.text, Job.objects.get(name="RemitClaims").enabled) == (True, False)
    admin_client.post(url, dict(asked.context["fields"]))
    assert Job.objects.get(name="RemitClaims").enabled


@pytest.mark.parametrize(("days", "text"), [("", "@daily"), ("0", "@daily"), ("soon", "@daily"), ("30", "nightly")])
def test_a_bad_parameter_or_time_is_refused(admin_client, days, text):
    assert admin_client.post(f"{LIST}add/?for=Retention", {"value": days, "cron": text}).context["errors"]
    assert not Schedule.objects.filter(job="Retention").exists()


def test_a_superuser_schedules_retention_and_runs_it(page, sign_in, shot, admin_user, company):
    sign_in(admin_user, superusers_job=True)
    page.goto(f"{LIST}add/")
    shot("schedule-jobs")
    page.get_by_role("link", name="Remove old files").click()
    page.get_by_label("Days").fill("90")
    page.get_by_label("Cron expression").fill("0 3 * * 0")
    page.get_by_role("button", name="Save and continue editing").click()
    page.get_by_text("whose contents are removed").wait_for()
    assert not Schedule.objects.filter(job="Retention")
    page.get_by_role("button", name="Schedule", exact=True).click()
    page.get_by_role("button", name="Run now").click()
    page.get_by_text("whose contents are removed").wait_for()
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_text("Ran “Remove old files (Retention): 90 days”").wait_for()
    shot("schedules")
    assert Run.objects.get().title == "Retention, keeping 90 days"
