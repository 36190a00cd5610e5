import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from engine.admin.pages import url_of
from engine.models import Company, OutboxMessage
from engine.nodes import work
from enrichment.admin.display import indented
from enrichment.models import Event
from tests.enrichment.cases import CASES, case
from tests.staff import said, say_yes, staff

LIST = "/admin/enrichment/event/"
HCP, HCO = case("hcp-created"), case("hco-changed")


@pytest.fixture
def clerk(company):
    return staff("view_event", "change_event", "view_stream", "view_run", of=[company])


@pytest.fixture
def failed(reltio, send):
    reltio.fail(404, matching="changeRequests")
    [event] = send(HCP["event"])
    assert event.status == "failed"
    return event


def listed(client, **query):
    return list(client.get(LIST, query).context["cl"].result_list)


def replay_selected(client, *events):
    page = client.post(LIST, {"action": "replay_selected", "_selected_action": [e.pk for e in events]}, follow=True)
    return say_yes(client, page, follow=True) if "question" in page.context else page


def dismiss(client, url, **choice):
    asked = client.post(url, choice)
    return client.post(url, {**dict(asked.context["fields"]), **choice, "reason": "Deleted in Reltio"}, follow=True)


@pytest.mark.database
def test_a_dismissed_event_leaves_the_failed_counts_until_that_is_undone(clerk, failed):
    def counted():
        pages = (clerk.get(url).text for url in ("/admin/", "/admin/enrichment/stream/", url_of(failed.stream)))
        return ["status__exact=failed" in text for text in pages]

    assert counted() == [True] * 3
    assert staff("view_event", of=[failed.stream.company]).post(url_of(failed, "dismiss")).status_code == 403
    assert clerk.post(url_of(failed, "dismiss"), {"reason": " "}).context["form"].errors
    text = dismiss(clerk, url_of(failed, "dismiss")).text
    assert (f"Dismissed by {clerk.user}" in text, "Deleted in Reltio" in text) == (True, True)
    assert counted() == [False] * 3
    assert "Nothing to replay" in said(replay_selected(clerk, failed))[0]
    assert f"Undone by {clerk.user}" in clerk.post(url_of(failed, "undismiss"), follow=True).text
    assert counted() == [True] * 3


def test_a_cause_is_listed_without_its_full_stop_before_its_count(clerk, failed):
    assert failed.cause.endswith(".")
    assert clerk.post(url_of(failed, "dismiss")).context["sizes"] == {failed.cause[:-1]: "1"}


def test_only_the_failed_events_that_were_shown_are_dismissed_in_bulk(clerk, send):
    events = send("not JSON", "nor this", HCP["event"])
    choice = {"action": "dismiss_selected", "select_across": 1, "_selected_action": events[0].pk}
    asked = clerk.post(LIST, choice)
    assert asked.context["title"] == "Dismiss 2 events?"
    send("a late one")
    assert clerk.post(LIST, {**dict(asked.context["fields"]), "reason": "Junk"}).context["has_changed"]
    assert said(dismiss(clerk, LIST, **choice)) == ["Dismissed 3 events."]
    assert sorted(Event.objects.values_list("status", flat=True)) == [*["dismissed"] * 3, "published"]
    undone = clerk.post(LIST, choice | {"action": "undo_selected"}, follow=True)
    assert said(undone) == ["Brought back 3 events, as failed."]


def test_a_dismissed_event_holds_up_nothing_and_never_overtakes_a_newer_state(clerk, failed, send):
    dismiss(clerk, url_of(failed, "dismiss"))
    [later] = send(HCP["event"] | {"type": "CHANGE_REQUEST_CHANGED"})
    clerk.post(url_of(failed, "undismiss"))
    replay_selected(clerk, failed)
    work.drain()
    assert [Event.objects.get(pk=each.pk).status for each in (failed, later)] == ["superseded", "published"]


def test_a_new_copy_of_a_dismissed_event_is_tried_in_its_place(clerk, failed, send):
    dismiss(clerk, url_of(failed, "dismiss"))
    [copy] = send(HCP["event"])
    assert (Event.objects.get(pk=failed.pk).status, copy.status) == ("repeated", "published")


