import json
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from engine.admin.pages import url_of
from engine.models import Company, OutboxMessage
from engine.nodes import work
from enrichment.models import Event, Stream
from enrichment.services.streams import deploy, in_force
from tests.enrichment.cases import CASES, CONFIG, case
from tests.staff import in_group, said, staff

LIST = "/admin/enrichment/stream/"
ADD = f"{LIST}add/"
HCP = case("hcp-created")


@pytest.fixture
def clerk(company):
    return staff("view_stream", "add_stream", "change_stream", "view_event", of=[company])


def edited(stream, **keys):
    return json.dumps(json.loads(in_force(stream).text) | keys, indent=2)


def renamed(stream):
    return edited(stream).replace('"requestedBy"', '"askedBy"')


def press_deploy(client, stream, text, **form):
    form = {"deploy": "", "text": text, "seen": in_force(stream).number} | form
    return client.post(url_of(stream), form, follow=True)


def press_try(client, stream, text=None, **form):
    form = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in form.items()}
    return client.post(url_of(stream), {"try": "", "text": text or in_force(stream).text} | form)


def restore(client, stream, number, **form):
    form = {"number": number, "seen": in_force(stream).number} | form
    return client.post(url_of(stream, "restore"), form, follow=True)


def output_of(response):
    return json.loads(response.context["outcome"]["output"])


@pytest.mark.database
def test_the_list_shows_troubles_unsent_outputs_and_counts_that_lead_to_the_events(clerk, stream, send):
    send(HCP["event"], case("hco-created")["event"], "not JSON")
    OutboxMessage.objects.update(due=True)
    Stream.objects.update(output_trouble="The disk is full.")
    text = clerk.get(LIST).text
    failed = f"/admin/enrichment/event/?stream__id__exact={stream.pk}&amp;status__exact=failed"
    assert f'href="{failed}">1 failed<' in text
    assert all(each in text for each in ("2 published", "Sending: The disk is full.", 'field-unsent">2<'))
    assert [event.body for event in clerk.get(unescape(failed)).context["cl"].result_list] == ["not JSON"]


def test_more_streams_take_no_more_queries(clerk, stream, django_assert_num_queries):
    with CaptureQueriesContext(connection) as few:
        clerk.get(LIST)
    queries = len(few)
    for name in "abc":
        deploy(stream.company, name, json.dumps(CONFIG), "tester")
    with django_assert_num_queries(queries):
        clerk.get(LIST)


def test_the_text_that_a_new_stream_starts_with_deploys_and_a_name_is_used_once(clerk, company):
    text = clerk.get(ADD).context["form"]["text"].value()
    form = {"deploy": "", "text": text, "seen": 0, "name": "Norvane", "company": company.pk}
    response = clerk.post(ADD, form, follow=True)
    assert said(response) == ["Deployed version 1."]
    assert "To run, the stream still needs" in response.text
    assert "There is a stream NORVANE already" in clerk.post(ADD, form | {"name": "NORVANE"}).text


def test_deploying_makes_a_version_unless_nothing_changed(clerk, stream):
    assert said(press_deploy(clerk, stream, renamed(stream), note="Renamed")) == ["Deployed version 2."]
    record = in_force(stream)
    assert (record.actor, record.note) == (clerk.user.username, "Renamed")
    again = press_deploy(clerk, stream, record.text.replace("\n", "\r\n"))
    assert said(again) == ["That is version 2, so nothing changed."]


def test_mistakes_are_listed_and_the_typed_text_is_kept(clerk, stream):
    text = edited(stream).replace('"$.createdBy"', '"$.["').replace('"DCR-STATUS"', '"<b>"')
    response = press_deploy(clerk, stream, text)
    mistakes = " ".join(response.context["form"].non_field_errors())
    assert "requestedBy" in mistakes
    assert "dcrStatus" in mistakes
    assert text in unescape(response.text)
    assert "<b>" not in response.text
    assert in_force(stream).number == 1


def test_broken_json_is_marked_on_its_line(clerk, stream):
    assert 'data-mistakes="[[3, ' in press_deploy(clerk, stream, "{\n\n  oops\n}").text


@pytest.mark.database
def test_a_deployment_made_meanwhile_is_shown_before_it_can_be_replaced(clerk, stream):
    mine = edited(stream)
    deploy(stream.company, stream.name, renamed(stream), "ines")
    response = press_deploy(clerk, stream, mine, seen=1)
    assert "ines deployed version 2 while you were editing" in response.text
    assert in_force(stream).number == 2
    assert said(press_deploy(clerk, stream, mine, seen=response.context["form"]["seen"].value())) == [
        "Deployed version 3."
    ]


