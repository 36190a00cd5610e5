"""Cutting a report into complete files within a size, by measuring their real bytes."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

Write = Callable[[range], bytes]  # The file that has these rows of the report.

FIRST_TRIAL = 500
FILL = 0.95  # Rows differ in length, and a file that is a little too large ends up as two half-empty ones.


class TooSmall(Exception):
    def __init__(self, needed: int) -> None:
        self.needed = needed


def rows_per_file(write: Write, most: int, limit: int) -> int:
    """About how many rows, up to `most`, fit in a file of `limit` bytes.

    No trial file is much larger than the limit.
    """
    header, count = len(write(range(0))), min(most, FIRST_TRIAL)
    while True:
        size = len(write(range(count)))
        estimate = count * (limit - header) / max(size - header, 1)
        if size > limit:
            return max(1, int(estimate * FILL))
        if count == most:
            return max(1, count)
        count = min(most, 8 * count, math.ceil(estimate / FILL))


def parts(lengths: Iterable[int], start: int, budget: int, most: int) -> Iterator[tuple[int, int]]:
    """Cut a snapshot's rows into batches of about `budget` bytes, and give each batch's offset and number of rows."""
    used = count = 0
    for length in lengths:
        if count and (used + length > budget or count == most):
            yield start, count
            start, used, count = start + used, 0, 0
        used, count = used + length, count + 1
    yield start, count


def files_within(write: Write, rows: range, limit: int) -> Iterator[tuple[range, bytes]]:
    data = write(rows)
    if len(data) <= limit:
        yield rows, data
    elif len(rows) <= 1:
        raise TooSmall(len(data))
    else:
        files = min(len(rows), math.ceil(len(data) / limit))
        del data
        for start, stop in pairwise(len(rows) * number // files for number in range(files + 1)):
            yield from files_within(write, rows[start:stop], limit)
