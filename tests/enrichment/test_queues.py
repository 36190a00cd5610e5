import json
import os
import random
import signal

import pytest

from engine import system_settings
from engine.errors import Refused
from engine.jobs import job_types
from engine.models import Batch, OutboxMessage
from engine.nodes import work
from enrichment.models import Event
from enrichment.services import job, reading, sqs
from enrichment.services.outputs import sending
from tests.enrichment.cases import CASES, CONFIG, case, state
from tests.enrichment.events import Died, lines, put, zipped
from tests.processes import eventually

ECHO = [
    {
        "reltioEventType": "CHANGE_REQUEST_CHANGED",
        "payloadDefinition": [{"fieldNameOutput": "object", "targetEntity": "event", "jsonPath": "$.object"}],
    }
]


def echoed(number, time, size=0):
    subject = {"uri": f"changeRequests/D{number}", "updatedTime": time, "padding": "x" * size}
    return {"type": "CHANGE_REQUEST_CHANGED", "object": subject}


def test_the_job_takes_events_from_one_queue_and_their_outputs_reach_another(deploy, queues):
    source, target = queues.create(), queues.create()
    deploy(inputQueue=source, output=target)
    queues.put(source, [zipped(case(name)["event"]) for name in CASES])
    job_types.fire(job.JOB.name)
    work.drain()
    assert sorted(queues.take_all(target), key=lambda each: each["dcrUri"]) == sorted(
        (case(name)["expected"] for name in CASES), key=lambda each: each["dcrUri"]
    )
    assert queues.size(source) == 0


def test_the_job_leaves_events_on_the_queue_if_they_could_only_fail(deploy, queues, monkeypatch):
    stream = deploy(inputQueue=(source := queues.create()))
    queues.put(source, [case("hco-created")["event"]])
    monkeypatch.delenv("RELTIO_CLIENT_SECRET")
    job_types.fire(job.JOB.name)
    stream.refresh_from_db()
    assert (queues.size(source), stream.input_trouble) == (1, "Set RELTIO_CLIENT_SECRET in the environment.")


def test_events_stay_on_the_queue_while_reltio_refuses_the_secret(deploy, queues, monkeypatch):
    stream = deploy(inputQueue=(source := queues.create()))
    queues.put(source, [case("hco-created")["event"]])
    monkeypatch.setenv("RELTIO_CLIENT_SECRET", "mistyped")
    with pytest.raises(Refused, match="401 for a token"):
        reading.take(stream, 1, "tester")
    assert queues.size(source) == 1


def test_a_reader_that_dies_before_deleting_causes_no_second_output(deploy, queues, at, output):
    def die(lease):
        raise Died

    stream = deploy(inputQueue=(source := queues.create(VisibilityTimeout="1")))
    queues.put(source, [case("hco-created")["event"]])
    with at("message stored", die), pytest.raises(Died):
        reading.take(stream, 1, "tester")
    assert (queues.size(source), Event.objects.count()) == (1, 1)
    eventually(lambda: reading.take(stream, 1, "tester"))
    work.drain()
    assert (queues.size(source), len(lines(output))) == (0, 1)


def test_a_message_that_fails_within_a_batch_is_not_overtaken(deploy, queues, send, monkeypatch):
    stream = deploy(output=(target := queues.create(fifo=True)), statusMapping=ECHO)
    real, failing = sqs.send, ["changeRequests/D1"]

    def partly(url, parcels):
        failed = {each.id: sqs.Failure("InternalError", False) for each in parcels if each.group in failing}
        return real(url, [each for each in parcels if each.id not in failed]) | failed

    monkeypatch.setattr(sqs, "send", partly)
    send(echoed(1, 10), echoed(1, 20), echoed(2, 30))
    assert [each["object"]["updatedTime"] for each in queues.take_all(target)] == [30]
    failing.clear()
    OutboxMessage.objects.update(lease_until=None)
    while sending.send_some(stream):
        pass
    assert [each["object"]["updatedTime"] for each in queues.take_all(target)] == [10, 20]


def test_large_outputs_go_in_smaller_batches_and_one_too_large_fails_alone(deploy, queues, send):
    deploy(output=(target := queues.create()), statusMapping=ECHO)
    events = send(*(echoed(number, 1, 200_000) for number in range(7)), echoed(7, 1, 1_100_000))
    assert len(queues.take_all(target)) == 7
    assert [event.status for event in events] == ["published"] * 7 + ["failed"]
    assert "SQS takes 1,048,576" in events[-1].cause and events[-1].output == ""


