"""Turning a file's staged rows into one row for each point, channel and interval, once its dates can be read."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from engine.runs.leases import Lease
from formats.errors import FormatError
from formats.quoting import quoted
from revenue.models import ImportFile, Reading
from revenue.rules.importing import channels, interval_lengths, times, wide
from revenue.rules.importing.detection import Detector
from revenue.rules.importing.raw import DetectedFormat
from revenue.rules.importing.sequences import FEWEST
from revenue.rules.vocabulary import WHOLE_DAY
from revenue.services.importing import staging
from revenue.services.importing.calendars import calendars_of
from revenue.services.importing.reviewing import readings_of

READINGS_COMPARED = 200  # A point's latest stored readings, whose spacing stands in for that of a few corrections.


def reshape(file: ImportFile, detector: Detector, lease: Lease) -> None:
    """Rewrite the staged rows of any form but the plain one."""
    detected = DetectedFormat(**file.detected_format)
    if detector.source.intervals:
        _unroll(file, detector.source.intervals, lease)
    elif detected.interval_headings:
        _split_channels(file, lease)
    if detected.stamps == times.ENDS:
        _add_steps(file, lease)


def _unroll(file: ImportFile, intervals: wide.Intervals, lease: Lease) -> None:
    for pk, raw in staging.each(file, lease):
        rows = staging.parser_of(file, raw)
        known = calendars_of(file, rows.detected, rows.named_points())
        calendars = [
            None if line in rows.faults else known[number] for line, number in zip(raw.lines, rows.numbers, strict=True)
        ]
        staging.rewrite(pk, wide.unrolled(raw, rows.detected, intervals, calendars), lease)


def _split_channels(file: ImportFile, lease: Lease) -> None:
    for pk, raw in staging.each(file, lease):
        without_values = raw._replace(cells=raw.cells | {"kwh": [""] * len(raw.lines)})
        *_, readable = readings_of(file, without_values)
        staging.rewrite(pk, channels.in_rows(raw, set(raw.lines).difference(readable)), lease)


def _add_steps(file: ImportFile, lease: Lease) -> None:
    """Give each row the length of its point's intervals, by which its end is moved back to its start."""

    def ends() -> Iterator[list[list[Any]]]:
        for _, raw in staging.each(file, lease):
            numbers, moments, _, qualities, lines = readings_of(file, raw)
            yield [numbers, moments, [0] * len(lines), qualities, lines]  # A missing value shows the spacing too.

    spacings = dict(interval_lengths.spacings(ends()))

    @cache
    def step_of(number: str) -> str:
        if hash(number) not in spacings:  # It has only whole days.
            return "0"
        step, seen = spacings[hash(number)]
        if not (step := step if seen >= FEWEST else _stored_step(file, number) or step):
            raise FormatError(
                f"Its times end their intervals, but the service point {quoted(number)} has no two readings within an "
                "hour to show how long those are. Export whole days of intervals of at most an hour."
            )
        return str(step)

    for pk, raw in staging.each(file, lease) if spacings else ():
        raw.cells["step"] = list(map(step_of, staging.parser_of(file, raw).numbers))
        staging.rewrite(pk, raw, lease)


def _stored_step(file: ImportFile, number: str) -> int:
    timed = Reading.objects.filter(point__company=file.company_id, point__number=number).exclude(at=WHOLE_DAY)
    return interval_lengths.spacing(sorted(timed.order_by("-day").values_list("at", flat=True)[:READINGS_COMPARED]))[0]
