import io
from pathlib import Path

import pytest
from playwright.sync_api import expect

from engine.admin.pages import url_of
from engine.models import AccessEvent, Company, Job, Schedule
from engine.nodes import work
from revenue.models import Finding, Parameters, ReportView, TaskRun, TaskTemplate
from revenue.samples import readings_csv
from revenue.services.reporting import views
from tests.staff import in_group, said, staff

LIST = "/admin/revenue/tasktemplate/"


@pytest.fixture
def clerk(company):
    return staff("*", of=[company])


@pytest.fixture
def save(clerk, company):
    usual = {"name": "Nightly", "company": company.pk, "subtask": "run-all", "view": views.named(company, "scores").pk}
    usual |= {"chunk_size": 100, "baseline_interval": 30, "years": 1, "file_type": "csv", "max_file_kb": 100}

    def save(template=None, client=clerk, **values):
        return client.post(url_of(template) if template else f"{LIST}add/", usual | values, follow=True)

    return save


def mistakes(response):
    return response.context["adminform"].form.errors


def test_the_form_has_every_parameter(clerk):
    form = clerk.get(f"{LIST}add/").context["adminform"].form
    assert set(form.fields) == {field.name for field in Parameters._meta.fields} | {"name", "cron", "paused"}


def test_the_tamper_type_can_be_made_blank_again(save):
    save(tamper_type="zero-use")
    save(TaskTemplate.objects.get(tamper_type="zero-use"), tamper_type="")
    assert TaskTemplate.objects.get().tamper_type == ""


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"cron": "nightly"}, "cron"),
        ({"cron": "0 2 * * *", "full_etl": "on"}, "full_etl"),
        ({"view": ""}, "view"),
        ({"chunk_size": 0}, "chunk_size"),
        ({"name": "OTHER"}, "name"),
    ],
)
def test_a_bad_template_is_refused_at_its_field(save, values, field):
    save(name="Other")
    save()
    assert list(mistakes(save(TaskTemplate.objects.get(name="Nightly"), **values))) == [field]


def test_only_presets_and_the_companys_own_views_can_be_chosen(save, clerk, company, admin_client):
    other = Company.objects.create(name="Other")
    ours, theirs = (ReportView.objects.create(company=each, name="Own", columns=["score"]) for each in (company, other))
    assert "another company" in mistakes(save(client=admin_client, view=theirs.pk))["view"][0]
    assert "Select a valid choice" in mistakes(save(view=theirs.pk))["view"][0]
    save(view=ours.pk)
    for client, url in [(clerk, f"{LIST}add/"), (admin_client, url_of(TaskTemplate.objects.get(view=ours)))]:
        offered = client.get(url).context["adminform"].form.fields["view"].queryset
        assert set(offered) == {ours, *ReportView.objects.filter(company=None)}


@pytest.mark.parametrize("ending", ["blank", "delete", "action"])
def test_a_schedule_shows_its_next_run_and_ends_with_its_template(save, clerk, ending):
    before = Schedule.objects.count()
    assert " 02:00</td>" in save(cron="0 2 * * *").text
    template = TaskTemplate.objects.get()
    assert Schedule.objects.count() == before + 1
    if ending == "blank":
        assert "Not scheduled" in save(template).text
    elif ending == "delete":
        clerk.post(url_of(template, "delete"), {"post": "yes"})
    else:
        clerk.post(LIST, {"action": "delete_selected", "_selected_action": template.pk, "post": "yes"})
    assert Schedule.objects.count() == before


def test_an_analyst_sees_and_ends_a_schedules_pause_from_the_template_alone(save, company):
    analyst = staff("add_tasktemplate", "change_tasktemplate", "view_reportview", of=[company])
    listed = save(client=analyst, cron="0 2 * * *")
    assert ("At 02:00 every day" in listed.text, "next runs at" in said(listed)[0]) == (True, True)
    template, schedule = TaskTemplate.objects.get(), Schedule.objects.filter(job="RunRevenueTask")
    schedule.update(enabled=False)
    assert all("The schedule is paused" in analyst.get(url).text for url in (LIST, url_of(template)))
    assert "The schedule is paused" in staff("view_tasktemplate", of=[company]).get(url_of(template)).text
    assert "will not run by itself" in said(save(template, analyst, cron="0 3 * * *", paused="on"))[0]
    save(template, analyst, cron="0 3 * * *")
    assert [(each.enabled, each.due_at.hour) for each in schedule] == [(True, 3)]
    Job.objects.filter(name="RunRevenueTask").update(enabled=False)
    assert "“Run revenue tasks” is switched off" in analyst.get(LIST).text


