"""Tries a stream's failed events again, and the skipped ones whose type now has a mapping."""

from argparse import ArgumentParser
from typing import Any

from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.nodes import waiting
from engine.terminal import actor, add_json, add_no_wait, whole_number
from enrichment.management.outcomes import report
from enrichment.services import receiving, streams


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stream", metavar="STREAM")
    parser.add_argument("events", nargs="*", type=whole_number(0, 2**63 - 1), metavar="EVENT", help="only these")
    add_no_wait(parser)
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    stream = streams.named(options["stream"])
    if not options["no_wait"]:
        streams.check_can_run(streams.configuration_of(stream))
    chosen = stream.events.filter(pk__in=options["events"]) if options["events"] else stream.events.all()
    if unknown := options["events"] and set(options["events"]).difference(chosen.values_list("pk", flat=True)):
        raise Refused(f"{stream} has no event {min(unknown)}.")
    runs = receiving.replay(chosen, actor())
    if not options["no_wait"]:
        waiting.wait_for(runs)
    stream.refresh_from_db()
    report(command, stream, stream.events.filter(run__in=runs), options["json"], waited=not options["no_wait"])
