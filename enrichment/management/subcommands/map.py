"""Maps one event from files, and prints the output. It needs no database, queue or tenant."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from engine.errors import Refused, refusal
from engine.terminal import add_json, open_input, read_text
from enrichment.rules.configuration.reader import Configuration, ConfigurationError, read_configuration
from enrichment.rules.documents import dump_json, load_json
from enrichment.rules.errors import EventError
from enrichment.rules.events import read_event
from enrichment.rules.mapping import Inputs, Trace, apply, explain
from formats.errors import FormatError
from formats.quoting import abridged
from formats.text import decode

NEEDS_DATABASE = False
LARGEST_MB = 32


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG")
    parser.add_argument("--event", type=Path, metavar="FILE", required=True, help="JSON, or gzip in base64")
    for name, what in ("dcr", "change request"), ("main", "main entity or relation"), ("tasks", "workflow's reply"):
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=f"the {what}, if the mappings read it")
    parser.add_argument("--explain", action="store_true", help="say on stderr what matched for each field")
    add_json(parser)


def run(command: object, options: dict[str, Any]) -> None:
    configuration = _configuration(options["config"])
    for notice in configuration.notices:
        _say(f"{options['config']}: {notice}")
    try:
        event = read_event(_text(options["event"]))
        payload = configuration.payload_for(event.type)
    except EventError as error:
        raise Refused(f"{options['event']}: {error}") from None
    if payload is None:
        _say(f"Skipped: the configuration has no mapping for the event type {dump_json(event.type)}.")
        if options["json"]:
            print("null")
        return
    inputs = Inputs(event.document, *(_document(options[name]) for name in Inputs._fields[1:]))
    if absent := [f"--{name} FILE" for name in inputs.lacking(payload)]:
        raise Refused(f"The mappings for this event read more than was given. Add {', '.join(absent)}.")
    if options["explain"]:
        for trace in explain(payload, inputs):
            _say_trace(trace)
    try:
        print(dump_json(apply(payload, inputs)))
    except EventError as error:
        raise Refused(str(error)) from None


def _configuration(path: Path) -> Configuration:
    try:
        return read_configuration(read_text(path))
    except ConfigurationError as error:
        raise Refused("\n".join(f"{path}: {mistake}" for mistake in error.mistakes)) from None


def _text(path: Path) -> str:
    with open_input(path) as stream:
        data = stream.read(LARGEST_MB * 2**20 + 1)
    if len(data) > LARGEST_MB * 2**20:
        raise Refused(f"{path} is larger than {LARGEST_MB} MB, the limit.")
    try:
        return decode(data)
    except FormatError as error:
        raise refusal(str(path), error) from None


def _document(path: Path | None) -> Any:
    if path is None:
        return None
    try:
        document = load_json(_text(path))
    except FormatError as error:
        raise refusal(str(path), error) from None
    if not isinstance(document, dict | list):
        raise Refused(f"{path} must hold a JSON object or array.")
    return document


def _say_trace(trace: Trace) -> None:
    if trace.left_out:
        _say(f"{trace.field}: left out. {trace.left_out}")
        return
    _say(f"{trace.field}, from {trace.target}: {trace.error or dump_json(trace.value)}")
    for step in trace.steps:
        _say(f"  {step.label}  {step.path}\n    {len(step.matches)} matched: {abridged(dump_json(step.matches), 200)}")


def _say(message: str) -> None:
    print(message, file=sys.stderr)
