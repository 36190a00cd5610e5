"""Reads a stream's queue, enriches its events and sends the outputs, until Ctrl-C or SIGTERM."""

from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.db.models import Max, Q

from engine.commands import SluiceCommand
from engine.errors import Interrupted, Refused
from engine.jobs.schedules import fire_on_own_workers
from engine.messages import outbox
from engine.models import Run
from engine.nodes.listeners import Listener
from engine.nodes.supervisor import StopRequests, keep_listening
from engine.terminal import actor, add_json
from enrichment.management.outcomes import report
from enrichment.services import reading, streams
from enrichment.services.enriching import key_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stream", metavar="STREAM")
    parser.add_argument("--once", action="store_true", help="end when the queue is empty and all is sent")
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    stream, once = streams.named(options["stream"]), options["once"]
    streams.check_can_run(configuration := streams.configuration_of(stream))
    if stream.paused:
        raise Refused(f"{stream} is paused. Resume it in the admin.")
    unfinished = list(Run.objects.filter(key=key_of(stream.pk), status__in=Run.OPEN).values_list("pk", flat=True))
    last = Run.objects.aggregate(last=Max("receipt", default=0))["last"]
    if due := outbox.due(stream.channel).count():
        command.say(f"Sending the outputs that were left in the outbox: {due:,}.")
    main = partial(reading.drain if once else reading.relay, stream, actor())
    with StopRequests() as stops:
        if not once:
            command.say(f"Reading {configuration.addresses.input_queue}. Ctrl-C stops it.")
        fire_on_own_workers()
        keep_listening(Listener(configuration.addresses.input_queue, main, may_end=once), stops)
    if once and stops.count:
        raise Interrupted("Stopped. What was taken is kept: a node will finish it, or the same command run again.")
    events = stream.events.filter(Q(run__receipt__gt=last) | Q(run__in=unfinished))
    stream.refresh_from_db()
    if once and stream.input_trouble and not events.exists():
        raise Refused(stream.input_trouble)
    report(command, stream, events, options["json"], waited=once)
