"""What the 999s of an 834 say. A file is taken or refused whole, so its sets are all accepted or all rejected."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from formats.blocks import Tick, no_tick
from formats.errors import FormatError
from formats.x12 import reader
from formats.x12.envelopes import SegmentError, disagreements
from formats.x12.reader import Segment
from formats.x12.received import Fault, GroupEnvelope, InterchangeEnvelope, Level, SetEnvelope

ENROLLMENT = "BE"  # GS01

# The codes of AK905 for a group, and of IK502 for a set. A wrong trailer has its code by the number of the element.
_NO_GE, _WRONG_GE, _WRONG_VERSION = "3", {1: "5", 2: "4"}, "2"
_NO_SE, _WRONG_SE, _SEGMENTS_IN_ERROR = "2", {1: "4", 2: "3"}, "5"
_ELEMENT_ERRORS, _INVALID_CONTENT = "8", "024"  # IK304 and TA105.
_AROUND_SETS = ("ISA", "IEA", "GS", "GE")


class ReceivedSet(NamedTuple):
    envelope: SetEnvelope
    loose: list[Fault]
    flawed: Callable[[], Iterable[list[Fault]]] = tuple  # A member's faults reject the record, and not the set.


class ReceivedGroup(NamedTuple):
    interchange: InterchangeEnvelope
    envelope: GroupEnvelope  # Its trailer is filled in once `sets` has been read.
    sets: Iterator[ReceivedSet]


def can_be_answered(stream: BinaryIO) -> bool:
    """Whether the file has an enrollment group, and an ISA that says whom to answer."""
    return next(groups(stream, no_tick), None) is not None


def groups(stream: BinaryIO, tick: Tick, refusal: FormatError | None = None) -> Iterator[ReceivedGroup]:
    """The enrollment groups, as far as the file can be read. Read each group's sets before the next group."""
    walk = _Walk(stream, tick, refusal)
    interchange: InterchangeEnvelope | None = None
    while segment := walk.take():
        if segment.tag == "ISA":
            faults = [_fault("interchange", segment, _INVALID_CONTENT)] if refusal else []
            header = [value.strip() for value in segment.elements]
            interchange = InterchangeEnvelope(header=header, delimiters=[*segment.delimiters], digest="", faults=faults)
        elif interchange and segment.tag == "GS" and segment.value(1) == ENROLLMENT:
            group = GroupEnvelope(header=segment.elements, stated_sets="", faults=[])
            yield ReceivedGroup(interchange, group, walk.sets(segment, group))


class _Walk:
    def __init__(self, stream: BinaryIO, tick: Tick, refusal: FormatError | None) -> None:
        self._culprit = refusal.segment if isinstance(refusal, SegmentError) else None
        self._segments = _readable(stream, tick)
        self._next = next(self._segments, None)

    def take(self, unless: tuple[str, ...] = ()) -> Segment | None:
        """The next segment, or None at the end or before one of the tags `unless`."""
        if (segment := self._next) is None or segment.tag in unless:
            return None
        self._next = next(self._segments, None)
        return segment

    def sets(self, gs: Segment, group: GroupEnvelope) -> Iterator[ReceivedSet]:
        count = 0
        while segment := self.take(unless=_AROUND_SETS):
            if segment.tag == "ST":
                count += 1
                yield self._set(gs, segment)
        codes = [_NO_GE]
        if ge := self.take(unless=("ISA", "IEA", "GS")):
            group["stated_sets"] = ge.value(1)
            codes = [_WRONG_GE[number] for number, _ in disagreements(gs, ge, count)]
        if not codes and self._culprit and self._culprit.position == gs.position:
            codes = [_WRONG_VERSION]
        group["faults"] += [_fault("group", gs, code) for code in codes]

    def _set(self, gs: Segment, st: Segment) -> ReceivedSet:
        last = st
        while last.tag != "SE" and (segment := self.take(unless=("ST", *_AROUND_SETS))):
            last = segment
        codes = [_WRONG_SE[number] for number, _ in disagreements(st, last, 0)] if last.tag == "SE" else [_NO_SE]
        loose = []
        if not codes and (culprit := self._culprit) and st.position <= culprit.position <= last.position:
            codes = [_SEGMENTS_IN_ERROR]
            if culprit.position > st.position:
                loose.append(_fault("header", culprit, _ELEMENT_ERRORS))
        envelope = SetEnvelope(
            position=st.position,
            control=st.value(2),
            version=st.value(3) or gs.value(8),
            identifier=st.value(1),
            faults=[_fault("set", st, code) for code in codes],
        )
        return ReceivedSet(envelope, loose)


def _readable(stream: BinaryIO, tick: Tick) -> Iterator[Segment]:
    with suppress(FormatError):  # The load has refused the file for the same cause.
        yield from reader.segments(stream, tick, skim="INS")


def _fault(level: Level, segment: Segment, code: str) -> Fault:
    return Fault(
        level=level,
        position=segment.position,
        line=segment.line,
        tag=segment.tag,
        loop="",
        element="",
        code=code,
        kind="invalid",
        message="",
        warning=False,
    )
