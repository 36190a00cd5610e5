"""One quick pass over a file, which checks its envelopes and cuts its sets into claim ranges."""

import hashlib
from dataclasses import dataclass, field
from typing import BinaryIO

from claims.rules.x12.checking import envelopes
from claims.rules.x12.checking.envelopes import shown
from claims.rules.x12.splitting.claim_ranges import RangeCutter
from claims.rules.x12.splitting.outline import ENVELOPE, blocks_in
from claims.rules.x12.values import Fault, Group, GroupEnvelope, Interchange, InterchangeEnvelope, Level, TransactionSet
from formats.blocks import Tick
from formats.errors import FormatError
from formats.x12.chunks import MAX_LENGTH, Chunk, ChunkCut, chunks
from formats.x12.reader import CUT_SHORT, Segment

MAX_ENVELOPES = 100_000  # Of each kind, in a file.

_ANCHORS = ("CLM", "ST", "SE")
_SECRETS = (2, 4)  # ISA02 and ISA04 hold passwords.


def split(stream: BinaryIO, size: int, tick: Tick) -> list[Interchange]:
    splitter = _Splitter(size)
    try:
        for cut in chunks(stream, tick, _ANCHORS):
            splitter.read(cut)
    except FormatError as error:
        if not splitter.interchanges and "must start" in error.message:
            raise FormatError("This is not an X12 file: it does not start with an ISA segment.") from error
        raise
    return splitter.result()


@dataclass
class _Open:
    """An envelope whose trailer is yet to come."""

    header: Segment
    faults: list[Fault]
    implied: bool = False  # Its header is missing.
    inner: int = 0
    controls: set[str] = field(default_factory=set)


