"""Enrollment files as a type of received file: their statuses, and how their outcome is told."""

import shlex
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any, BinaryIO

from django.db.models import Exists, OuterRef, Q
from django.template.defaultfilters import pluralize

from engine.files.file_types import FileType, Print, Submission
from engine.files.options import Companies
from engine.files.statuses import CANCELLED, COMPLETED, OPEN_STATUSES, REFUSED, Status, counted
from engine.models import Company, Run
from intake.models import IntakeFile, IntakeRecord, Reply
from intake.rules.loading.holds import DATE_ORDER, UNKNOWN_VALUES, UNTAKEN
from intake.rules.readers.records import Problem
from intake.services import load_options, loads
from intake.services.loading.context import group_guard
from intake.services.loading.kind import LOAD
from intake.services.reports import losing_coverage, problems_in, terminated

FINAL_OUTCOMES = ("added", "changed", "unchanged", "rejected")
PROBLEMS_SHOWN = 50
_NOT_REVERSED = Q(reversed_at=None)
_APPLIED = COMPLETED & Q(dry_run=False) & _NOT_REVERSED
_HAS_RECORDS_TO_FIX = Q(
    Exists(IntakeRecord.objects.filter(file=OuterRef("pk"), outcome=IntakeRecord.Outcome.REJECTED, resolution=None))
)


class EnrollmentFiles(FileType[IntakeFile]):
    model, kind, outcomes = IntakeFile, LOAD, IntakeRecord.Outcome.values
    label, command = "Enrollment files", "intake"
    help = "An enrollment file: XML, X12 834, or a spreadsheet as CSV, TSV, XLSX or XLS."
    options, release_options = load_options.OPTIONS, [load_options.DATE_ORDER]
    names_its_company = True
    reply_model = Reply
    statuses = [
        *OPEN_STATUSES,
        Status("checked", COMPLETED & Q(dry_run=True)),
        Status("completed", _APPLIED & ~counted("rejected")),
        Status("completed_with_errors", _APPLIED & counted("rejected") & _HAS_RECORDS_TO_FIX),
        Status("completed_with_errors", _APPLIED & counted("rejected") & ~_HAS_RECORDS_TO_FIX, "completed"),
        Status("refused", REFUSED & _NOT_REVERSED),
        Status("cancelled", CANCELLED & _NOT_REVERSED),
        Status("reversed", ~_NOT_REVERSED),
    ]

    def prepare(
        self, stream: BinaryIO, name: str, companies: Companies, options: dict[str, Any]
    ) -> tuple[Company, IntakeFile]:
        file = loads.prepare(stream, name, companies, **options)
        return file.profile.group.company, file

    def submit_from_page(
        self, stream: BinaryIO, name: str, *, actor: str, companies: Companies, **options: Any
    ) -> Submission[IntakeFile]:
        """As `submit`, but fixes that would end coverage are held until someone confirms them."""
        company, file = self.receive(stream, name, companies, options)
        file.from_page = True
        return self.queue(file, company, actor)

    def guard(self, file: IntakeFile, company: Company) -> str:
        return group_guard(file.profile.group_id)

    def ordering_key(self, file: IntakeFile, company: Company) -> str:
        return "" if file.independent else self.guard(file, company)

    def title(self, file: IntakeFile) -> str:
        return f"{file.name} for {file.profile}"

    def find_repeat(self, file: IntakeFile, company: Company, actor: str) -> Submission[IntakeFile] | None:
        if earlier := loads.repeated_load(file, actor):
            return self.repeat_of(earlier)
        file.repeats = loads.older_twin(file)
        return None

    def caution(self, file: IntakeFile) -> str:
        cause = f"File {file.pk} is the same as the older file {file.repeats_id}"
        return f"{cause}. It will be held, since it would undo newer changes." if file.repeats_id else ""

    def release(self, file: IntakeFile, actor: str, **options: Any) -> None:
        loads.release(file, actor, **options)

    def discard(self, file: IntakeFile, actor: str) -> None:
        loads.discard(file, actor)

    def why_stopped(self, file: IntakeFile) -> str:
        if file.run.status == Run.Status.HELD and DATE_ORDER in file.holds:
            answer = (
                f"Run `sluice intake release {file.pk} --date-order dmy` if the day is first, or the same with mdy."
            )
            return f"File {file.pk} is held. {file.run.message} {answer}"
        if file.run.status == Run.Status.HELD and UNKNOWN_VALUES in file.holds:
            profile = shlex.join([file.profile.name, "--group", file.profile.group.number])
            answer = f"To translate, run `sluice intake translate {profile} --set FIELD THEIRS OURS`."
            return f"{super().why_stopped(file)} {answer}"
        return super().why_stopped(file)

    def notices(self, file: IntakeFile) -> list[str]:
        untaken = ", ".join(file.unread.get(UNTAKEN, ()))
        return [*file.notices, *([f"Parts that no field takes were ignored: {untaken}."] if untaken else [])]

    def details(self, file: IntakeFile) -> dict[str, Any]:
        unfinished = {name: count for name, count in file.run.counts.items() if name not in FINAL_OUTCOMES}
        return {**_counts(file), **unfinished, "errors": _problems(file, False), "warnings": _problems(file, True)}

    def repeat_details(self, earlier: IntakeFile) -> dict[str, Any]:
        counts = _counts(earlier)
        return {**dict.fromkeys(counts, 0), "errors": [], "warnings": [], "earlier": counts}

    def outcome_is_personal(self, file: IntakeFile) -> bool:
        return any(next(problems_in(file, warnings=each), None) for each in (False, True))

    def print_outcome(self, file: IntakeFile, write: Print, say: Print) -> None:
        for label, warnings in [("Rejected", False), ("Warning", True)]:
            problems = _masked_problems(file, warnings)
            for record, problem in islice(problems, PROBLEMS_SHOWN):
                where = ", ".join(filter(None, [f"record {record}", f"line {problem.line}", problem.field]))
                write(f"{label}: {where}: {problem.message}")
            if next(problems, None):
                write("There are more. --json and the admin have them all.")
        status, summary = self.reported_status(file), self.headline(file)
        if status != "waiting" and DATE_ORDER not in file.holds:
            summary += f" {_counts_in_full(file)}"
            if status in ("checked", "held"):
                summary += " That is only a preview: no member has changed."
        write(summary)
        if status == "checked" and not file.is_test:
            say(f"To apply it, run `sluice intake release {file.pk}`.")

    def finished(self, before: datetime) -> Q:
        """A dry run can still be released, and whoever fixes a rejected record may want the file that it came in."""
        needed = COMPLETED & (Q(dry_run=True) | (_HAS_RECORDS_TO_FIX & _NOT_REVERSED))
        return super().finished(before) & ~needed

    def is_trial(self, run: Run) -> bool:
        return self.files().filter(run=run, dry_run=True).exists()