@pytest.mark.parametrize("key", ["inputQueue", "output", "reltioUrl", "authUrl", "workflowUrl", "tenant"])
def test_only_a_superuser_sets_or_changes_an_address(clerk, admin_client, stream, reltio, key):
    text = edited(stream, **{key: "other" if key == "tenant" else f"{reltio.url}/1/other"})
    assert f"Only a superuser may set or change {key}:" in press_deploy(clerk, stream, text).text
    form = {"deploy": "", "text": text, "seen": 0, "name": "Mine", "company": stream.company_id}
    assert "Only a superuser" in clerk.post(ADD, form).text
    assert said(press_deploy(admin_client, stream, text)) == ["Deployed version 2."]
    assert (Stream.objects.count(), in_force(stream).number) == (1, 2)


def test_restoring_a_version_keeps_the_streams_addresses(clerk, stream):
    moved = json.loads(renamed(stream)) | {"tenant": "other", "output": "/elsewhere.jsonl"}
    del moved["workflowUrl"]
    deploy(stream.company, stream.name, json.dumps(moved), "ines")
    assert said(restore(clerk, stream, 1)) == ["Deployed version 3."]
    assert json.loads(in_force(stream).text) == moved | CONFIG


def test_a_key_that_has_no_effect_is_deployed_with_a_notice(clerk, stream):
    deployed, notice = said(press_deploy(clerk, stream, edited(stream, description="DCRs")))
    assert deployed == "Deployed version 2." and "has no effect" in notice


def test_an_output_file_needs_its_absolute_path(admin_client, stream):
    assert "absolute path" in press_deploy(admin_client, stream, edited(stream, output="out.jsonl")).text
    assert in_force(stream).number == 1


def test_a_stream_is_paused_and_resumed(clerk, stream):
    assert "Resume" in clerk.post(url_of(stream, "pause"), follow=True).text
    assert Stream.objects.get().paused
    clerk.post(url_of(stream, "resume"))
    assert not Stream.objects.get().paused


def test_a_stream_is_not_resumed_while_another_reads_its_queue(clerk, stream):
    clerk.post(url_of(stream, "pause"))
    deploy(stream.company, "Successor", in_force(stream).text, "ines")
    assert "Another stream reads" in said(clerk.post(url_of(stream, "resume"), follow=True))[-1]
    assert Stream.objects.get(pk=stream.pk).paused


def test_a_viewer_changes_nothing_and_tries_only_the_version_in_force(stream):
    viewer = staff("view_stream", of=[stream.company])
    refused = [
        press_deploy(viewer, stream, renamed(stream)),
        restore(viewer, stream, 1),
        viewer.post(url_of(stream, "pause")),
        viewer.get(ADD),
    ]
    assert [response.status_code for response in refused] == [403] * 4
    inputs = {name: HCP[name] for name in ("event", "dcr", "main", "tasks")}
    assert output_of(press_try(viewer, stream, renamed(stream), **inputs)) == HCP["expected"]


def test_any_two_versions_are_compared_and_a_restore_is_a_new_deployment(clerk, stream):
    first = in_force(stream).text
    for text in (edited(stream), renamed(stream)):
        deploy(stream.company, stream.name, text + "\n", "ines")
    history = url_of(stream, "history")
    assert "askedBy" in clerk.get(history).text
    assert "askedBy" not in clerk.get(history, {"old": 1, "new": 2}).text
    assert [clerk.get(history, {"old": number}).status_code for number in (9, "x")] == [404, 404]
    assert "ines deployed version 3 meanwhile" in said(restore(clerk, stream, 1, seen=2))[0]
    assert said(restore(clerk, stream, 1)) == ["Deployed version 4."]
    assert (in_force(stream).text, in_force(stream).note) == (first, "Restored version 1.")


@pytest.mark.parametrize("name", CASES)
def test_try_it_gives_the_output_of_a_pasted_case_and_fetches_nothing(clerk, stream, reltio, name):
    inputs = case(name)
    response = press_try(clerk, stream, **{key: inputs[key] for key in ("event", "dcr", "main", "tasks")})
    assert output_of(response) == inputs["expected"]
    assert "Lacking" not in response.text
    assert (reltio.requests, Event.objects.count(), OutboxMessage.objects.count()) == ([], 0, 0)


def test_try_it_applies_the_unsaved_text_to_a_stored_event(clerk, stream, send):
    [event] = send(HCP["event"])
    response = press_try(clerk, stream, renamed(stream), number=event.pk)
    assert output_of(response)["askedBy"] == HCP["expected"]["requestedBy"]
    assert all(each in response.text for each in ("<code>$.createdBy</code>: 1 match<", "Left out"))
    assert in_force(stream).number == 1
    assert output_of(clerk.get(url_of(stream), {"event": event.pk})) == HCP["expected"]


def test_try_it_names_the_lacking_inputs(clerk, stream):
    assert "Lacking inputs: main, tasks." in press_try(clerk, stream, event=HCP["event"], dcr=HCP["dcr"]).text


