"""Imports readings, meter events or service points from CSV, XML, XLS or XLSX, gzipped or not."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.models import Company, Run
from engine.nodes import waiting
from engine.terminal import NEEDS_ATTENTION, actor, add_json, add_no_wait, open_input
from revenue.models import ImportFile
from revenue.rules.importing.cells import DECIMAL_MARKS
from revenue.rules.importing.layouts import HEADINGS, LAYOUTS, Options
from revenue.rules.importing.times import DATE_ORDERS
from revenue.services.importing.pieces import IMPORTED, MISSING, OUTCOMES, REJECTED
from revenue.services.imports import status_of, submit

ERRORS_SHOWN = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--company", metavar="NAME", help="needed if there are several")
    parser.add_argument("--contents", choices=list(LAYOUTS), help="default: what its columns show")
    for field, heading in HEADINGS.items():
        parser.add_argument(f"--{field}-column", metavar="C", help=f"default: {heading}")
    parser.add_argument("--ignore-columns", metavar="C,C", help="those that you know to change nothing")
    parser.add_argument("--timezone", metavar="ZONE", help="of times without an offset, and of new service points")
    parser.add_argument("--date-order", choices=DATE_ORDERS, help="needed if the file's dates leave it open")
    parser.add_argument("--decimal-mark", choices=list(DECIMAL_MARKS), help="needed if its numbers leave it open")
    add_no_wait(parser)
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    with open_input(options["file"]) as stream:
        company = command.company(options["company"], may_be_new=not Company.objects.exists())
        chosen = {option: options[option] for option in Options._fields}
        file, repeated = submit(stream, options["file"].name, company=company, actor=actor(), **chosen)
    if repeated:
        state = "has not finished" if file.run.status in Run.OPEN else "is complete, so nothing changes"
        command.say(f"These are the bytes of the latest import, file {file.pk}, which {state}.")
    if not options["no_wait"]:
        waiting.wait_for([file.run])
    file = ImportFile.objects.select_related("run").get(pk=file.pk)
    if file.run.status == Run.Status.REFUSED:
        raise Refused(file.run.message)
    why = waiting.why_it_stands(file.run, "revenue")
    for message in filter(None, [*file.notices, why]):
        command.say(message)
    (_print_json if options["json"] else _print_words)(command, file)
    if why or file.run.counts.get(REJECTED):
        sys.exit(NEEDS_ATTENTION)


def _print_json(command: SluiceCommand, file: ImportFile) -> None:
    rejections = file.rejections.order_by("line").values_list("line", "column", "message").iterator()
    command.print_json(
        {
            "file": file.pk,
            "status": status_of(file).replace("running", "waiting"),
            "contents": file.contents,
            "rows": sum(file.run.counts.values()),
            "counts": dict.fromkeys([IMPORTED, MISSING, REJECTED], 0) | file.run.counts,
            "notices": file.notices,
            "errors": ({"line": line, "field": field, "message": message} for line, field, message in rejections),
        }
    )


def _print_words(command: SluiceCommand, file: ImportFile) -> None:
    counts = file.run.counts
    for each in file.rejections.order_by("line")[:ERRORS_SHOWN]:
        column = each.column and f', "{each.column}"'
        command.say(f"{file.name}, line {each.line}{column}: {each.message}")
    if (others := counts.get(REJECTED, 0) - ERRORS_SHOWN) > 0:
        command.say(f"And {others:,} more. The import's page in the admin lists them all, and so does --json.")
    outcomes = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in OUTCOMES if outcome in counts)
    summary = f"File {file.pk}: {status_of(file).replace('running', 'waiting')}." + (outcomes and f" Rows: {outcomes}.")
    command.stdout.write(summary.replace("_", " "))
