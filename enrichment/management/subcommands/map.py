"""Maps one event from files, and prints the output. It needs no database, queue or tenant."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from engine.terminal import add_json

NEEDS_DATABASE = False


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG")
    parser.add_argument("--event", type=Path, metavar="FILE", required=True, help="JSON, or gzip in base64")
    for name, what in ("dcr", "change request"), ("main", "main entity or relation"), ("tasks", "workflow's reply"):
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=f"the {what}, if the mappings read it")
    parser.add_argument("--explain", action="store_true", help="say on stderr what matched for each field")
    add_json(parser)


def run(command: object, options: dict[str, Any]) -> None:
    from enrichment.management.mapping_files import print_output  # It loads the JSONPath parser, which is slow.

    print_output(options)
