"""Enrollment files in X12 834: their envelopes, and where the INS loops are."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from formats.blocks import Tick, no_tick
from formats.x12 import reader as x12
from formats.x12.envelopes import checked, fault
from formats.x12.reader import Segment
from intake.rules.readers.records import MAX_RANGE_BYTES, Header, Record, RecordRange
from intake.rules.readers.x12.header import HeaderReader
from intake.rules.readers.x12.records import read_loop
from intake.rules.schema import Schema

MAX_RECORD = 1 << 20


def read_header(stream: BinaryIO) -> Header:
    header = Header()
    next(_loops(stream, header, no_tick), None)
    return header


def check(stream: BinaryIO, tick: Tick) -> None:
    """Do nothing, since `split` checks the whole file."""


def split(stream: BinaryIO, size: int, tick: Tick) -> tuple[Header, list[RecordRange]]:
    header = Header()
    ranges: list[RecordRange] = []
    first, count, end = None, 0, 0
    for ins, loop_end in _loops(stream, header, tick):
        if first and (count == size or loop_end - first.offset > MAX_RANGE_BYTES):
            ranges.append(_record_range(first, count, end))
            first, count = None, 0
        first, count, end = first or ins, count + 1, loop_end
    if first:
        ranges.append(_record_range(first, count, end))
    return header, ranges


def read(stream: BinaryIO, place: dict[str, Any], schema: Schema) -> list[Record]:
    delimiters = x12.Delimiters(*place["delimiters"])
    records = []
    loop: list[Segment] = []
    for segment in x12.segments_at(stream, place["offset"], place["length"], place["line"], delimiters):
        if loop and segment.tag in ("INS", "SE"):
            records.append(read_loop(loop, schema))
            loop = []
        if loop or segment.tag == "INS":
            loop.append(segment)
    return [*records, read_loop(loop, schema)]


def _record_range(first: Segment, count: int, end: int) -> RecordRange:
    place = {"offset": first.offset, "length": end - first.offset, "line": first.line}
    return RecordRange(count, {**place, "delimiters": list(first.delimiters)})


def _loops(stream: BinaryIO, header: Header, tick: Tick) -> Iterator[tuple[Segment, int]]:
    """Each INS with the offset at which its loop ends. The header is filled in on the way."""
    ins, members, reader = None, 0, HeaderReader(header)
    for segment in checked(x12.segments(stream, tick, skim="INS")):
        if ins and segment.offset - ins.offset > MAX_RECORD:
            raise fault(ins, "This member's loop is longer than the limit of 1 MiB.")
        if segment.tag not in ("INS", "SE"):
            if ins is None:
                reader.take(segment)
            continue
        if ins:
            yield ins, segment.offset
        else:
            reader.end_header()
        if segment.tag == "INS":
            ins, members = segment, members + 1
        else:
            reader.end_set(members)
            ins, members = None, 0
