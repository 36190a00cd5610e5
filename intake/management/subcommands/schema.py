"""Prints a profile's record schema."""

from argparse import ArgumentParser
from typing import Any

from engine.commands import SluiceCommand
from intake.management.profile_arguments import add_profile, named_profile
from intake.services.definitions.profiles import current_of


def add_arguments(parser: ArgumentParser) -> None:
    add_profile(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    profile = named_profile(options)
    command.stdout.write(current_of(profile).schema_xml)
