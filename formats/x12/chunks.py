"""X12 as chunks of text, for readers that search many segments at once."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, repeat
from typing import BinaryIO, NamedTuple

from formats.blocks import Tick, Window, read_at
from formats.errors import FormatError
from formats.text import utf8_from_utf16
from formats.x12 import reader
from formats.x12.reader import Delimiters, Segment

USUAL_LENGTH = 1 << 16
MAX_LENGTH = 1 << 20

# In plain text these stand for any sender's delimiters, and for characters that have no place in an element.
ELEMENT, COMPONENT, UNFIT = "\x1d", "\x1f", "\x1e"

_INDENT = re.compile(rb"\n\s+")
_UNFIT_BEYOND_ASCII = re.compile(f"[\x80-\x9f\u2028\u2029{reader.UNREADABLE}]")


class Span(NamedTuple):
    """Where some whole segments are in a file."""

    offset: int
    length: int
    position: int
    line: int


class Chunk:
    """Whole segments of one interchange.

    In `text` each segment follows a line feed, and has no terminator, line break or NUL. `plain` is the same text, but
    with ELEMENT, COMPONENT and UNFIT. An `index` counts segments from 0, and a `start` counts characters.
    """

    def __init__(self, raw: bytes, span: Span, delimiters: Delimiters, wide: bytes = b"") -> None:
        """If the file is in UTF-16, `raw` may have one byte for each unit, with the text in UTF-8 as `wide`."""
        self._isa_wraps = 0
        if raw[:16].translate(None, reader.BREAKS).startswith(b"ISA"):
            joined, wide = reader.unwrap_isa(raw, delimiters)[0], reader.unwrap_isa(wide, delimiters)[0]
            raw, self._isa_wraps = joined, raw.count(b"\n") - joined.count(b"\n")
        self.span, self.delimiters, self._raw = span, delimiters, raw
        self.text = _text(wide or raw, delimiters)
        self.plain = _plain(self.text, delimiters)
        self.count = self.text.count("\n")

    def segment(self, start: int) -> Segment:
        """The segment that follows the line feed at `start`."""
        index, end = self.index(start), self.text.find("\n", start + 1)
        elements = self.text[start + 1 : end if end > 0 else None].split(self.delimiters.element)
        position = self.span.position + index
        return Segment(elements[0], elements, self.line(index), position, self.offset(index), self.delimiters)

    def index(self, start: int) -> int:
        return bisect_left(self._starts, start)

    def line(self, index: int) -> int:
        first = self.span.line + (self._isa_wraps if index else 0)
        if self._lines_per_segment is not None:
            return first + index * self._lines_per_segment
        part = self._filled[index]
        ended = part if self.delimiters.segment == "\n" else 0
        return first + ended + self._breaks[part] - self._parts[part].lstrip().count(b"\n")

    def offset(self, index: int) -> int:
        if index == self.count:
            return self.span.offset + self.span.length
        part = self._filled[index]
        before = self._lengths[part] + part - len(self._parts[part].lstrip())
        return self.span.offset + before * (self.span.length // len(self._raw))

    @cached_property
    def _lines_per_segment(self) -> int | None:
        """0 if there are no line breaks, 1 if one follows each segment, and None if lines must be counted."""
        raw, terminator = self._raw.rstrip(), self.delimiters.segment.encode()
        breaks = raw.count(b"\n")
        if breaks == 0:
            return 0
        if breaks != self.count - 1:
            return None
        if terminator == b"\n":
            return 1
        ends = raw.count(terminator + b"\n") or raw.count(terminator + b"\r\n")
        return 1 if ends == breaks == raw.count(terminator, 0, -1) else None

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(each) + 1 for each in self.text.split("\n")[1:]), initial=0))

    @cached_property
    def _parts(self) -> list[bytes]:
        return self._raw.split(self.delimiters.segment.encode())

    @cached_property
    def _filled(self) -> list[int]:
        return [number for number, part in enumerate(self._parts) if part.strip()]

    @cached_property
    def _lengths(self) -> list[int]:
        return list(accumulate(map(len, self._parts)))

    @cached_property
    def _breaks(self) -> list[int]:
        return list(accumulate(map(bytes.count, self._parts, repeat(b"\n"))))


class ChunkCut(NamedTuple):
    chunk: Chunk
    anchored: bool  # The chunk ends before an anchor or with its interchange, and not merely at MAX_LENGTH.
    terminated: bool  # Only an IEA at the very end of the file may lack its terminator.


def chunks(stream: BinaryIO, tick: Tick, anchors: tuple[str, ...]) -> Iterator[ChunkCut]:
    """The whole file, cut before segments whose tag is one of `anchors`, and between interchanges."""
    window, position = Window(stream, tick), 1
    delimiters, width = None, 0
    while True:
        window.skip(reader.SPACE if delimiters else reader.PADDING, reader.MAX_SEGMENT)
        if not (ahead := _ahead(window, 1024)):
            return
        opening = delimiters is None
        delimiters = delimiters or reader.read_delimiters(ahead, window.line)
        raw, anchored, last = _take(window, delimiters, anchors)
        joined, width = reader.unwrap_isa(raw, delimiters) if opening else (raw, width)
        reader.refuse_wrapped(joined, width, delimiters, window.line)
        span = Span(window.offset, len(raw) * window.width, position, window.line)
        wide = _read(stream, span) if window.width > 1 and not raw.isascii() else b""
        chunk = Chunk(raw, span, delimiters, wide)
        yield ChunkCut(chunk, anchored, raw.endswith(delimiters.segment.encode()))
        position += chunk.count
        window.advance(window.cursor + len(raw))
        if last:
            delimiters = None


def chunk_at(stream: BinaryIO, span: Span, delimiters: Delimiters) -> Chunk:
    """Read a chunk again, for its text and its line numbers. The offsets that it gives are not those of the file."""
    return Chunk(_read(stream, span), span, delimiters)


def _read(stream: BinaryIO, span: Span) -> bytes:
    """A span's bytes, with every line ending in a line feed."""
    data = utf8_from_utf16(read_at(stream, span.offset, span.length), stream)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _ahead(window: Window, length: int) -> bytes:
    stop = window.look(length)
    return window.data[window.cursor : stop]


