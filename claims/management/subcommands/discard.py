"""Gives up a held claim file."""

from argparse import ArgumentParser
from typing import Any

from claims.management.outcomes import find_file
from claims.services.loads import discard
from engine.commands import SluiceCommand
from engine.terminal import actor, add_file_id


def add_arguments(parser: ArgumentParser) -> None:
    add_file_id(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    discard(find_file(options["file"]), actor())
    command.stdout.write(f"File {options['file']}: discarded.")
