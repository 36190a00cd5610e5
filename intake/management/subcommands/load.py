"""Loads an enrollment file: XML, an X12 834, or a table as CSV, TSV, XLSX or XLS."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils import timezone

from engine.access.companies import companies_named
from engine.commands import SluiceCommand
from engine.terminal import actor, add_json, add_no_wait, day, open_input
from intake.management.outcomes import add_date_order, counts_of, follow
from intake.models import IntakeFile
from intake.services.loads import submit
from intake.services.lookups import find_group, find_profile


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--profile", metavar="NAME", help="needed for a table or an 834; an XML file names its own")
    parser.add_argument("--group", metavar="NUMBER", help="the profile's group customer")
    parser.add_argument("--company", metavar="NAME", help="needed if several companies have this group customer")
    parser.add_argument("--independent", action="store_true", help="start at once, and need no subscribers")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--full", action="store_true", default=None, help="end the coverage that the file leaves out")
    kinds.add_argument(
        "--changes", dest="full", action="store_false", default=None, help="do not, whatever the default"
    )
    parser.add_argument("--as-of", type=day, metavar="DATE", help="that coverage ends on the day before")
    add_date_order(parser)
    parser.add_argument("--dry-run", action="store_true", help="stop after the plan; `release` applies it")
    add_no_wait(parser)
    add_json(parser)
    parser.set_defaults(usage_error=parser.error)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    if (options["profile"] is None) != (options["group"] is None):
        options["usage_error"]("--profile and --group go together")
    companies, path = companies_named(options["company"]), options["file"]
    profile = None
    if options["profile"] is not None:
        profile = find_profile(options["profile"], find_group(options["group"], companies))
    with open_input(path) as stream:
        submission = submit(
            stream,
            path.name,
            actor=actor(),
            companies=companies,
            profile=profile,
            **{name: options[name] for name in ("independent", "dry_run", "full", "as_of", "date_order")},
        )
    if submission.already_loaded:
        _tell_already_loaded(command, submission.file, options["json"])
        return
    if submission.resumed:
        command.say(f"These are the bytes of file {submission.file.pk}, which has not finished.")
    follow(command, submission.file, options)


def _tell_already_loaded(command: SluiceCommand, file: IntakeFile, as_json: bool) -> None:
    if as_json:
        nothing = {**counts_of(None), "errors": [], "warnings": []}
        command.print_json({"file": file.pk, "status": "already_loaded", **nothing, "earlier": counts_of(file)})
    else:
        received = timezone.localdate(file.run.started_at)
        command.stdout.write(f"File {file.pk}: already loaded, on {received}. Nothing has changed.")
