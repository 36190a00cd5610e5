import base64
import gzip
import json
import os
import random

import pytest

from engine import system_settings
from engine.errors import Refused
from engine.messages import outbox
from engine.models import OutboxMessage, Run
from engine.nodes import work
from engine.runs import leases, lifecycle
from enrichment.models import Event
from enrichment.services import receiving
from enrichment.services.outputs import sending
from tests.enrichment.cases import CASES, CONFIG, case, state
from tests.enrichment.events import Died, lines, put, zipped
from tests.enrichment.rules.configurations import text


def test_the_six_cases_give_their_outputs(send, output):
    events = send(*(case(name)["event"] for name in CASES))
    assert [json.loads(event.output) for event in events] == [case(name)["expected"] for name in CASES]
    assert sorted(map(str, lines(output))) == sorted(str(json.loads(event.output)) for event in events)
    assert Run.objects.get().counts == {"enriched": 6}
    assert output.stat().st_mode & 0o077 == 0


def test_an_event_gives_one_output_however_its_copies_are_written(send, output):
    event = case("hcp-created")["event"]
    first = send(zipped(event), json.dumps(event, indent=4))
    later = send(dict(reversed(event.items())))
    assert [each.status for each in first + later] == ["published", "repeated", "repeated"]
    assert lines(output) == [case("hcp-created")["expected"]]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{not json", "not JSON"),
        ("[1]", 'no "type"'),
        ('{"type": "A\\u0000"}', 'no "type"'),
        ("a\0b", "not JSON"),
        (zipped({"type": "X"})[:-12], "cut short"),
        (base64.b64encode(gzip.compress(b" " * 11_000_000)).decode(), "more than 10 MB"),
        ('{"type": "CHANGE_REQUEST_CREATED", "object": {"uri": "changeRequests/../x"}}', "not that of a DCR"),
        ('{"type": "CHANGE_REQUEST_CREATED", "object": {"uri": "changeRequests/none"}}', "404"),
    ],
    ids=range(8),
)
def test_a_bad_event_is_kept_with_its_cause_and_blocks_no_other(send, output, body, cause):
    bad, _ = send(body, case("hco-created")["event"])
    assert bad.status == "failed" and cause in bad.cause
    assert lines(output) == [case("hco-created")["expected"]]
    assert Run.objects.get().counts == {"enriched": 1, "failed": 1}


def test_a_type_with_no_mapping_is_counted_and_can_be_replayed_once_it_has_one(send, deploy, reltio, output):
    deploy(statusMapping=CONFIG["statusMapping"][:1])
    [event] = send(case("hco-changed")["event"])
    assert (event.status, reltio.requests, Run.objects.get().counts) == ("skipped", [], {"skipped": 1})
    with pytest.raises(Refused, match="Nothing to replay"):
        receiving.replay(Event.objects.all(), "tester")
    deploy()
    receiving.replay(Event.objects.all(), "tester")
    work.drain()
    assert lines(output) == [case("hco-changed")["expected"]]
    assert Event.objects.get().version.number == 3


def test_a_failed_event_that_comes_again_is_tried_again(send, reltio, output):
    made = state(1, 10)
    [first] = send(made["event"])
    [second] = send(put(reltio, made))
    first.refresh_from_db()
    assert (first.status, second.status, len(lines(output))) == ("repeated", "published", 1)


def test_an_older_event_is_not_sent_after_a_newer(send, reltio, output):
    send(put(reltio, state(1, 20)))
    [late] = send(state(1, 10)["event"])
    assert late.status == "superseded"
    assert [line["stateInEvent"] for line in lines(output)] == ["STATE_20"]


def test_a_dcr_that_reltio_gives_older_than_before_is_not_sent(send, reltio, output):
    put(reltio, state(1, 30))
    send(state(1, 10)["event"])
    assert send(put(reltio, state(1, 20)))[0].status == "superseded"
    assert [line["updatedTime"] for line in lines(output)] == [30]


@pytest.mark.parametrize("seed", range(3))
def test_which_batch_ends_first_does_not_matter(arrive, reltio, output, seed):
    system_settings.change("EnrichmentBatchSize", "1", "tester")
    put(reltio, state(1, 40))
    for times in [(20, 10), (40,), (30,)]:
        arrive(*(state(1, time)["event"] for time in times))
    taken = list(iter(lambda: leases.claim(None), None))
    random.Random(seed).shuffle(taken)
    for lease in taken:
        lease.finish(lease.stage.compute(lease))
    work.drain()
    assert [line["stateInEvent"] for line in lines(output)] == ["STATE_10", "STATE_20", "STATE_40"]


def test_cancelling_a_run_fails_its_events_and_frees_those_behind_them(arrive, reltio, output, stream):
    put(reltio, state(1, 20))
    arrive(state(1, 10)["event"])
    first = Run.objects.get()
    Run.objects.update(status="stalled")
    arrive(state(1, 20)["event"])
    work.drain()
    assert lines(output) == [] and Event.objects.latest("pk").status == "ready"
    lifecycle.cancel(first, "tester")
    sending.send_some(stream)
    assert first.counts == {"failed": 1}
    assert [line["stateInEvent"] for line in lines(output)] == ["STATE_20"]


