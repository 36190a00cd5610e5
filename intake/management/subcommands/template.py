"""Writes a blank workbook for a profile, for an employer to fill in."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.files.disk import write_file
from intake.management.profile_arguments import add_profile, named_profile
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import current_of


def add_arguments(parser: ArgumentParser) -> None:
    add_profile(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the workbook to write, as NAME.xlsx")


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    from intake.rules.readers.tables.blank_template import blank_template

    profile = named_profile(options)
    out: Path = options["out"]
    if out.suffix.lower() != ".xlsx":
        raise Refused(f"{out}: The template is an Excel workbook, so its name must end in .xlsx.")
    write_file(out, [blank_template(schema_of(current_of(profile)))])
    command.say(f"Wrote the template of {profile} to {out}.")
