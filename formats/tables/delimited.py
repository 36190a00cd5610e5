"""Rows of delimited text, from a stream of any length."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

from formats.errors import FormatError
from formats.text import codec_of

SEPARATORS = ",;\t|:~^\x1f "
STATED_SEPARATOR = re.compile(r'"?sep=([^"\r\n])', re.IGNORECASE)
CHARACTERS_AT_ONCE = 1 << 17
LONGEST_LINE = 1_000_000


class DelimitedText:
    def __init__(self, stream: BinaryIO) -> None:
        self._text = io.TextIOWrapper(stream, codec_of(stream), "replace", newline="")
        self._lines_read = 0

    def leave_open(self) -> None:
        """Hand the stream back to the caller. Otherwise the stream is closed along with this object."""
        self._text.detach()

    def separators(self) -> str:
        self._text.seek(0)
        stated = STATED_SEPARATOR.match(self._text.read(6))
        return stated[1] if stated else SEPARATORS

    def first_rows(self, separator: str) -> Iterator[list[str]]:
        """The rows among which to find the headings. A title may have stray quotation marks, so nothing is refused."""
        try:
            yield from csv.reader(self._lines(), delimiter=separator, skipinitialspace=True)
        except csv.Error:
            return

    def row_batches(self, separator: str, after: int) -> Iterator[tuple[range, list[list[str]]]]:
        """The rows below row `after` with their numbers, a bounded number of characters at a time."""
        lines, number = self._lines(), after + 1
        title = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        list(islice(title, after))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        while True:
            rows: list[list[str]] = []
            try:
                rows.extend(islice(reader, max(self._lines_read - title.line_num - reader.line_num, 1)))
            except csv.Error:
                raise FormatError(
                    f"Row {number + len(rows)} has a quotation mark that is not closed at the end of its value, or a "
                    f"value of more than {csv.field_size_limit():,} characters. Correct it."
                ) from None
            if not rows:
                return
            yield range(number, number + len(rows)), rows
            number += len(rows)

    def _lines(self) -> Iterator[str]:
        self._text.seek(0)
        self._lines_read = 0
        return chain.from_iterable(iter(self._next_lines, []))

    def _next_lines(self) -> list[str]:
        lines = io.StringIO(
            self._text.read(CHARACTERS_AT_ONCE) + self._text.readline(LONGEST_LINE), newline=""
        ).readlines()
        self._lines_read += len(lines)
        if lines and len(lines[-1]) >= LONGEST_LINE:
            raise FormatError(f"The line has {LONGEST_LINE:,} characters or more, past the limit.", self._lines_read)
        return lines
