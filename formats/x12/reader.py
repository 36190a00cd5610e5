"""X12 as a stream of segments."""

import io
import re
from collections.abc import Iterator
from itertools import combinations
from typing import BinaryIO, NamedTuple

from formats.blocks import Tick, Window, no_tick, read_at
from formats.errors import FormatError
from formats.text import decode_value, utf8_from_utf16

MAX_SEGMENT = 1 << 14
UNREADABLE = "\ufffd"  # Stands in an element for bytes that are not text.
CUT_SHORT = "The file ends before its IEA segment, so it seems to be cut short. Ask the sender for a new file."

BREAKS = b"\r\n"
BLANK = b" \t\r\n\0\x1a"
SPACE = re.compile(rb"[ \t\r\n]+")
PADDING = re.compile(rb"[ \t\r\n\0\x1a]+|\xef\xbb\xbf")  # Joined files keep their byte order marks.
_ISA_END = re.compile(rb"[\r\n]*(?P<component>.)(?P<gap>[ \r\n]*)(?P<next>.?)", re.DOTALL)
_DAMAGED_ISA = "The ISA segment is damaged or cut short: it needs 16 elements. Ask the sender for a new file."


class Delimiters(NamedTuple):
    element: str
    repetition: str  # "" before version 5010.
    component: str
    segment: str


class Segment(NamedTuple):
    tag: str
    elements: list[str]  # Numbered as in the guides, with the tag at 0.
    line: int
    position: int  # Among the segments, from 1.
    offset: int  # In bytes.
    delimiters: Delimiters

    def value(self, number: int) -> str:
        """An element by its number, trimmed, or "" if the segment leaves it off."""
        return self.elements[number].strip() if number < len(self.elements) else ""


def segments(stream: BinaryIO, tick: Tick = no_tick, skim: str = "") -> Iterator[Segment]:
    """All segments of a file, unless `skim` is the tag that opens a loop.

    With `skim`, from a set's first such loop on, only that tag and the envelope's tags are sure to come. At least one
    segment is given for each MAX_SEGMENT characters.
    """
    return _Tokenizer(Window(stream, tick), None, skim).segments()


def segments_at(stream: BinaryIO, offset: int, length: int, line: int, delimiters: Delimiters) -> Iterator[Segment]:
    """The segments in `length` bytes from a segment's `offset`. Their positions and offsets count from there."""
    data = utf8_from_utf16(read_at(stream, offset, length), stream)
    # The space keeps a last carriage return from being taken for half of a pair.
    return _Tokenizer(Window(io.BytesIO(data + b" "), line=line), delimiters, "").segments()


class _Tokenizer:
    def __init__(self, window: Window, delimiters: Delimiters | None, skim: str) -> None:
        self._window = window
        self._delimiters = delimiters  # None between interchanges.
        self._skim = skim
        self._skimming = False
        self._position = 0
        self._width = 0

    def segments(self) -> Iterator[Segment]:
        window = self._window
        while True:
            window.skip(SPACE if self._delimiters else PADDING, MAX_SEGMENT)
            stop = window.look(MAX_SEGMENT)
            ahead = window.data[window.cursor : stop]
            if not ahead:
                return
            if self._delimiters is None:
                self._delimiters = read_delimiters(ahead, window.line)
                ahead, self._width = unwrap_isa(ahead, self._delimiters)
            refuse_wrapped(ahead, self._width, self._delimiters, window.line)
            terminator = self._delimiters.segment.encode()
            if terminator in ahead:
                raws = ahead.split(terminator)[:-1]
            elif stop < len(window.data):
                message = f"A segment has no terminator within the limit of {MAX_SEGMENT:,} characters."
                raise FormatError(message, window.line)
            elif ahead.translate(None, BREAKS).startswith(b"IEA"):  # Editors drop a last line break.
                raws = [ahead.rstrip(BLANK)]
            else:
                raise FormatError(CUT_SHORT, window.line)
            yield from self._tokenize(raws, self._delimiters)

    def _tokenize(self, raws: list[bytes], delimiters: Delimiters) -> Iterator[Segment]:
        """Split raw segments into elements, stopping after an IEA: the next interchange may have other delimiters."""
        window, position, skim = self._window, self._position, self._skim
        separator, initials = delimiters.element, b"IGS" + skim[:1].encode()
        end, skipping = window.cursor, False
        for raw in raws:
            end += len(raw) + 1
            body = raw.lstrip()
            if not body:
                continue
            position += 1
            if skipping and body[0] not in initials:
                continue
            window.advance(end - 1 - len(body))
            body = body.translate(None, BREAKS)  # Some senders wrap lines at 80 columns, wherever that falls.
            if body.isascii():
                elements = body.decode().split(separator)
            else:
                elements = [decode_element(element) for element in body.split(separator.encode())]
            tag = elements[0]
            yield Segment(tag, elements, window.line, position, window.offset, delimiters)
            if skim:
                skipping = self._skimming = tag == skim or (self._skimming and tag != "SE")
            if tag == "IEA":
                self._delimiters = None
                break
        self._position = position
        window.advance(min(end, len(window.data)))


