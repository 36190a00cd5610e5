"""Puts a configuration in force for a stream, which is created if it is new."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import transaction

from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.terminal import actor, read_text
from enrichment.models import Stream
from enrichment.rules.configuration.reader import ConfigurationError, read_configuration
from enrichment.rules.documents import load_json
from enrichment.services.streams import deploy, in_force


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stream", metavar="STREAM")
    parser.add_argument("config", type=Path, metavar="CONFIG")
    parser.add_argument("--company", metavar="NAME", help="needed for a new stream, if there are several")
    parser.add_argument("--note", default="", help="shown in the stream's versions")


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    path = options["config"]
    text = read_text(path)
    try:
        configuration = read_configuration(text)
    except ConfigurationError as error:
        raise Refused("\n".join(f"{path.name}: {mistake}" for mistake in error.mistakes)) from None
    output = configuration.addresses.output
    if output and not configuration.addresses.output_is_queue and not Path(output).is_absolute():
        output = str(Path(output).expanduser().absolute())  # Workers do not run in this folder.
        text = json.dumps(load_json(text) | {"output": output}, indent=2)
        command.say(f"The output is {output}.")
    with transaction.atomic():
        known = Stream.objects.filter(name__iexact=options["stream"].strip()).first()
        company = known.company if known and not options["company"] else command.company(options["company"])
        before = known and in_force(known)
        record = deploy(company, options["stream"], text, actor(), note=options["note"][:200])
    command.say(f"Version {record.number} of {record.stream} is {'already ' * (record == before)}in force.")
    for notice in configuration.notices:
        command.say(notice)
    if configuration.missing:
        command.say(f"The stream cannot run until its configuration has {', '.join(configuration.missing)}.")
