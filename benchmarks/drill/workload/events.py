"""Enrichment: events, some of which come twice, whose outputs go to a file."""

import json
from pathlib import Path

from benchmarks.drill.workload.steps import ACTOR, EXAMPLES, Outcomes, Race, Step
from benchmarks.enrichment import make_cases
from engine import leasing
from engine.jobs import job_types
from engine.messages import outbox
from engine.models import Company, Job
from enrichment.models import Stream
from enrichment.services import receiving, streams
from enrichment.services.job import JOB
from enrichment.services.outputs import sending
from enrichment.stand_in import StandIn

DCRS, REPEATS = 12, 3


def set_up(reltio: StandIn, output: Path) -> None:
    """The drill is the stream's reader, so the stream has no queue, and the job that would read one is off."""
    mappings = json.loads((EXAMPLES / "enrichment" / "config.json").read_text())["statusMapping"]
    configuration = {"statusMapping": mappings, **reltio.addresses, "output": str(output)}
    streams.deploy(Company.objects.get(), "DCR", json.dumps(configuration), ACTOR)
    job_types.switch(Job.objects.get(name=JOB.name), on=False)


def wave(number: int, reltio: StandIn) -> list[Step | Race]:
    cases = make_cases(DCRS, first=number * DCRS)
    for case in cases:
        reltio.put(case["dcr"], case["main"], case["tasks"])
    messages = [(str(at), json.dumps(case["event"])) for at, case in enumerate(cases + cases[:REPEATS])]
    return [Step(lambda: receiving.receive(Stream.objects.get(), messages, ACTOR))]


def send_the_rest() -> None:
    """Send the outputs that killed workers had leased, as the stream's reader would once the leases had run out."""
    stream = Stream.objects.get()
    leasing.end(outbox.due(stream.channel).filter(lease_until__isnull=False), retry_in=-1)
    while sending.send_some(stream):
        pass


def outcomes(output: Path) -> Outcomes:
    return {"Enriched events": output.read_text().splitlines()}
