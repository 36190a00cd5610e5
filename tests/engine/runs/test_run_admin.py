from datetime import timedelta

import pytest
from django.utils import timezone

from engine.admin.pages import url_of
from engine.models import Batch, Node, Run
from engine.nodes import heartbeats, work
from engine.system_settings import change
from intake.models import Member
from tests.builders import roster, subscriber, xml_file
from tests.staff import confirmed, in_group, said, say_yes, staff


def status(run):
    run.refresh_from_db()
    return run.status


@pytest.fixture
def stalled(load, at):
    """A run of three records, of which the second cannot be read."""

    def fail_on_the_second(lease):
        if lease.stage.name == "parse" and lease.batch.skip <= 1 < lease.batch.skip + lease.batch.size:
            raise ZeroDivisionError("900110001")

    with at("computed", fail_on_the_second):
        run = load(xml_file(subscriber(1), subscriber(2), subscriber(3))).run
    assert run.status == "stalled"
    return run


def test_a_queued_run_refreshes_itself_and_says_when_no_node_is_alive(admin_client, queue):
    file = queue(xml_file(subscriber(1)))
    text = admin_client.get(url_of(file.run)).text
    assert "No node is alive" in text
    assert "data-refreshes" in text
    assert f'href="{url_of(file)}"' in text
    heartbeats.join("one", 1, temporary=False)
    assert "No node is alive" not in admin_client.get(url_of(file.run)).text
    work.drain()
    assert "data-refreshes" not in admin_client.get(url_of(file.run)).text


def test_a_waiting_run_links_to_what_it_waits_for(admin_client, stalled, load):
    behind = load(xml_file(subscriber(4))).run
    assert f'This run waits for <a href="{url_of(stalled)}">' in admin_client.get(url_of(behind)).text
    for wanted, runs in {"waiting": [behind], "running": [], "stalled": [stalled]}.items():
        assert admin_client.get(f"/admin/engine/run/?status={wanted}").context["cl"].result_list == runs


def test_cancel_and_retry(admin_client, queue):
    run = queue(xml_file(subscriber(1))).run
    confirmed(admin_client, url_of(run, "cancel"))
    work.drain()
    assert (status(run), Member.objects.count()) == ("cancelled", 0)
    confirmed(admin_client, url_of(run, "retry"))
    work.drain()
    assert (status(run), Member.objects.count()) == ("completed", 1)
    assert "Cancelled the run." in admin_client.get(url_of(run, "history")).text


def test_the_question_before_cancelling_counts_a_halved_batchs_records_once(admin_client, stalled):
    assert stalled.batches.filter(status=Batch.Status.HALVED).exists()
    assert admin_client.post(url_of(stalled, "cancel")).context["sizes"]["Left in its present stage"] == "1"


def test_a_button_pressed_too_late_says_why_nothing_happened(admin_client, load):
    run = load(xml_file(subscriber(1))).run
    response = admin_client.post(url_of(run, "cancel"), follow=True)
    assert said(response) == ["The run is completed, so it cannot be cancelled."]


@pytest.mark.parametrize("button", ["cancel", "retry", "discard"])
def test_buttons_need_a_post_and_the_change_permission(stalled, company, button):
    viewer, changer, url = staff("view_run", of=[company]), staff("change_run", of=[company]), url_of(stalled, button)
    assert url not in viewer.get(url_of(stalled)).text
    assert url in changer.get(url_of(stalled)).text
    assert (viewer.post(url).status_code, changer.get(url).status_code, status(stalled)) == (403, 405, "stalled")


@pytest.mark.database
def test_the_batch_that_was_set_aside_comes_first_with_its_error(admin_client, stalled):
    response = admin_client.get(url_of(stalled))
    assert response.context["batches"][0].status == Batch.Status.SET_ASIDE
    assert "ZeroDivisionError" in response.text
    assert "900110001" not in response.text


@pytest.mark.parametrize(("button", "members"), [("retry", 3), ("discard", 2)])
def test_a_stalled_run_goes_on_with_or_without_its_record(admin_client, stalled, button, members):
    response = admin_client.post(url_of(stalled, button))
    if button == "discard":
        assert (response.context["sizes"], status(stalled)) == ({"Records set aside": "1"}, "stalled")
        say_yes(admin_client, response)
    work.drain()
    page = admin_client.get(url_of(stalled)).context
    assert (status(stalled), Member.objects.count()) == (Run.Status.COMPLETED, members)
    assert page["received"] == sum(row["count"] for row in page["counts"]) == 3


@pytest.mark.database
def test_batches_are_paged(admin_client, load):
    change("IntakeBatchSize", "1", "tester")
    run = load(xml_file(*roster(5))).run
    first, second = (admin_client.get(url_of(run), {"batches": page}).context["batches"] for page in (1, 2))
    assert len(first) == 25
    assert not set(first) & set(second)


def test_a_node_that_missed_its_heartbeats_is_not_shown_as_alive(admin_client):
    node = heartbeats.join("one", 1, temporary=False)
    assert "is-alive" in admin_client.get("/admin/engine/node/").text
    Node.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))
    assert "Silent" in admin_client.get(url_of(node)).text
    assert admin_client.post(url_of(node), {"name": "two"}).status_code == 403


@pytest.mark.browser
def test_the_engines_pages_in_the_browser(page, sign_in, shot, company, stalled):
    heartbeats.join("worker-1", 2, temporary=False)
    sign_in(in_group("Intake operator", "Configurer", of=[company]).user)
    page.goto("/admin/")
    shot("index")
    page.goto("/admin/engine/node/")  # Its part of the menu is open.
    for name in ("Nodes", "System settings", "Share of cores, in percent CpuSharePercent", "Runs", str(stalled)):
        page.get_by_role("link", name=name, exact=True).first.click()
        page.wait_for_load_state()
        shot(f"engine-{name.split()[0].lower()}")
    page.get_by_role("button", name="Retry").click()
    page.locator(".toolbar .is-running").wait_for()
    work.drain()
    page.locator(".toolbar .is-completed").wait_for()  # With no reload.
    assert page.locator(".counts .is-added strong").inner_text() == "3"
