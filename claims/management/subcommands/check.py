"""Checks an 837 file against its guide, and stores nothing."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from claims.management.verdicts import print_json, print_words
from claims.rules.x12.checking.whole_file import Totals, faults_of
from engine.errors import refusal
from engine.terminal import NEEDS_ATTENTION, add_json, open_input
from formats.errors import FormatError

NEEDS_DATABASE = False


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
            print_json(faults, totals)
        else:
            print_words(faults, totals, path.name)
    if totals.errors:
        sys.exit(NEEDS_ATTENTION)