def test_try_it_shows_the_matches_of_a_field_that_fails(clerk, stream, send):
    [event] = send(HCP["event"])
    response = press_try(clerk, stream, edited(stream).replace("$.createdBy", "$.*"), number=event.pk)
    assert "requestedBy" in response.context["outcome"]["failure"]
    assert f"<code>$.*</code>: {len(HCP['dcr'])} matches" in response.text


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({}, "Give the number of a stored event or paste an event"),
        ({"number": "x"}, "Enter a whole number"),
        ({"number": 10**30}, "There is no event"),
        ({"event": HCP["event"], "dcr": "{\n,"}, "The pasted dcr, line 2"),
        ({"event": HCP["event"], "main": "[]"}, "The pasted main must be a JSON object"),
        ({"event": HCP["event"] | {"type": "ENTITY_CREATED"}}, "ENTITY_CREATED has no mapping"),
        ({"event": "{"}, "JSON"),
        ({"event": HCP["event"], "text": "{}"}, "statusMapping"),
    ],
)
def test_try_it_says_why_there_is_no_output(clerk, stream, form, message):
    assert message in press_try(clerk, stream, **form).context["outcome"]["mistakes"][0]


def test_try_it_reads_only_events_that_the_user_may_view(stream, send):
    [event] = send(HCP["event"])
    outsider = staff("*", of=[Company.objects.create(name="Other")])
    for client, url in [(outsider, ADD), (staff("view_stream", of=[stream.company]), url_of(stream))]:
        assert f"There is no event {event.pk} that you may view" in client.get(url, {"event": event.pk}).text


@pytest.mark.browser
def test_a_mapping_is_mended_tried_and_deployed_and_its_event_replayed(page, sign_in, shot, company, stream, send):
    send(case("hco-created")["event"], "not JSON")
    deploy(stream.company, stream.name, edited(stream).replace("$.createdBy", "$.*"), "ines")
    [event] = send(HCP["event"])
    send(HCP["event"] | {"type": "CHANGE_REQUEST_REMOVED"})
    sign_in(in_group("Configurer", of=[company]).user)
    page.goto(LIST)
    shot("streams")
    page.get_by_role("link", name="2 failed").click()
    shot("events")
    page.get_by_role("link", name=str(event)).click()
    shot("event-failed")
    page.get_by_role("link", name="Try it in the editor").click()
    expect(page.locator("#outcome")).to_contain_text("The event would fail")

    editor = page.locator(".django-ace-widget")
    editor.evaluate("widget => widget.editor.replaceAll('$.createdBy', {needle: '$.*'})")
    page.get_by_label("Stored event number").press("Enter")
    expect(page.locator("#outcome .json")).to_contain_text(HCP["expected"]["requestedBy"])
    page.get_by_text("$.createdBy: 1 match").click()
    shot("try-it")
    assert in_force(stream).number == 2

    page.get_by_label("Note").fill("One requester")
    page.get_by_role("button", name="Deploy").click()
    expect(page.get_by_text("Deployed version 3.")).to_be_visible()
    page.get_by_role("link", name="Versions").click()
    expect(page.locator(".diff .added").first).to_contain_text("$.createdBy")
    shot("versions")

    page.goto(url_of(event))
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_text("Queued the event again.")).to_be_visible()
    work.drain()
    page.reload()
    expect(page.get_by_role("link", name="Version 3")).to_be_visible()
    assert json.loads(page.locator(".json").first.inner_text()) == HCP["expected"]
    shot("event-published")


@pytest.mark.browser
def test_a_new_stream_is_tried_before_it_has_a_name(page, sign_in, shot, company):
    sign_in(in_group("Configurer", of=[company]).user)
    page.goto(ADD)
    page.get_by_text("Or paste an event").click()
    page.get_by_label("Event:", exact=True).fill(json.dumps(HCP["event"]))
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#outcome")).to_contain_text("Lacking inputs: dcr.")
    shot("add-stream")
    page.get_by_label("Name:").fill("Norvane")
    page.locator(".django-ace-widget").evaluate("widget => widget.editor.replaceAll('nope', {needle: 'BUILT-IN'})")
    page.get_by_role("button", name="Deploy").click()
    expect(page.get_by_role("alert").filter(has_text="Nothing was deployed")).to_contain_text("dcrStatus")
    expect(page.locator(".django-ace-widget")).to_contain_text("nope")
    shot("mistakes")
    assert not Stream.objects.exists()


def test_a_stream_that_lacks_addresses_is_not_shown_as_on(clerk, stream):
    deploy(stream.company, stream.name, json.dumps(CONFIG), "ines")
    for page in (url_of(stream), "/admin/enrichment/stream/"):
        assert ">Needs addresses<" in clerk.get(page).text
