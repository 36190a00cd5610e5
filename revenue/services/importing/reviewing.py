"""The look at all of a file's readings together, before any is stored."""

from collections.abc import Iterator
from typing import Any

from engine.runs.leases import Lease
from formats.errors import FormatError
from revenue.models import ImportFile
from revenue.rules.importing.sequences import SPARSE, Review
from revenue.services.importing import staging
from revenue.services.importing.storing import calendars_of, with_readings


def review(file: ImportFile, lease: Lease) -> None:
    """Refuse a file that would be misread, or mark in its pieces the rows that are replaced or impossible."""
    spans: dict[int, list[int]] = {}  # Each piece's first and last line.

    def readings() -> Iterator[list[list[Any]]]:
        for pk, piece in staging.each(file, lease):
            spans[pk] = [piece.lines[0], piece.lines[-1]]
            rows = staging.rows_of(file, piece)
            yield rows.readings(calendars_of(file, rows.settled, rows.named_points()))

    found = Review(readings())
    if cause := found.refusal() or _scattered(file, found.scattered, lease):
        raise FormatError(cause)
    for pk, span in spans.items():
        replaced, impossible = found.replaced(span), found.impossible(span)
        if replaced or impossible:
            staging.rewrite(pk, staging.by_id(pk)._replace(replaced=replaced, impossible=impossible), lease)


def _scattered(file: ImportFile, lines_by_cause: dict[str, set[int]], lease: Lease) -> str:
    """Scattered readings are corrections if their point already has readings for them to correct."""
    for _, piece in staging.each(file, lease) if any(lines_by_cause.values()) else ():
        numbers = dict(zip(piece.lines, staging.rows_of(file, piece).numbers, strict=True))
        for cause, lines in lines_by_cause.items():
            scattered = {numbers[line]: line for line in lines & numbers.keys()}
            if new := scattered.keys() - with_readings(file, scattered, by_interval=cause == SPARSE):
                return cause.format(line=min(scattered[number] for number in new))
    return ""
