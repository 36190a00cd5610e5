"""The arguments that name a profile, which several subcommands take."""

from argparse import ArgumentParser
from typing import Any

from engine.commands import companies_named
from intake.models import IntakeProfile
from intake.services.definitions.profiles import find_group, find_profile


def add_profile(parser: ArgumentParser) -> None:
    parser.add_argument("profile", metavar="PROFILE", help="the profile's name")
    parser.add_argument("--group", required=True, metavar="NUMBER", help="its group customer")
    parser.add_argument("--company", help="needed if several companies have that group customer")


def named_profile(options: dict[str, Any]) -> IntakeProfile:
    return find_profile(options["profile"], find_group(options["group"], companies_named(options["company"])))
