"""Loads a held claim file all the same."""

from argparse import ArgumentParser
from typing import Any

from claims.management.outcomes import add_options, find_file, follow
from claims.services.loads import release
from engine.commands import SluiceCommand
from engine.terminal import actor, add_file_id, make_folder


def add_arguments(parser: ArgumentParser) -> None:
    add_file_id(parser)
    add_options(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    file = find_file(options["file"])
    make_folder(options["acks"])
    release(file, actor())
    follow(command, file, options)
