"""Waiting for a load on the command line, and telling what became of it."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.template.defaultfilters import pluralize

from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.models import Run
from engine.nodes import waiting
from engine.terminal import NEEDS_ATTENTION
from intake.models import DateOrder, IntakeFile
from intake.rules.loading.holds import DATE_ORDER
from intake.rules.readers.records import Problem
from intake.services.reports import losing_coverage, problems_in, status_of, terminated

OUTCOMES = ("added", "changed", "unchanged", "rejected")
PROBLEMS_SHOWN = 50


def add_date_order(parser: ArgumentParser) -> None:
    parser.add_argument("--date-order", choices=DateOrder.values, default="", help="if a table's dates leave it open")


def follow(command: SluiceCommand, file: IntakeFile, options: dict[str, Any]) -> None:
    if not options["no_wait"]:
        waiting.wait_for([file.run])
    file = IntakeFile.objects.select_related("run").get(pk=file.pk)
    if file.run.status == Run.Status.REFUSED:
        raise Refused(file.run.message)
    status = status_of(file)
    status = "waiting" if status == "running" else status
    why = waiting.why_it_stands(file.run, "intake")
    if file.run.status == Run.Status.HELD and DATE_ORDER in file.holds:
        answer = f"Run `sluice intake release {file.pk} --date-order dmy` if the day is first, or the same with mdy."
        why = f"File {file.pk} is held. {file.run.message} {answer}"
    for message in filter(None, [*file.notices, why]):
        command.say(message)
    counts = counts_of(file)
    if options["json"]:
        unfinished = {name: count for name, count in file.run.counts.items() if name not in OUTCOMES}
        problems = {"errors": _problems(file, False), "warnings": _problems(file, True)}
        notes = {"notices": file.notices, "reason": why}
        command.print_json({"file": file.pk, "status": status, **counts, **unfinished, **problems, **notes})
    else:
        _print(command, file, status, counts)
    if why or counts["rejected"]:
        sys.exit(NEEDS_ATTENTION)


def wait_for_line(command: SluiceCommand, file: IntakeFile) -> None:
    """The files that stood behind a held one have no command waiting for them any more."""
    behind = IntakeFile.objects.filter(run__key=file.run.key, run__receipt__gt=file.run.receipt).exclude(run__key="")
    files = list(behind.filter(run__status=Run.Status.RUNNING).order_by("run__receipt"))
    if files:
        waiting.wait_for(later.run for later in files)
    for later in files:
        command.say(f"File {later.pk}, which stood behind it: {status_of(later).replace('_', ' ')}.")


def counts_of(file: IntakeFile | None) -> dict[str, int]:
    counts = {name: file.run.counts.get(name, 0) if file else 0 for name in OUTCOMES}
    return {"records": sum(counts.values()), **counts, "terminated": terminated(file) if file else 0}


def _masked_problems(file: IntakeFile, warnings: bool) -> Iterator[tuple[int, Problem]]:
    """A command's output often ends up in a log."""
    mask = None
    for record, problem in problems_in(file, warnings=warnings):
        if mask is None:  # A clean file need not wait for the group's other schemas.
            from intake.services.masking import mask_of

            mask = mask_of(file.profile.group_id)
        yield record, mask.problem(problem)


def _problems(file: IntakeFile, warnings: bool) -> Iterator[dict[str, object]]:
    for record, problem in _masked_problems(file, warnings):
        yield {"record": record, "line": problem.line, "field": problem.field, "message": problem.message}


def _print(command: SluiceCommand, file: IntakeFile, status: str, counts: dict[str, int]) -> None:
    for label, warnings in [("Rejected", False), ("Warning", True)]:
        problems = _masked_problems(file, warnings)
        for record, problem in islice(problems, PROBLEMS_SHOWN):
            where = ", ".join(filter(None, [f"record {record}", f"line {problem.line}", problem.field]))
            command.stdout.write(f"{label}: {where}: {problem.message}")
        if next(problems, None):
            command.stdout.write("There are more. --json and the admin have them all.")
    summary = f"File {file.pk}: {status.replace('_', ' ')}."
    if status != "waiting" and DATE_ORDER not in file.holds:
        outcomes = dict.fromkeys(OUTCOMES, 0) | file.run.counts
        told = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in outcomes.items())
        records = sum(outcomes.values())
        summary += f" {records:,} record{pluralize(records)}: {told}."
        if losing := losing_coverage(file):
            summary += f" Coverage ends for {losing:,} member{pluralize(losing)}, {counts['terminated']:,} left out."
    if status in ("checked", "held") and DATE_ORDER not in file.holds:
        summary += " That is only the plan: no member has changed."
    command.stdout.write(summary)
    if status == "checked" and not file.is_test:
        command.say(f"To apply it, run `sluice intake release {file.pk}`.")
