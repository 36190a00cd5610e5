"""Cutting one set into pieces. Each but the first starts at a CLM, and names the blocks that it inherits."""

from typing import NamedTuple, TypedDict

from claims.rules.x12.outline import DEPTHS, hl_numbers
from claims.rules.x12.values import ClaimType, Level, Piece
from formats.errors import FormatError
from formats.x12.chunks import Span, Stretch

MAX_LOOP = 1 << 16  # Characters. Every claim under a loop is stored with a copy of it.
FULL_PIECE = 1 << 22  # Bytes after which a piece ends, however few its claims.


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
    siblings: int  # The claims before the piece in the innermost loop that it inherits.
    last: bool


class _Loop(NamedTuple):
    level: Level
    stretch: Stretch
    start: int
    end: int
    loops_before: int
    previous: tuple[Stretch, int] | None  # Where the last of those starts.

    def inherited(self) -> Inherited:
        span = _span(self.stretch, self.start, self.end)
        previous = hl_numbers(self.previous[0].plain, self.previous[1])[0] if self.previous else 0
        return Inherited(level=self.level, span=span, count=self.loops_before, previous=previous)


class Cutter:
    """Is given a set's blocks in order."""

    def __init__(self, claim_type: ClaimType, size: int, stretch: Stretch, start: int) -> None:
        self._claim_type, self._size = claim_type, size
        self._pieces: list[Piece] = []
        self._open: list[_Loop] = []
        self._count = self._siblings = 0
        self._previous: tuple[Stretch, int] | None = None
        self._begin(stretch, start)

    def add(self, level: Level, stretch: Stretch, start: int, end: int) -> None:
        if level == "claim":
            if self._claims >= self._size or (stretch.span.offset > self._full_at and self._claims):
                self._end(stretch, start, last=False)
                self._begin(stretch, start)
            self._claims += 1
            self._siblings += 1
            return
        if end - start > MAX_LOOP:
            message = f"A {level}'s segments are longer than the limit of {MAX_LOOP:,} characters."
            raise FormatError(f"{message} Ask the sender for a new file.", stretch.segment(start).line)
        opened, depth = self._open, DEPTHS[level]
        while opened and DEPTHS[opened[-1].level] >= depth:
            opened.pop()
        opened.append(_Loop(level, stretch, start, end, self._count, self._previous))
        self._siblings = 0
        if depth:
            self._count += 1
            self._previous = stretch, start

    def finish(self, stretch: Stretch, end: int) -> list[Piece]:
        self._end(stretch, end, last=True)
        return self._pieces

    def _begin(self, stretch: Stretch, start: int) -> None:
        self._claims, self._full_at = 0, stretch.span.offset + FULL_PIECE
        self._place = Place(
            claim_type=self._claim_type,
            delimiters=list(stretch.delimiters),
            span=_span(stretch, start, start),
            inherited=[loop.inherited() for loop in self._open],
            siblings=self._siblings,
            last=False,
        )

    def _end(self, stretch: Stretch, end: int, last: bool) -> None:
        span = Span(*self._place["span"])
        span = span._replace(length=stretch.offset(stretch.index(end)) - span.offset)
        self._pieces.append(Piece(self._claims, {**self._place, "span": list(span), "last": last}))


def _span(stretch: Stretch, start: int, end: int) -> list[int]:
    index = stretch.index(start)
    offset = stretch.offset(index)
    length = stretch.offset(stretch.index(end)) - offset
    return list(Span(offset, length, stretch.span.position + index, stretch.line(index)))