@pytest.mark.database
def test_events_are_filtered_and_searched(clerk, stream, send):
    hcp, hco, other = send(HCP["event"], HCO["event"], HCP["event"] | {"type": "ENTITY_CREATED"})
    assert set(listed(clerk, stream__id__exact=stream.pk)) == {hcp, hco, other}
    assert listed(clerk, status__exact="skipped") == listed(clerk, type="ENTITY_CREATED") == [other]
    assert "?type=CHANGE_REQUEST_CHANGED" in clerk.get(LIST).text
    for term in (hco.dcr, f" {hco.dcr.split('/')[1]} ", hco.message_id, hco.pk):
        assert listed(clerk, q=term) == [hco]
    assert listed(clerk, q="9" * 30) == []


def test_more_events_take_no_more_queries(clerk, send, django_assert_num_queries):
    send("not JSON")
    with CaptureQueriesContext(connection) as few:
        clerk.get(LIST)
    queries = len(few)
    send(*(case(name)["event"] for name in CASES))
    with django_assert_num_queries(queries):
        clerk.get(LIST)


def test_the_page_shows_what_went_in_and_came_out(clerk, send):
    event, repeat, unrelated = send(HCP["event"], HCP["event"], HCO["event"])
    response = clerk.get(url_of(event))
    shown = response.context
    assert [json.loads(shown[key]) for key in ("body", "output")] == [HCP["event"], HCP["expected"]]
    assert json.loads(shown["inputs"]["main"]) == HCP["main"]
    assert all(each in response.text for each in ("Version 1", url_of(event.run), url_of(repeat)))
    assert url_of(unrelated) not in response.text
    assert "Replay" not in response.text


def test_the_page_says_whether_the_output_was_sent(clerk, send):
    [event] = send(HCP["event"])
    for state, words in [
        ({"due": True, "sent_at": None}, "Not yet sent"),
        ({"error": "The disk is full."}, "could not be sent: The disk is full."),
        ({"due": False, "error": "", "sent_at": timezone.now()}, ">Sent<"),
    ]:
        OutboxMessage.objects.update(**state)
        assert words in clerk.get(url_of(event)).text


@pytest.mark.database
def test_a_malformed_event_is_shown_as_text_with_its_cause(clerk, send):
    [event] = send("<b>not JSON</b>")
    response = clerk.get(url_of(event))
    assert "&lt;b&gt;not JSON&lt;/b&gt;" in response.text
    assert 'class="note is-failed"' in response.text


def test_the_button_replays_a_failed_event_once(clerk, failed):
    clerk.post(url_of(failed, "replay"), follow=True)
    work.drain()
    assert json.loads(Event.objects.get().output) == HCP["expected"]
    assert [message.level_tag for message in clerk.post(url_of(failed, "replay"), follow=True).context["messages"]] == [
        "error"
    ]


def test_the_action_replays_the_failed_among_the_selected(clerk, failed, send):
    [published] = send(HCO["event"])
    assert said(replay_selected(clerk, failed, published))[0].startswith("Replaying in")
    work.drain()
    assert [event.status for event in Event.objects.all()] == ["published"] * 2
    assert OutboxMessage.objects.count() == 2
    assert [message.level_tag for message in replay_selected(clerk, published).context["messages"]] == ["error"]


def test_replaying_takes_the_permission_and_the_company(failed, company):
    viewer = staff("view_event", of=[company])
    assert "Replay" not in viewer.get(url_of(failed)).text + viewer.get(LIST).text
    assert viewer.post(url_of(failed, "replay")).status_code == 403
    for client in (viewer, staff("*", of=[Company.objects.create(name="Other")])):
        replay_selected(client, failed)
    assert Event.objects.get().status == "failed"


def test_json_is_indented_without_touching_its_strings():
    value = {"a": ['{"x": [1,2]}\\', {}, []], "b": {"c": None}}
    assert indented(value) == json.dumps(value, indent=2)
