"""How long a point's intervals are, which takes all of its rows to tell."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from revenue.rules.importing.sequences import Array, in_order
from revenue.rules.importing.times import HOUR

Batches = Iterable[Sequence[Sequence[Any]]]  # Each has the columns that `RowParser.readings` gives.


def spacings(batches: Batches) -> Iterator[tuple[int, tuple[int, int]]]:
    """The hash of each point's number, with its `spacing`."""
    for rows in in_order(batches):
        for own in rows.of_points_with(rows.timed > 0):
            yield int(rows.point[own.start]), spacing(rows.time[own][rows.timed[own] > 0])


def spacing(instants: Sequence[int] | Array) -> tuple[int, int]:
    """The commonest gap of at most an hour between sorted instants, and how often it occurs. Without one, (0, 0)."""
    gaps = np.diff(instants)
    lengths, counts = np.unique(gaps[(gaps > 0) & (gaps <= HOUR)], return_counts=True)
    return (int(lengths[counts.argmax()]), int(counts.max())) if len(lengths) else (0, 0)
