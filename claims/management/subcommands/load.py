"""Loads an 837 file: checks it, acknowledges it, and makes a claim of each accepted row."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils import timezone

from claims.management.outcomes import add_options, follow
from claims.services.loads import submit
from engine.commands import SluiceCommand
from engine.models import Company, Run
from engine.terminal import actor, day, make_folder, open_input


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--company", metavar="NAME", help="needed if there are several")
    parser.add_argument("--received", type=day, metavar="DATE", help="default: today")
    add_options(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    with open_input(options["file"]) as stream:
        make_folder(options["acks"])
        company = command.company(options["company"], may_be_new=not Company.objects.exists())
        submission = submit(stream, options["file"].name, company=company, actor=actor(), received=options["received"])
    if submission.file.received > timezone.localdate():
        command.say(f"The date received, {submission.file.received}, is in the future. Filing limits count up to it.")
    if submission.resumed:
        state = "is still held" if submission.file.run.status == Run.Status.HELD else "has not finished"
        command.say(f"These are the bytes of file {submission.file.pk}, which {state}.")
    follow(command, submission.file, options)
