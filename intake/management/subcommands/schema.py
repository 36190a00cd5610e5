"""Prints a profile's record schema."""

from argparse import ArgumentParser
from typing import Any

from engine.commands import SluiceCommand, companies_named
from intake.services.definitions.profiles import current_of, find_group, find_profile


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("profile", metavar="PROFILE", help="the profile's name")
    parser.add_argument("--group", required=True, metavar="NUMBER", help="its group customer")
    parser.add_argument("--company", help="needed if several companies have that group customer")


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    profile = find_profile(options["profile"], find_group(options["group"], companies_named(options["company"])))
    command.stdout.write(current_of(profile).schema_xml)
