"""The proof that X12's interchanges, groups and sets are whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from formats.errors import FormatError
from formats.x12 import CUT_SHORT, Segment

# By depth: the header's tag, the number of its control element, the trailer's tag, and what the trailer counts.
_LEVELS = (("ISA", 13, "IEA", "groups"), ("GS", 6, "GE", "sets"), ("ST", 2, "SE", "segments"))
_TAGS = {tag for header, _, trailer, _ in _LEVELS for tag in (header, trailer)}
_EXPECTED = ("ISA", "GS or IEA", "ST or GE", "SE")


@dataclass
class _Envelope:
    header: Segment
    inner: int = 0


def checked(segments: Iterable[Segment]) -> Iterator[Segment]:
    """The same segments, until one breaks its envelope. Those within a set may have been skimmed."""
    opened: list[_Envelope] = []
    segment = None
    for segment in segments:
        if segment.tag in _TAGS or len(opened) < len(_LEVELS):
            _open_or_close(opened, segment)
        yield segment
    if segment is None or opened:
        raise FormatError(CUT_SHORT, segment.line if segment else 1)


def fault(segment: Segment, message: str) -> FormatError:
    """It names the segment's position, because many files are one long line."""
    return FormatError(f"Segment {segment.position}: {message} Ask the sender for a new file.", segment.line)


def _open_or_close(opened: list[_Envelope], segment: Segment) -> None:
    depth = len(opened)
    if depth < len(_LEVELS) and segment.tag == _LEVELS[depth][0]:
        if opened:
            opened[-1].inner += 1
        opened.append(_Envelope(segment))
    elif depth and segment.tag == _LEVELS[depth - 1][2]:
        _check_trailer(opened.pop(), segment, depth - 1)
    else:
        raise fault(segment, f"{_EXPECTED[depth]} was expected here, so a part is missing or out of place.")


def _check_trailer(envelope: _Envelope, trailer: Segment, depth: int) -> None:
    header = envelope.header
    _, control, tag, counted = _LEVELS[depth]
    count = trailer.position - header.position + 1 if tag == "SE" else envelope.inner
    if not _same(trailer.value(1), str(count)):
        raise fault(trailer, f"{tag}01 is not the number of {counted}, which is {count}.")
    if not _same(trailer.value(2), header.value(control)):
        raise fault(trailer, f"The control number in {tag}02 differs from that in {header.tag}{control:02}.")


def _same(one: str, other: str) -> bool:
    return bool(one) and one.lstrip("0") == other.lstrip("0")
