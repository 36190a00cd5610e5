"""Cuts a set into claim ranges. Each but the first starts at a CLM, and records the loops above that claim."""

from typing import NamedTuple, TypedDict

from claims.rules.x12.splitting.outline import DEPTHS, hl_numbers
from claims.rules.x12.values import ClaimRange, ClaimType, Level
from formats.errors import FormatError
from formats.x12.chunks import Chunk, Span

MAX_LOOP = 1 << 16  # Characters. Every claim under a loop is stored with a copy of it.
MAX_RANGE_BYTES = 1 << 22  # Bytes after which a range ends, however few its claims.


class Inherited(TypedDict):
    level: Level
    span: list[int]
    count: int  # Of the set's HL loops before it.
    previous: int | None  # HL01 of the last of those.


class Place(TypedDict):
    claim_type: ClaimType
    delimiters: list[str]
    span: list[int]
    inherited: list[Inherited]
    siblings: int  # The claims before the range, in the innermost loop that the range inherits.
    last: bool


class _Loop(NamedTuple):
    level: Level
    chunk: Chunk
    start: int
    end: int
    loops_before: int
    previous: tuple[Chunk, int] | None  # Where the last of those starts.

    def inherited(self) -> Inherited:
        span = _span(self.chunk, self.start, self.end)
        previous = hl_numbers(self.previous[0].plain, self.previous[1])[0] if self.previous else 0
        return Inherited(level=self.level, span=span, count=self.loops_before, previous=previous)


class RangeCutter:
    """Cuts one set into claim ranges. `add` must be given the set's blocks in order."""

    def __init__(self, claim_type: ClaimType, size: int, chunk: Chunk, start: int) -> None:
        self._claim_type, self._size = claim_type, size
        self._claim_ranges: list[ClaimRange] = []
        self._open: list[_Loop] = []
        self._count = self._siblings = 0
        self._previous: tuple[Chunk, int] | None = None
        self._begin(chunk, start)

    def add(self, level: Level, chunk: Chunk, start: int, end: int) -> None:
        if level == "claim":
            if self._claims >= self._size or (chunk.span.offset > self._last_offset and self._claims):
                self._end(chunk, start, last=False)
                self._begin(chunk, start)
            self._claims += 1
            self._siblings += 1
            return
        if end - start > MAX_LOOP:
            message = f"A {level}'s segments are longer than the limit of {MAX_LOOP:,} characters."
            raise FormatError(f"{message} Ask the sender for a new file.", chunk.segment(start).line)
        opened, depth = self._open, DEPTHS[level]
        while opened and DEPTHS[opened[-1].level] >= depth:
            opened.pop()
        opened.append(_Loop(level, chunk, start, end, self._count, self._previous))
        self._siblings = 0
        if depth:
            self._count += 1
            self._previous = chunk, start

    def finish(self, chunk: Chunk, end: int) -> list[ClaimRange]:
        self._end(chunk, end, last=True)
        return self._claim_ranges

    def _begin(self, chunk: Chunk, start: int) -> None:
        self._claims, self._last_offset = 0, chunk.span.offset + MAX_RANGE_BYTES
        self._place = Place(
            claim_type=self._claim_type,
            delimiters=list(chunk.delimiters),
            span=_span(chunk, start, start),
            inherited=[loop.inherited() for loop in self._open],
            siblings=self._siblings,
            last=False,
        )

    def _end(self, chunk: Chunk, end: int, last: bool) -> None:
        span = Span(*self._place["span"])
        span = span._replace(length=chunk.offset(chunk.index(end)) - span.offset)
        self._claim_ranges.append(ClaimRange(self._claims, {**self._place, "span": list(span), "last": last}))


def _span(chunk: Chunk, start: int, end: int) -> list[int]:
    index = chunk.index(start)
    offset = chunk.offset(index)
    length = chunk.offset(chunk.index(end)) - offset
    return list(Span(offset, length, chunk.span.position + index, chunk.line(index)))