def _take(window: Window, delimiters: Delimiters, anchors: tuple[str, ...]) -> tuple[bytes, bool, bool]:
    """The next chunk, whether it is anchored, and whether it is the last of its interchange."""
    terminator = delimiters.segment.encode()
    interchange_end, last_anchor = _searches(delimiters, anchors)
    for length in (USUAL_LENGTH, MAX_LENGTH):
        ahead = _ahead(window, length)
        if (end := interchange_end.search(terminator + ahead)) and end.end() > 1:
            if end[0].endswith(terminator):
                return ahead[: end.end() - 1], True, True
            if len(ahead) < length:  # Editors drop a last line break.
                return ahead.rstrip(reader.BLANK), True, True
        if anchor := last_anchor.match(ahead):
            return ahead[: anchor.end()], True, False
        if len(ahead) < length:
            raise FormatError(reader.CUT_SHORT, window.line + ahead.rstrip().count(b"\n"))
    if terminator not in ahead:
        raise FormatError(f"A segment has no terminator within the limit of {MAX_LENGTH:,} characters.", window.line)
    return ahead[: ahead.rindex(terminator) + 1], False, False


@lru_cache(maxsize=16)
def _searches(delimiters: Delimiters, anchors: tuple[str, ...]) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    element, end = re.escape(delimiters.element), re.escape(delimiters.segment)
    wrap = r"\r?" if delimiters.segment == "\n" else r"[\r\n]*+"
    indent = rf"[^\S{end}]*+"

    def tag(letters: str) -> str:
        return f"{wrap.join(letters)}{wrap}"

    trailer = f"{tag('IEA')}(?:{element}[^{end}]*+{end}?|{end})"
    next_header = rf"(?:\xef\xbb\xbf)?{tag('ISA')}[\W_]"
    anchor = f"(?:{'|'.join(map(tag, anchors))}){element}"
    return (
        re.compile(rf"{end}(?={indent}[I\xef])(?:{indent}{trailer}|(?<!\A.)(?={indent}{next_header}))".encode(), re.S),
        re.compile(f".*{end}(?={indent}{anchor})".encode(), re.S),
    )


def _text(raw: bytes, delimiters: Delimiters) -> str:
    terminator = delimiters.segment.encode()
    lines = raw.translate(bytes.maketrans(terminator, b"\n"), reader.BREAKS.replace(terminator, b""))
    lines = _INDENT.sub(b"\n", b"\n" + lines).removesuffix(b"\n")
    if lines.isascii():
        text = lines.decode()
    else:
        text = "\n".join(
            line.decode() if line.isascii() else _decoded(line, delimiters.element) for line in lines.split(b"\n")
        )
    return text.replace("\0", reader.UNREADABLE)


_decoded_element = lru_cache(maxsize=4096)(reader.decode_element)


def _decoded(segment: bytes, separator: str) -> str:
    return separator.join(map(_decoded_element, segment.split(separator.encode())))


def _plain(text: str, delimiters: Delimiters) -> str:
    table = bytes.maketrans(
        f"\x7f{ELEMENT}{COMPONENT}{delimiters.element}{delimiters.component}".encode(),
        f"{UNFIT * 3}{ELEMENT}{COMPONENT}".encode(),
    )
    plain = text.encode().translate(table).decode()
    return plain if plain.isascii() else _UNFIT_BEYOND_ASCII.sub(UNFIT, plain)