@pytest.mark.parametrize("kept", [0, 0.2, 0.5, 0.7, 1])
def test_a_writer_that_dies_at_any_byte_leaves_each_line_once(arrive, at, output, stream, kept):
    def die(lease):
        raise Died

    arrive(*(case(name)["event"] for name in CASES[:2]))
    with at("reply sent", die), pytest.raises(Died):
        work.drain()
    whole = output.read_bytes()
    output.write_bytes(whole[: int(len(whole) * kept)])
    OutboxMessage.objects.update(lease_until="2001-01-01T00:00Z")
    while sending.send_some(stream):
        pass
    assert output.read_bytes() == whole
    assert not OutboxMessage.objects.filter(due=True).exists()


def test_outputs_wait_for_a_file_that_cannot_be_written(send, deploy, output, stream):
    deploy(output=str(output.parent))
    send(case("hco-created")["event"])
    stream.refresh_from_db()
    assert "cannot be written" in stream.output_trouble
    deploy()
    OutboxMessage.objects.update(lease_until=None)
    sending.send_some(stream)
    stream.refresh_from_db()
    assert (len(lines(output)), stream.output_trouble) == (1, "")


def test_only_a_dcrs_last_output_can_be_sent_again(send, reltio, output, stream):
    [older], [newer] = (send(put(reltio, state(1, time))) for time in (10, 20))
    with pytest.raises(Refused, match="later reply"):
        outbox.send_again(older.reply, "tester")
    outbox.send_again(newer.reply, "tester")
    sending.send_some(stream)
    assert [line["updatedTime"] for line in lines(output)] == [10, 20, 20]


@pytest.mark.parametrize("time", [None, 20])
def test_a_creation_is_not_sent_after_a_change_whatever_its_time(send, reltio, time):
    send(put(reltio, state(1, 20)))
    put(reltio, state(1, 20, "hcp-created"))
    assert send(state(1, time, "hcp-created")["event"])[0].status == "superseded"


def test_a_dcr_that_lags_behind_its_event_is_read_again_until_it_has_caught_up(
    send, reltio, stream, output, monkeypatch
):
    monkeypatch.setattr("enrichment.services.reltio.client.sleep", lambda seconds: None)
    put(reltio, state(1, 10))
    send(state(1, 20)["event"])
    for time, sent in [(10, [10]), (20, [10, 20]), (30, [10, 20])]:
        put(reltio, state(1, time))
        receiving.read_again(stream, "tester")
        work.drain()
        assert [line["updatedTime"] for line in lines(output)] == sent
        assert Event.objects.get().status == "published"


@pytest.mark.parametrize("trouble", ["refused", "cancelled"])
def test_an_event_stays_published_if_reading_it_again_fails(send, reltio, stream, output, monkeypatch, trouble):
    monkeypatch.setattr("enrichment.services.reltio.client.sleep", lambda seconds: None)
    put(reltio, state(1, 10))
    [event] = send(state(1, 20)["event"])
    receiving.read_again(stream, "tester")
    if trouble == "cancelled":
        lifecycle.cancel(Run.objects.latest("pk"), "tester")
    else:
        reltio.fail(403, matching="changeRequests")
    work.drain()
    [copy] = send(state(1, 20)["event"])
    assert [line["updatedTime"] for line in lines(output)] == [10]
    event.refresh_from_db()
    assert (event.status, copy.status, [json.loads(event.output)]) == ("published", "repeated", lines(output))
    put(reltio, state(1, 20))
    receiving.read_again(stream, "tester")
    work.drain()
    assert [line["updatedTime"] for line in lines(output)] == [10, 20]


THIN = {"type": "CHANGE_REQUEST_CHANGED", "object": {"uri": "changeRequests/D1"}}


def through_sns(body, name="n1"):
    return {"Type": "Notification", "MessageId": name, "TopicArn": "arn:aws:sns:us-east-1:1:dcr", "Message": body}


def test_events_with_no_time_are_judged_by_the_fetched_state(send, reltio, output):
    found = []
    for time in (10, 10, 20, 15):
        put(reltio, state(1, time))
        found += [(event.status, bool(event.output)) for event in send(THIN, THIN)]
    published, repeated, superseded = ("published", True), ("repeated", False), ("superseded", False)
    assert found == [published, repeated, repeated, repeated, published, repeated, superseded, superseded]
    assert [line["updatedTime"] for line in lines(output)] == [10, 20]