def test_run_now_uses_what_the_form_shows_and_its_page_refreshes_until_the_end(save, clerk):
    save()
    template = TaskTemplate.objects.get()
    response = save(template, years=3, _run="1")
    task = TaskRun.objects.get(template=template, years=3)
    assert (response.context["original"], "data-refreshes" in response.text) == (task, True)
    assert clerk.get("/admin/revenue/taskrun/?status=running").context["cl"].result_list == [task]
    work.drain()
    assert "data-refreshes" not in clerk.get(url_of(task)).text
    assert url_of(task) in clerk.get(url_of(template)).text


def test_run_now_needs_the_permission_to_change_templates(save, company):
    save(client=staff("add_tasktemplate", "view_tasktemplate", of=[company]), _run="1")
    template, looker = TaskTemplate.objects.get(), staff("view_tasktemplate", of=[company])
    action = {"action": "run_now", "_selected_action": template.pk}
    assert "run now" not in looker.get(url_of(template)).text
    assert save(template, client=looker, _run="1").status_code == 403
    looker.post(LIST, action)
    assert not TaskRun.objects.exists()
    response = staff("change_tasktemplate", of=[company]).post(LIST, action, follow=True)
    assert said(response) == [f"Started “Nightly” as task run {TaskRun.objects.get().pk}."]


def test_each_file_of_a_report_downloads_and_is_logged(meters, task, clerk, company):
    meters("service_point,timestamp,kwh\n" + "".join(f"SP-{n:030},2026-07-01,5\n" for n in range(60)))
    done = task(view=views.named(company, "scores"), max_file_kb=1)
    page, count = clerk.get(url_of(done)), done.chunks.count()
    urls = [f"/admin/revenue/taskrun/{done.pk}/files/{number}/" for number in range(count + 2)]
    assert count > 1
    assert [url for url in urls if url in page.text] == urls[1:-1]
    assert sum(clerk.get(url).getvalue().count(b"SP-") for url in urls[1:-1]) == 60
    assert [clerk.get(url).status_code for url in (urls[0], urls[-1])] == [404, 404]
    assert staff("view_taskrun", of=[company]).get(urls[1]).status_code == 403
    logged = AccessEvent.objects.filter(action="download", actor=clerk.user.username, company=company)
    assert logged.count() == count
    assert logged.latest("pk").subject == f"{done}: report {count}"
    assert (page.context["figures"]["Rows"], page.context["parameters"]["Tamper type"]) == ("60", "All")


def test_the_page_of_one_subtask_shows_nothing_of_the_others(task, clerk):
    page = clerk.get(url_of(task(subtask="etl"))).context
    assert [stage.name for stage in page["stages"]] == ["begin", "etl"]
    assert (page["files"], "View" in page["parameters"]) == (None, False)


@pytest.mark.browser
def test_from_a_new_template_to_a_confirmed_finding_and_the_report(page, sign_in, shot, company, meters):
    lines = io.BytesIO(readings_csv(points=20))
    meters(b"".join(line for line in lines if not any(b"2026-10-1%d" % day in line for day in (0, 1, 2, 4))))
    sign_in(in_group("Analyst", of=[company]).user)
    page.goto(f"{LIST}add/")
    page.get_by_label("Name:").fill("Nightly")
    page.get_by_label("Schedule:").fill("0 2 * * *")
    page.get_by_role("button", name="Save and run now").click()
    expect(page.locator(".toolbar .badge")).to_have_text("Running")
    work.drain()
    expect(page.locator(".toolbar .badge")).to_have_text("Completed")  # Findings are its result, and no fault.
    shot("task-run")

    page.get_by_role("link", name="New findings").click()
    shot("findings")
    page.locator("#result_list tbody th a").first.click()
    expect(page.get_by_role("img", name="Actual and expected")).to_be_visible()
    shot("finding")
    page.get_by_label("Note").fill("The seal was cut.")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".toolbar .badge")).to_have_text("Confirmed")
    shot("finding-confirmed")
    number = Finding.objects.get(status="confirmed", note="The seal was cut.").point.number
    page.get_by_role("link", name=number).click()
    shot("service-point")
    page.get_by_role("link", name="Edit").click()
    shot("service-point-form")

    page.goto(url_of(TaskTemplate.objects.get()))
    shot("task-template")
    page.get_by_role("link", name=str(TaskRun.objects.get()), exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name=".csv").click()
    assert number in Path(download.value.path()).read_text()
