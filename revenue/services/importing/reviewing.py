"""The look at all of a file's readings together, before any is stored."""

from collections.abc import Iterator
from typing import Any

from engine.leases import Lease
from formats.errors import FormatError
from revenue.models import ImportFile
from revenue.rules.importing.sequences import SPARSE, Review
from revenue.services.importing import pieces
from revenue.services.importing.storing import calendars_of, with_intervals


def review(file: ImportFile, lease: Lease) -> None:
    """Refuse a file that would be misread, or mark in its pieces the rows that are replaced or impossible."""
    spans: dict[int, list[int]] = {}  # Each piece's first and last line.

    def readings() -> Iterator[list[list[Any]]]:
        for pk, piece in pieces.each(file, lease):
            spans[pk] = [piece.lines[0], piece.lines[-1]]
            rows = pieces.rows_of(file, piece)
            yield rows.readings(calendars_of(file, rows.settled, rows.named_points()))

    found = Review(readings())
    if cause := found.refusal() or _sparse(file, set(found.sparse), lease):
        raise FormatError(cause)
    for pk, span in spans.items():
        replaced, impossible = found.replaced(span), found.impossible(span)
        if replaced or impossible:
            pieces.rewrite(pk, pieces.by_id(pk)._replace(replaced=replaced, impossible=impossible), lease)


def _sparse(file: ImportFile, lines: set[int], lease: Lease) -> str:
    """Scattered readings are corrections if their point already has intervals."""
    for _, piece in pieces.each(file, lease) if lines else ():
        numbers = zip(piece.lines, pieces.rows_of(file, piece).numbers, strict=True)
        scattered = {number: line for line, number in numbers if line in lines}
        if new := scattered.keys() - with_intervals(file, scattered):
            return SPARSE.format(line=min(scattered[number] for number in new))
    return ""
