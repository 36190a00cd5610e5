"""Writes a blank workbook for a profile, for an employer to fill in."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from engine.commands import SluiceCommand, companies_named
from engine.errors import Refused
from engine.files.disk import write_file
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import current_of, find_group, find_profile


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("profile", metavar="PROFILE", help="the profile's name")
    parser.add_argument("--group", required=True, metavar="NUMBER", help="its group customer")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the workbook to write, as NAME.xlsx")
    parser.add_argument("--company", help="needed if several companies have that group customer")


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    from intake.rules.readers.tables.blank_template import blank_template

    profile = find_profile(options["profile"], find_group(options["group"], companies_named(options["company"])))
    out: Path = options["out"]
    if out.suffix.lower() != ".xlsx":
        raise Refused(f"{out}: The template is an Excel workbook, so its name must end in .xlsx.")
    write_file(out, [blank_template(schema_of(current_of(profile)))])
    command.say(f"Wrote the template of {profile} to {out}.")
