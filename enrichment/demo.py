"""Enrichment's part of the demo: change requests, enriched from a stand-in for Reltio on loopback."""

import json
import uuid
from typing import Any

from django.conf import settings

from engine.demo import EXAMPLES, USER, Demo
from engine.nodes import work
from engine.nodes.children import Child
from enrichment.models import Event
from enrichment.services import receiving, streams
from enrichment.stand_in import CLIENT_ID, CLIENT_SECRET, StandIn

FOLDER = EXAMPLES / "enrichment"
ENVIRONMENT = {"RELTIO_CLIENT_ID": CLIENT_ID, "RELTIO_CLIENT_SECRET": CLIENT_SECRET}


def load(demo: Demo) -> None:
    """The events go straight to the code that a queue's reader calls, so the demo needs no SQS."""
    reltio = stand_in()
    demo.cleanup.callback(Child(reltio.serve).kill)  # In its own process, since it has threads and a node forks.
    output = {"output": str(settings.SLUICE_HOME / "enriched.jsonl")}
    configuration = json.loads((FOLDER / "config.json").read_bytes()) | reltio.addresses | output
    stream = streams.deploy(demo.company, "DCR", json.dumps(configuration, indent=2), USER).stream
    events = [case["event"] for case in _change_requests()]
    unknown = {"type": "CHANGE_REQUEST_CREATED", "object": {"uri": "changeRequests/0Zz0000"}}
    events += [events[0], unknown, {"type": "ENTITY_CHANGED", "object": {"uri": "entities/1Kd7RwA"}}]
    receiving.receive(stream, [(str(uuid.uuid4()), json.dumps(event)) for event in events], USER)
    work.drain()
    published = stream.events.filter(status=Event.Status.PUBLISHED).count()
    demo.say(f"{stream}: {published} of {len(events)} events published")


def stand_in() -> StandIn:
    """A stand-in for Reltio that knows the example change requests."""
    reltio = StandIn()
    for case in _change_requests():
        reltio.put(case["dcr"], case["main"], case["tasks"])
    return reltio


def _change_requests() -> list[dict[str, Any]]:
    """Each example's documents, under the keys event, dcr, main and tasks."""
    folders = sorted(path for path in FOLDER.iterdir() if path.is_dir())
    return [{path.stem: json.loads(path.read_bytes()) for path in folder.iterdir()} for folder in folders]
