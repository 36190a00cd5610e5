"""Waiting for a claim file on the command line, and telling what became of it."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from django.db.models import Q

from claims.management.verdicts import print_json, print_words
from claims.models import Acknowledgment, ClaimFile
from claims.rules.x12.checking.whole_file import Totals
from claims.services.adjudication import job as adjudication
from claims.services.loading.context import ACCEPTED, REJECTED
from claims.services.loading.conversion import JOB
from claims.services.reports import faults_in, notices, status_of
from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.files import storage
from engine.models import Run
from engine.nodes import waiting
from engine.terminal import NEEDS_ATTENTION, add_json, add_no_wait


def add_options(parser: ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--acks", type=Path, metavar="DIR", help="write the acknowledgments there")
    add_no_wait(either)
    add_json(parser)


def find_file(file_id: int) -> ClaimFile:
    file = ClaimFile.objects.filter(pk=file_id).first()
    if file is None:
        raise Refused(f"There is no claim file {file_id}.")
    return file


def follow(command: SluiceCommand, file: ClaimFile, options: dict[str, Any]) -> None:
    if not options["no_wait"]:
        waiting.wait_for(_runs_of(file))
    file = find_file(file.pk)
    if file.run.status == Run.Status.REFUSED:
        raise Refused(file.run.message)
    why = _why_it_stands(file)
    for message in filter(None, [*notices(file), why]):
        command.say(message)
    if options["acks"] and file.run.status == Run.Status.COMPLETED:
        _write_acknowledgments(command, file, options["acks"])
    status = status_of(file).replace("running", "waiting")
    accepted, rejected = (file.run.counts.get(outcome, 0) for outcome in (ACCEPTED, REJECTED))
    totals = Totals(
        claims=accepted + rejected, rejected=rejected, charged=file.charged, service_lines=file.service_lines
    )
    faults = chain(faults_in(file), faults_in(file, warnings=True))
    named = ((fault, row.patient_control if row else None) for fault, row in faults)
    if options["json"]:
        print_json(named, totals, file=file.pk, status=status, reason=why)
    else:
        print_words(named, totals, file.name)
        decided = sorted(file.adjudication.counts.items()) if file.adjudication else []
        outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in decided)
        command.stdout.write(f"File {file.pk}: {status.replace('_', ' ')}." + (outcomes and f" Claims: {outcomes}."))
    if why or file.has_errors:
        sys.exit(NEEDS_ATTENTION)


def _runs_of(file: ClaimFile) -> Iterator[Run]:
    yield file.run
    for earlier in _unconverted_up_to(find_file(file.pk)):
        if earlier.conversion:
            yield earlier.conversion
    if run := find_file(file.pk).adjudication:
        yield run
        if run.status == Run.Status.COMPLETED:
            yield file.run  # So that the last line counts all the file's claims.


def _unconverted_up_to(file: ClaimFile) -> list[ClaimFile]:
    """A file is adjudicated once it and those before it have been converted."""
    files = adjudication.unadjudicated(file.company_id)
    return list(files.filter(run__receipt__lte=file.run.receipt)) if files.filter(pk=file.pk).exists() else []


def _why_it_stands(file: ClaimFile) -> str:
    for earlier in _unconverted_up_to(file):
        if earlier.conversion is None:
            return f"The claims of file {earlier.pk} are waiting for {JOB.name}, which is switched off."
        if why := waiting.why_it_stands(earlier.conversion, "claims"):
            return why
        if earlier == file and earlier.conversion.status == Run.Status.COMPLETED:
            return f"The claims of file {file.pk} are waiting for {adjudication.JOB.name}, which is switched off."
    return waiting.why_it_stands(file.adjudication or file.run, "claims")


def _write_acknowledgments(command: SluiceCommand, file: ClaimFile, folder: Path) -> None:
    """For an interchange that came before, they are those that answered it then."""
    answers = Q(file=file) | Q(interchange__in=file.interchanges.values("repeats"))
    for acknowledgment in Acknowledgment.objects.filter(answers).select_related("stored"):
        assert acknowledgment.stored
        storage.export(acknowledgment.stored, folder / str(acknowledgment))
        command.say(f"Wrote {folder / str(acknowledgment)}.")
