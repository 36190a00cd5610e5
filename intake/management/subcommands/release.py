"""Plans a held file or a dry run again, and applies it."""

from argparse import ArgumentParser
from typing import Any

from engine.commands import SluiceCommand, actor, add_json, add_no_wait, whole_number
from intake.management.outcomes import follow, wait_for_line
from intake.services.loads import release
from intake.services.lookups import find_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=whole_number(0, 2**63 - 1), metavar="FILE_ID")
    add_no_wait(parser)
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    file = find_file(options["file"])
    release(file, actor())
    if not options["no_wait"]:
        wait_for_line(command, file)
    follow(command, file, options)
