"""What became of a file and its records."""

from collections.abc import Iterator

from django.db.models import Q

from engine.models import Run
from intake.models import IntakeFile, IntakeRecord
from intake.rules.loading.entries import CHANGED, LEFT_OUT, REJECTED
from intake.rules.readers.records import Problem


def terminated(file: IntakeFile) -> int:
    """How many members' coverage the file ends by leaving them out."""
    endings = file.changes.filter(step=LEFT_OUT)
    return (endings.filter(applied=True) if file.run.status == Run.Status.CANCELLED else endings).count()


def losing_coverage(file: IntakeFile) -> int:
    """How many members' coverage the file cuts short by any means, with no plan to take its place."""
    if not (file.full or CHANGED in file.run.counts):
        return 0
    return file.changes.filter(ends_coverage=True).values("member").distinct().count()


def problems_of(record: IntakeRecord) -> list[Problem]:
    problems = (Problem(*found) for found in (record.read_problems or []) + (record.preview_problems or []))
    return sorted(problems, key=lambda problem: problem.line)


def problems_in(file: IntakeFile, *, warnings: bool = False) -> Iterator[tuple[int, Problem]]:
    """The file's errors or its warnings, each with its record's number."""
    records = IntakeRecord.objects.filter(file=file).only("number", "read_problems", "preview_problems")
    flawed = Q(read_problems__isnull=False) | Q(preview_problems__isnull=False) if warnings else Q(outcome=REJECTED)
    for record in records.filter(flawed).order_by("number").iterator():
        yield from ((record.number, problem) for problem in problems_of(record) if problem.warning == warnings)