def decode_element(element: bytes) -> str:
    """Decode one element by itself, so that the text cannot depend on where a file is split or was joined."""
    return element.decode() if element.isascii() else decode_value(element)


def read_delimiters(ahead: bytes, line: int) -> Delimiters:
    """Read an ISA's delimiters by counting elements, since wrapping and trimmed padding move its fixed columns."""
    start = ahead[:16].translate(None, BREAKS)
    if not start.startswith(b"ISA"):
        raise FormatError("An interchange must start here with an ISA segment. Remove anything else.", line)
    separator = start[3:4]
    parts = ahead[:512].split(separator, 16) if separator else []
    end = _ISA_END.match(parts[16]) if len(parts) == 17 else None
    if end is None:
        raise FormatError(_DAMAGED_ISA, line)
    isa = [part.translate(None, BREAKS) for part in parts]
    repetition = separator if isa[11] == isa[12] == b"" else b"" if isa[11].isalnum() else isa[11]
    # A line break after ISA16 is the terminator, unless the line is only wrapped there and a terminator follows.
    by_line = b"\n" in end["gap"] and (end["next"].isalnum() or not end["next"])
    terminator = b"\n" if by_line else end["next"]
    found = (separator, repetition, end["component"], terminator)
    delimiters = Delimiters(*(delimiter.decode("latin-1") for delimiter in found))
    if repetition != separator and (len(repetition) > 1 or len(isa[15]) != 1 or not terminator):
        raise FormatError(_DAMAGED_ISA, line)
    _check_delimiters(delimiters, line)
    return delimiters


def unwrap_isa(data: bytes, delimiters: Delimiters) -> tuple[bytes, int]:
    """Join an ISA that was wrapped over several lines, in a file whose segment terminator is a line feed.

    The line feeds within the ISA become carriage returns, which keeps every offset. Also gives the width at which the
    ISA was wrapped, or 0.
    """
    if delimiters.segment != "\n":
        return data, 0
    rest = data.split(delimiters.element.encode(), 16)[-1].lstrip(BREAKS)
    isa = data[: len(data) - len(rest)]
    if b"\n" not in isa:
        return data, 0
    return isa.replace(b"\n", b"\r") + rest, len(isa.splitlines()[0])


def refuse_wrapped(data: bytes, width: int, delimiters: Delimiters, line: int) -> None:
    """Refuse a file whose lines are wrapped at `width` although a line break also ends each segment.

    Only the ISA has a fixed number of elements, so in any other segment a wrap cannot be told from the end.
    """
    if not width:
        return
    start = rb"[A-Z][A-Z0-9]{1,2}" + re.escape(delimiters.element.encode())
    broken = rb"(?m)^[^\r\n]{%d}\r?\n(?!%b)[^\r\n]+\r?\n" % (width, start)
    if found := re.search(broken, data.partition(b"\nIEA")[0] + (b"\n" if b"\nIEA" in data else b"")):
        isa_wraps = len(re.findall(rb"\r(?![\r\n])", data[: found.start()]))
        raise FormatError(
            f"A segment seems to be broken in two: lines are wrapped at {width} columns, but a line break also ends"
            " each segment. Ask the sender for a file that is not wrapped.",
            line + isa_wraps + data.count(b"\n", 0, found.start()),
        )


def _check_delimiters(delimiters: Delimiters, line: int) -> None:
    named = list(zip(("element", "repetition", "sub-element", "segment"), delimiters, strict=True))
    for (first, one), (second, other) in combinations(named, 2):
        if one == other:
            shown = f'"{one}"' if one.isprintable() else f"character {ord(one)}"
            raise FormatError(
                f"The {first} and {second} delimiters are both {shown}. "
                "They must differ; ask the sender for a new file.",
                line,
            )
    for name, delimiter in named:
        if delimiter == "\0":
            raise FormatError(f"The {name} delimiter in the ISA is a NUL. Ask the sender for a new file.", line)
        if delimiter.isalnum() or not delimiter.isascii() or (delimiter == " " and name == "element"):
            raise FormatError(
                f"The {name} delimiter in the ISA must be ASCII punctuation or a control character. "
                "Ask the sender for a new file.",
                line,
            )
