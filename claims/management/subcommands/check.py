"""Checks an 837 file against its guide, and stores nothing."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from claims.rules.x12.checking.whole_file import Faults, Totals, error_json, faults_of, outcome_json, outcome_lines
from engine.errors import refusal
from engine.terminal import NEEDS_ATTENTION, add_json, json_texts, open_input
from formats.errors import FormatError

NEEDS_DATABASE = False
IN_MEMORY = 1 << 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_json(parser)


def run(command: object, options: dict[str, Any]) -> None:
    path, totals = options["file"], Totals()
    with open_input(path) as stream:
        try:
            faults = faults_of(stream, totals)
        except FormatError as error:
            raise refusal(path.name, error) from None
        if options["json"]:
            _print_json(faults, totals)
        else:
            for line in outcome_lines(faults, totals, path.name):
                print(line)
    if totals.errors:
        sys.exit(NEEDS_ATTENTION)


def _print_json(faults: Faults, totals: Totals) -> None:
    """The totals come first but are known only once the faults are read, so the faults wait in temporary files."""
    with SpooledTemporaryFile(IN_MEMORY, "w+") as errors, SpooledTemporaryFile(IN_MEMORY, "w+") as warnings:
        for fault, claim in faults:
            (warnings if fault["warning"] else errors).write(json.dumps(error_json(fault, claim)) + "\n")
        errors.seek(0)
        warnings.seek(0)
        sys.stdout.writelines(json_texts(outcome_json(totals, map(json.loads, errors), map(json.loads, warnings))))
        print()
