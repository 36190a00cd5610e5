"""Reviewing all of a file's readings together, before any is stored."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from engine.runs.leases import Lease
from formats.errors import FormatError
from revenue.models import ImportFile, Reading
from revenue.rules.importing import columns
from revenue.rules.importing.detection import Detector, RawRows
from revenue.rules.importing.sequences import SPARSE, Review, sizes_like
from revenue.services.importing import staging
from revenue.services.importing.storing import calendars_of, with_readings

DAYS_COMPARED = 60  # Before a value that looks like an error code, in which stored readings can show it to be true.


def review(file: ImportFile, detector: Detector, lease: Lease) -> None:
    """Refuse a file that would be misread, or mark its staged rows that are replaced, impossible or error codes."""
    spans: dict[int, tuple[int, int]] = {}  # The first and last line of each StagedRows.

    def readings() -> Iterator[list[list[Any]]]:
        for pk, raw in staging.each(file, lease):
            spans[pk] = raw.lines[0], raw.lines[-1]
            yield _readings(file, raw)

    found = Review(readings())
    if cause := found.refusal() or _scattered(file, found.scattered, lease):
        raise FormatError(cause)
    if not found.has_close_readings:
        columns.check_not_totals(detector.headings(), detector.source.table.titles)
    for pk, span in spans.items():
        if any((marks := found.marks(*span)).values()):
            raw = staging.by_id(pk)
            codes = _unlike_stored(file, raw, set(marks["error_codes"]))
            marked = raw._replace(replaced=marks["replaced"], impossible=marks["impossible"], error_codes=codes)
            staging.rewrite(pk, marked, lease)


def _readings(file: ImportFile, raw: RawRows) -> list[list[Any]]:
    rows = staging.parser_of(file, raw)
    return rows.readings(calendars_of(file, rows.detected, rows.named_points()))


def _unlike_stored(file: ImportFile, raw: RawRows, lines: set[int]) -> list[int]:
    """Of the `lines` that look like error codes, those whose point has no stored reading of about that size."""
    rows = [row for row in zip(*_readings(file, raw), strict=True) if row[-1] in lines] if lines else []
    since = min((day for _, (day, _), *_ in rows), default=0) - DAYS_COMPARED

    @cache
    def is_usual(number: str, energy: int) -> bool:
        recent = Reading.objects.filter(point__company=file.company_id, point__number=number, day__gte=since)
        return recent.filter(energy__range=sizes_like(energy)).exclude(energy=energy).exists()

    return [line for number, _, energy, _, line in rows if not is_usual(number, energy)]


def _scattered(file: ImportFile, lines_by_cause: dict[str, set[int]], lease: Lease) -> str:
    """Why scattered readings refuse the file, or "" if their points all have stored readings for them to correct."""
    for _, raw in staging.each(file, lease) if any(lines_by_cause.values()) else ():
        numbers = dict(zip(raw.lines, staging.parser_of(file, raw).numbers, strict=True))
        for cause, lines in lines_by_cause.items():
            scattered = {numbers[line]: line for line in lines & numbers.keys()}
            if new := scattered.keys() - with_readings(file, scattered, by_interval=cause == SPARSE):
                return cause.format(line=min(scattered[number] for number in new))
    return ""
