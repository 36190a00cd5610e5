"""Plans a held file or a dry run again, and applies it."""

from argparse import ArgumentParser
from typing import Any

from engine.commands import SluiceCommand
from engine.terminal import actor, add_file_id, add_json, add_no_wait
from intake.management.outcomes import add_date_order, follow, wait_for_line
from intake.services.loads import release
from intake.services.lookups import find_file


def add_arguments(parser: ArgumentParser) -> None:
    add_file_id(parser)
    add_date_order(parser)
    add_no_wait(parser)
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    file = find_file(options["file"])
    release(file, actor(), options["date_order"])
    if not options["no_wait"]:
        wait_for_line(command, file)
    follow(command, file, options)