def _counts(file: IntakeFile) -> dict[str, int]:
    counts = {name: file.run.counts.get(name, 0) for name in FINAL_OUTCOMES}
    return {"records": sum(counts.values()), **counts, "terminated": terminated(file)}


def _counts_in_full(file: IntakeFile) -> str:
    outcomes = dict.fromkeys(FINAL_OUTCOMES, 0) | file.run.counts
    records = sum(outcomes.values())
    told = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in outcomes.items())
    text = f"{records:,} record{pluralize(records)}: {told}."
    if losing := losing_coverage(file):
        text += f" Coverage ends for {losing:,} member{pluralize(losing)}, {terminated(file):,} left out."
    return text


def _masked_problems(file: IntakeFile, warnings: bool) -> Iterator[tuple[int, Problem]]:
    """The file's errors or warnings with sensitive values masked, since a command's output often ends up in a log."""
    mask = None
    for record, problem in problems_in(file, warnings=warnings):
        if mask is None:  # A clean file need not wait for the group customer's other schemas to be read.
            from intake.services.masking import mask_of

            mask = mask_of(file.profile.group_id)
        yield record, mask.problem(problem)


def _problems(file: IntakeFile, warnings: bool) -> Iterator[dict[str, object]]:
    for record, problem in _masked_problems(file, warnings):
        yield {"record": record, "line": problem.line, "field": problem.field, "message": problem.message}


ENROLLMENT_FILES = EnrollmentFiles()