def test_an_output_past_the_queues_own_limit_fails_alone(deploy, queues, send):
    deploy(output=(target := queues.create(MaximumMessageSize="1024")), statusMapping=ECHO)
    events = send(echoed(1, 1, 2000), echoed(2, 1))
    assert [event.status for event in events] == ["failed", "published"]
    assert len(queues.take_all(target)) == 1


def test_deploy_keeps_versions_and_makes_the_output_absolute(sluice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.json").write_text(json.dumps(CONFIG | {"output": "out.jsonl"}))
    said = [sluice("enrichment", "deploy", "DCR", "a.json").err for _ in range(2)]
    assert f"The output is {tmp_path}/out.jsonl" in said[0] and "Version 1 of DCR is in force" in said[0]
    assert "already in force" in said[1] and "cannot run until" in said[1]
    refused = sluice("enrichment", "run", "dcr", "--once")
    assert refused.status == 1 and "lacks inputQueue" in refused.err


def test_replay_reports_what_became_of_the_events(sluice, send, reltio):
    send(state(1, 10)["event"], state(2, 10)["event"])
    put(reltio, state(1, 10))
    done = sluice("enrichment", "replay", "DCR", "--json")
    assert (done.status, done.json["events"], done.json["published"]) == (3, 2, 1)
    assert [error["dcr"] for error in done.json["errors"]] == ["changeRequests/D2"]


@pytest.mark.processes
def test_a_queue_that_does_not_exist_is_refused(commands, deploy, queues):
    deploy(inputQueue=queues.create() + "x")
    done = commands.run("enrichment", "run", "DCR", "--once")
    assert done.returncode == 1 and "NonExistentQueue" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.processes
def test_a_running_stream_follows_a_new_deployment(commands, deploy, queues, output):
    deploy(inputQueue=(source := queues.create()))
    process = commands.start("enrichment", "run", "DCR")
    queues.put(source, [case("hco-changed")["event"]])
    eventually(lambda: lines(output))
    deploy(inputQueue=source, statusMapping=ECHO)
    queues.put(source, [echoed(1, 10)])
    eventually(lambda: len(lines(output)) == 2)
    process.terminate()
    assert process.communicate(timeout=60)[0] == "2 events: 2 published.\n"
    assert lines(output) == [case("hco-changed")["expected"], {"object": echoed(1, 10)["object"]}]
    assert commands.living() == []


@pytest.mark.processes
def test_every_dcr_ends_in_its_newest_state_whatever_goes_wrong(commands, deploy, queues, reltio, output):
    deploy(inputQueue=(source := queues.create()))
    system_settings.change("EnrichmentBatchSize", "20", "tester")
    chance = random.Random(6)

    def wave(times):
        for number in range(100):
            put(reltio, state(number, max(times)))
        events = [state(number, time)["event"] for number in range(100) for time in times]
        events += [zipped(event) for event in chance.sample(events, 50)]
        chance.shuffle(events)
        queues.put(source, events)

    wave((10, 30))
    process = commands.start("enrichment", "run", "DCR")
    eventually(lambda: Event.objects.filter(status="published").exists())
    reltio.expire_tokens()
    reltio.fail(503, times=4)
    wave((20, 40))
    reltio.fail(503, times=2, retry_after=3, matching="changeRequests/")
    leased = Batch.objects.filter(status="leased", stage="enrich")
    queues.put(source, [state(0, 5)["event"]])  # So that a worker is sure to be waiting.
    os.kill(eventually(leased.last).worker, signal.SIGKILL)
    eventually(lambda: Event.objects.count() == 501 and not Event.objects.filter(status__in=Event.OPEN).exists())
    process.terminate()
    assert "A worker process died" in process.communicate(timeout=60)[1]
    assert commands.run("enrichment", "run", "DCR", "--once").returncode == 0

    assert Event.objects.filter(status="repeated").count() == 100
    assert len(lines(output)) == Event.objects.filter(status="published").count()
    for number in range(100):
        own = [line for line in lines(output) if line["dcrUri"] == f"changeRequests/D{number}"]
        assert own[-1]["updatedTime"] == 40 and own[-1]["stateInEvent"] == "STATE_40"
        assert [line["updatedTime"] for line in own] == sorted(line["updatedTime"] for line in own)
        assert [line["stateInEvent"] for line in own] == sorted({line["stateInEvent"] for line in own})
    assert sum("oauth/token" in request for request in reltio.requests) > 2
