"""Gives up a held file, so that those behind it go on."""

from argparse import ArgumentParser
from typing import Any

from engine.commands import SluiceCommand
from engine.terminal import actor, add_file_id, add_no_wait
from intake.management.outcomes import wait_for_line
from intake.services.loads import discard
from intake.services.lookups import find_file


def add_arguments(parser: ArgumentParser) -> None:
    add_file_id(parser)
    add_no_wait(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    file = find_file(options["file"])
    discard(file, actor())
    command.stdout.write(f"File {file.pk}: discarded.")
    if not options["no_wait"]:
        wait_for_line(command, file)
