"""Telling a row of a table from a title or a note, where it stands outside the table and so would not be read."""

import re
from collections.abc import Sequence
from itertools import zip_longest

FEWEST_CELLS = 3  # With fewer, a title too easily looks like a row.
ROWS_COMPARED = 100

_DIGITS, _LETTERS = re.compile(r"\d+"), re.compile(r"[^\W\d]+")


class Likeness:
    """What the first rows of a table look like, column by column."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self._shapes = [set(map(_shape, column)) for column in zip_longest(*rows[:ROWS_COMPARED], fillvalue="")]

    def fits(self, row: Sequence[str]) -> bool:
        shapes = list(map(_shape, row))
        if sum(map(bool, shapes)) < FEWEST_CELLS or not any("9" in shape for shape in shapes):
            return False
        padded = shapes + [""] * len(self._shapes)
        is_alike = all(shape in seen for shape, seen in zip(padded, self._shapes, strict=False))
        return is_alike and not any(shapes[len(self._shapes) :])


def _shape(cell: str) -> str:
    """2026-01-31 is 9-9-9, and M0042 is A9. All text without digits is A."""
    text = cell.strip()
    return _LETTERS.sub("A", _DIGITS.sub("9", text)) if _DIGITS.search(text) else "A" * bool(text)