class _Splitter:
    def __init__(self, size: int) -> None:
        self.interchanges: list[Interchange] = []
        self._size = size
        self._open: list[_Open] = []  # The interchange, the group and the set.
        self._counts = {"interchanges": 0, "groups": 0, "sets": 0}
        self._cutter: RangeCutter | None = None
        self._digest = hashlib.sha256()
        self._read_to: tuple[Chunk, int]

    def read(self, cut: ChunkCut) -> None:
        chunk, content = cut.chunk, 0
        for level, start, end in blocks_in(chunk.plain):
            if level != ENVELOPE and self._cutter:
                self._cutter.add(level, chunk, start, end)
            elif level != ENVELOPE:
                self._stray(level, chunk, start, end)
            elif self._envelope(chunk, start, end) == "ISA":
                content = _after(chunk, start)
        self._read_to = chunk, len(chunk.text)
        if self._cutter and not cut.anchored:
            message = (
                f"A claim is longer than the limit of {MAX_LENGTH:,} characters, with what follows up to the next."
            )
            raise FormatError(f"{message} Ask the sender for a new file.", chunk.span.line)
        envelope = self.interchanges[-1].envelope
        if not cut.terminated and any(fault["tag"] == "IEA" for fault in envelope["faults"]):
            raise FormatError(CUT_SHORT, chunk.line(chunk.count - 1))
        self._digest.update(chunk.plain[content:].encode())
        envelope["digest"] = self._digest.hexdigest()

    def result(self) -> list[Interchange]:
        if not self.interchanges:
            raise FormatError("The file is empty. Ask the sender for a new file.")
        if self._open:
            raise FormatError(CUT_SHORT)
        sets = [
            each.envelope for interchange in self.interchanges for group in interchange.groups for each in group.sets
        ]
        if not sets:
            raise FormatError("The file has no transaction set, so it holds no 837.")
        if not any(each["claim_type"] for each in sets):
            fault = sets[0]["faults"][0]
            raise FormatError(f"The file holds no 837 of version 5010. {fault['message']}", fault["line"])
        return self.interchanges

    def _envelope(self, chunk: Chunk, start: int, end: int) -> str:
        """Takes a segment of an envelope, and those that follow it up to the next block."""
        segment, after = chunk.segment(start), _after(chunk, start)
        if not self._open and segment.tag != "ISA":
            raise FormatError("An interchange must start here with an ISA segment.", segment.line)
        self._read_to = (chunk, start) if start or segment.tag != "ISA" or not self._open else self._read_to
        match segment.tag:
            case "ISA":
                self._unwind(0, segment)
                self._open_interchange(segment)
            case "GS":
                self._unwind(1, segment)
                self._open_group(segment)
            case "ST":
                self._unwind(2, segment)
                self._open_set(segment, chunk, start, end)
                if self._cutter:
                    self._cutter.add("header", chunk, start, end)
                return segment.tag
            case _:
                self._close(("IEA", "GE", "SE").index(segment.tag), segment, chunk, start)
        if after < end:
            self._stray("header", chunk, after, end)
        return segment.tag

    def _stray(self, level: Level, chunk: Chunk, start: int, end: int) -> None:
        """Open a set for segments that are outside any, so that their claims are counted and rejected."""
        while len(self._open) == 1 and start < end and chunk.segment(start).tag == "TA1":
            start = _after(chunk, start)
        if len(self._open) < 3 and start < end:
            self._open_set(chunk.segment(start), chunk, start, end)
            if self._cutter:
                self._cutter.add(level, chunk, start, end)

    def _open_interchange(self, segment: Segment) -> None:
        self._count("interchanges", segment)
        header = ["" if number in _SECRETS else shown(segment, number) for number in range(16)]
        header[11] = segment.delimiters.repetition or header[11]
        faults = envelopes.own_faults(segment)
        envelope = InterchangeEnvelope(
            header=[*header, segment.delimiters.component],
            delimiters=list(segment.delimiters),
            digest="",
            faults=faults,
        )
        self.interchanges.append(Interchange(envelope, []))
        self._open.append(_Open(segment, faults))
        self._digest = hashlib.sha256(header[15].encode())

    def _open_group(self, segment: Segment) -> None:
        self._count("groups", segment)
        opened = self._push(segment, "GS", 6)
        header = [shown(opened.header, number) for number in range(9)]
        envelope = GroupEnvelope(header=header, stated_sets="", faults=opened.faults)
        self.interchanges[-1].groups.append(Group(envelope, []))

    def _open_set(self, segment: Segment, chunk: Chunk, start: int, end: int) -> None:
        if len(self._open) == 1:
            self._open_group(segment)
        self._count("sets", segment)
        around, group = self._open[1], self.interchanges[-1].groups[-1]
        opened = self._push(segment, "ST", 2)
        lines = chunk.text[start:end].split("\n", 20)[1:20]
        values = (line.split(chunk.delimiters.element) for line in lines)
        following = [segment._replace(tag=each[0], elements=each) for each in values]
        envelope = envelopes.set_envelope(opened.header, around.header, following)
        opened.faults = envelope["faults"] = envelope["faults"] + opened.faults
        if claim_type := envelope["claim_type"]:
            self._cutter = RangeCutter(claim_type, self._size, chunk, start)
            if not (around.implied or any(each.envelope["claim_type"] for each in reversed(group.sets))):
                around.faults += envelopes.group_faults(around.header)
        group.sets.append(TransactionSet(envelope, []))

    def _push(self, segment: Segment, tag: str, control: int) -> _Open:
        around = self._open[-1]
        if segment.tag == tag:
            opened = _Open(segment, envelopes.own_faults(segment))
            if shown(segment, control) in around.controls:
                opened.faults.append(envelopes.repeated(segment))
            around.controls.add(shown(segment, control))
            around.inner += 1
        else:
            header = segment._replace(tag=tag, elements=[tag, "837"] if tag == "ST" else [tag])
            opened = _Open(header, [], implied=True)
            faults = opened.faults if tag == "ST" else around.faults
            if not any(fault["tag"] == tag for fault in faults):
                faults.append(envelopes.missing(tag, segment))
        self._open.append(opened)
        return opened

    def _close(self, depth: int, trailer: Segment, chunk: Chunk, start: int) -> None:
        self._unwind(depth + 1, trailer)
        if len(self._open) <= depth and trailer.tag == "SE":
            self._open_set(trailer, chunk, start, start)
        elif len(self._open) <= depth:
            self._open_group(trailer)
        opened = self._pop()
        if trailer.tag == "GE":
            self.interchanges[-1].groups[-1].envelope["stated_sets"] = shown(trailer, 1)
        if not opened.implied:
            opened.faults += envelopes.trailer_faults(opened.header, trailer, opened.inner)
        elif opened.header.position < trailer.position:  # The sender counted it, as it has a trailer and content.
            self._open[-1].inner += 1

    def _unwind(self, depth: int, noticed: Segment) -> None:
        while len(self._open) > depth:
            trailer = ("IEA", "GE", "SE")[len(self._open) - 1]
            if not (opened := self._pop()).implied:
                opened.faults.append(envelopes.missing(trailer, noticed))

    def _pop(self) -> _Open:
        if self._cutter:
            self.interchanges[-1].groups[-1].sets[-1].claim_ranges.extend(self._cutter.finish(*self._read_to))
            self._cutter = None
        return self._open.pop()

    def _count(self, kind: str, segment: Segment) -> None:
        self._counts[kind] += 1
        if self._counts[kind] > MAX_ENVELOPES:
            message = f"The file has more than the limit of {MAX_ENVELOPES:,} {kind}. Send it as several files."
            raise FormatError(message, segment.line)


def _after(chunk: Chunk, start: int) -> int:
    """Where the next segment starts."""
    end = chunk.text.find("\n", start + 1)
    return end if end > 0 else len(chunk.text)
