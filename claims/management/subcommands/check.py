"""Checks an 837 file against its guide, and stores nothing."""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from claims.rules.reports import error_json, in_words
from claims.rules.whole_file import Faults, Totals, faults_of
from engine.commands import NEEDS_ATTENTION, SluiceCommand, add_json, open_input
from engine.errors import Refused
from formats.errors import FormatError
from formats.money import dollars

NEEDS_DATABASE = False

_IN_MEMORY = 1 << 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    path, totals = options["file"], Totals()
    with open_input(path) as stream:
        try:
            faults = faults_of(stream, totals)
        except FormatError as error:
            raise Refused(f"{path.name}: {error}") from error
        if options["json"]:
            _print_json(command, faults, totals)
        else:
            for fault, claim in faults:
                command.stdout.write(f"{path.name}, {in_words(fault, claim)}")
            command.stdout.write(
                f"{path.name}: claims {totals.claims:,}, accepted {totals.accepted:,}, rejected {totals.rejected:,}; "
                f"service lines {totals.service_lines:,}, charged {dollars(totals.charged)}."
            )
    if totals.errors:
        sys.exit(NEEDS_ATTENTION)


def _print_json(command: SluiceCommand, faults: Faults, totals: Totals) -> None:
    """The totals come first, and are known last."""
    with SpooledTemporaryFile(_IN_MEMORY, "w+") as errors, SpooledTemporaryFile(_IN_MEMORY, "w+") as warnings:
        for fault, claim in faults:
            (warnings if fault["warning"] else errors).write(json.dumps(error_json(fault, claim)) + "\n")
        command.print_json(
            {
                "claims": totals.claims,
                "accepted": totals.accepted,
                "rejected": totals.rejected,
                "charged": dollars(totals.charged),
                "service_lines": totals.service_lines,
                "errors": _items(errors),
                "warnings": _items(warnings),
            }
        )


def _items(spool: IO[str]) -> Iterator[object]:
    spool.seek(0)
    return map(json.loads, spool)
