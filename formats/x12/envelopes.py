"""Checking that X12's interchanges, groups and sets are whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from formats.errors import FormatError
from formats.x12.reader import CUT_SHORT, Segment

# By depth: the header's tag, the number of its control element, the trailer's tag, and what the trailer counts.
_LEVELS = (("ISA", 13, "IEA", "groups"), ("GS", 6, "GE", "sets"), ("ST", 2, "SE", "segments"))
_TAGS = {tag for header, _, trailer, _ in _LEVELS for tag in (header, trailer)}
_EXPECTED = ("ISA", "GS or IEA", "ST or GE", "SE")


class SegmentError(FormatError):
    """A file that is refused for one of its segments."""

    def __init__(self, message: str, segment: Segment) -> None:
        super().__init__(message, segment.line)
        self.segment = segment


@dataclass
class _Envelope:
    header: Segment
    inner: int = 0


def checked(segments: Iterable[Segment]) -> Iterator[Segment]:
    """Pass segments through, and raise at the first that breaks its envelope. A set's content may have been skimmed."""
    opened: list[_Envelope] = []
    segment = None
    for segment in segments:
        if segment.tag in _TAGS or len(opened) < len(_LEVELS):
            _open_or_close(opened, segment)
        yield segment
    if segment is None or opened:
        raise FormatError(CUT_SHORT, segment.line if segment else 1)


def fault(segment: Segment, message: str) -> FormatError:
    """An error that names the segment's position as well as its line, because many files are one long line."""
    return SegmentError(f"Segment {segment.position}: {message} Ask the sender for a new file.", segment)


def disagreements(header: Segment, trailer: Segment, inner: int) -> Iterator[tuple[int, str]]:
    """The numbers of a trailer's wrong elements, and why. `inner` counts the groups or the sets between the two."""
    _, control, tag, counted = next(level for level in _LEVELS if level[0] == header.tag)
    count = trailer.position - header.position + 1 if tag == "SE" else inner
    if not _same(trailer.value(1), str(count)):
        sent = trailer.value(1) if trailer.value(1).isdecimal() and len(trailer.value(1)) <= 10 else "not a count"
        yield 1, f"{tag}01 is {sent}, but the number of {counted} is {count}."
    if not _same(trailer.value(2), header.value(control)):
        yield 2, f"The control number in {tag}02 differs from that in {header.tag}{control:02}."


def _open_or_close(opened: list[_Envelope], segment: Segment) -> None:
    depth = len(opened)
    if depth < len(_LEVELS) and segment.tag == _LEVELS[depth][0]:
        if opened:
            opened[-1].inner += 1
        opened.append(_Envelope(segment))
    elif depth and segment.tag == _LEVELS[depth - 1][2]:
        envelope = opened.pop()
        for _, message in disagreements(envelope.header, segment, envelope.inner):
            raise fault(segment, message)
    else:
        raise fault(segment, f"{_EXPECTED[depth]} was expected here, so a part is missing or out of place.")


def _same(one: str, other: str) -> bool:
    return bool(one) and one.lstrip("0") == other.lstrip("0")