def test_with_no_time_and_nothing_fetched_only_a_redelivery_is_a_repeat(deploy, stream, output):
    field = {"fieldNameOutput": "uri", "targetEntity": "event", "jsonPath": "$.object.uri"}
    deploy(statusMapping=[{"reltioEventType": THIN["type"], "payloadDefinition": [field]}])
    wrapped = through_sns(json.dumps(THIN))
    for name, body in [("a", THIN), ("a", THIN), ("b", THIN), ("c", wrapped), ("d", wrapped)]:
        receiving.receive(stream, [(name, json.dumps(body))], "tester")
    work.drain()
    statuses = [event.status for event in Event.objects.order_by("pk")]
    assert statuses == ["published", "repeated", "published", "published", "repeated"]


def test_an_event_is_the_same_inside_an_sns_envelope(send, output):
    event = case("hcp-created")["event"]
    events = send(through_sns(zipped(event)), through_sns(json.dumps(event), "n2"), event)
    assert [each.status for each in events] == ["published", "repeated", "repeated"]
    assert lines(output) == [case("hcp-created")["expected"]]


@pytest.mark.parametrize(
    ("event", "status", "cause"),
    [
        ({"type": "ENTITIES_MERGED"}, "skipped", "no mapping"),
        (THIN | {"type": "CHANGE_REQUEST_REMOVED"}, "skipped", "no mapping"),
        (THIN | {"type": "CHANGE_REQUEST_ESCALATED"}, "failed", "not known"),
        (THIN | {"type": "change_request_changed"}, "failed", "not known"),
        (through_sns("Visit the URL.") | {"Type": "SubscriptionConfirmation"}, "failed", "Confirm it"),
        (through_sns(None), "failed", "not an SNS"),
    ],
)
def test_only_a_type_known_to_be_harmless_is_skipped(send, event, status, cause):
    [stored] = send(event)
    assert stored.status == status and cause in stored.cause


def test_an_event_that_reltio_cut_short_reads_the_fetched_dcr_as_its_object(send, output):
    made = case("hcp-changed")
    send({"type": made["event"]["type"], "uri": made["dcr"]["uri"], "exceededQueueSizeLimit": True})
    assert lines(output) == [made["expected"]]


@pytest.mark.parametrize("typed", [True, False])
@pytest.mark.parametrize(("uri", "kind"), [("entities/gone", "DELETE_ENTITY"), ("relations/x", "DELETE_RELATIONSHIP")])
def test_an_applied_delete_is_published_though_its_object_is_gone(send, reltio, output, uri, kind, typed):
    info = {uri: {"type": "configuration/entityTypes/HCP"}} if typed else {}
    for decision, status in [("AWAITING_REVIEW", "failed"), ("APPLIED", "published")]:
        reltio.put(THIN["object"] | {"state": decision, "changes": {uri: [{"type": kind}]}, "objectsInfo": info})
        assert send(THIN)[0].status == status
    assert [(line["dcrStatus"], "name" in line) for line in lines(output)] == [("APPLIED", typed)]


def test_the_example_lists_only_the_tasks_that_are_open(send, reltio, output):
    made = case("hcp-changed")
    made["tasks"]["data"][0]["isOpen"] = False
    send(put(reltio, made))
    assert lines(output)[0]["openTaskIds"] == ["410141"]


def test_reading_a_dcr_again_stores_no_output_that_is_not_sent(send, reltio, stream, output, monkeypatch):
    monkeypatch.setattr("enrichment.services.reltio.client.sleep", lambda seconds: None)
    put(reltio, made := state(1, 10))
    [before] = send(state(1, 20)["event"])
    made["dcr"]["externalInfo"]["Review Comment"] = "Changed, at the same time."
    put(reltio, made)
    receiving.read_again(stream, "tester")
    work.drain()
    after = Event.objects.get()
    assert ([json.loads(after.output)], after.inputs) == (lines(output), before.inputs)
    put(reltio, state(1, 20))
    receiving.read_again(stream, "tester")
    work.drain()
    assert json.loads(Event.objects.get().output) == lines(output)[1]


def test_a_new_file_and_its_folders_are_synced_before_an_output_counts_as_sent(deploy, send, tmp_path, monkeypatch):
    def sync(handle):
        if OutboxMessage.objects.filter(due=True).exists():
            synced[os.fstat(handle).st_ino] = os.fstat(handle).st_size

    synced, path = {}, tmp_path / "new" / "out.jsonl"
    deploy(output=str(path))
    monkeypatch.setattr(os, "fsync", sync)
    send(case("hco-created")["event"])
    assert {folder.stat().st_ino for folder in path.parents[:2]} <= synced.keys()
    assert synced[path.stat().st_ino] == path.stat().st_size > 0


def test_another_programs_keys_beside_the_status_mapping_give_a_notice(sluice, company, tmp_path):
    (path := tmp_path / "record.json").write_text(text(id=7, description="DCRs", retryPolicy={"times": 3}))
    done = sluice("enrichment", "deploy", "DCR", str(path))
    assert (done.status, done.err.count("has no effect")) == (0, 3) and '"retryPolicy"' in done.err
