import json
import uuid

import pytest

from benchmarks.queues import sqs_server
from engine.nodes import work
from enrichment.services import receiving, streams
from tests.enrichment.cases import CASES, CONFIG, case
from tests.enrichment.faulty_reltio import FaultyReltio


@pytest.fixture
def reltio():
    with FaultyReltio() as server:
        for each in map(case, CASES):
            server.put(each["dcr"], each["main"], each["tasks"])
        yield server


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output.jsonl"


@pytest.fixture
def deploy(company, reltio, output):
    def deploy(**changes):
        addresses = reltio.addresses | {"inputQueue": f"{reltio.url}/123456789012/unused", "output": str(output)}
        return streams.deploy(company, "DCR", json.dumps(CONFIG | addresses | changes, indent=2), "tester").stream

    return deploy


@pytest.fixture
def stream(deploy):
    return deploy()


@pytest.fixture
def arrive(stream):
    def arrive(*events):
        messages = [(uuid.uuid4().hex, each if isinstance(each, str) else json.dumps(each)) for each in events]
        receiving.receive(stream, messages, "tester")
        return [name for name, _ in messages]

    return arrive


@pytest.fixture
def send(stream, arrive):
    def send(*events):
        names = arrive(*events)
        work.drain()
        return [stream.events.get(message_id=name) for name in names]

    return send


@pytest.fixture(scope="session")
def queues():
    with sqs_server() as server:
        yield server
