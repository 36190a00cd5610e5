"""Reviewing all of a file's readings together, before any is stored."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from engine.runs.leases import Lease
from formats.errors import FormatError
from revenue.models import ImportFile, Reading
from revenue.rules.importing import channels, headings, sizes
from revenue.rules.importing.detection import Detector
from revenue.rules.importing.raw import DetectedFormat, RawRows
from revenue.rules.importing.registers import RegisterReview
from revenue.rules.importing.sequences import SPARSE, Review, sizes_like
from revenue.services.channels import DELIVERED, RECEIVED
from revenue.services.importing import registers, staging
from revenue.services.importing.calendars import calendars_of, with_readings
from revenue.services.importing.registers import Columns

DAYS_COMPARED = 60  # Before a value that looks like an error code, in which stored readings can show it to be true.


def review(file: ImportFile, detector: Detector, lease: Lease) -> None:
    """Refuse a file that would be misread, or mark its staged rows that are replaced, impossible or error codes."""
    spans: dict[int, tuple[int, int]] = {}  # The first and last line of each StagedRows.

    def readings() -> Iterator[Columns]:
        for pk, raw in staging.each(file, lease):
            spans[pk] = raw.lines[0], raw.lines[-1]
            yield [*readings_of(file, raw), sorted(channels.received_lines(raw))]

    row_of = DetectedFormat(**file.detected_format).row_of
    found = _review_totals(file, readings()) if detector.options.register else Review(map(_as_series, readings()))
    if cause := found.refusal(row_of) or _scattered(file, found.scattered, row_of, lease):
        raise FormatError(cause)
    if not found.has_close_readings:
        headings.check_not_totals(detector.headings(), detector.source.table.titles)
    if spans and not detector.options.register:
        _check_sizes(file, staging.by_id(min(spans)), detector.shaper.unit.is_given, found.has_close_readings)
    for pk, span in spans.items():
        if any((marks := found.marks(*span)).values()):
            raw = staging.by_id(pk)
            codes = _unlike_stored(file, raw, set(marks["error_codes"]))
            marked = raw._replace(replaced=marks["replaced"], impossible=marks["impossible"], error_codes=codes)
            staging.rewrite(pk, marked, lease)


def _as_series(batch: Columns) -> Columns:
    """Make a point's energy received a series of its own. After its columns, the batch has those rows' lines."""
    numbers, *others, lines, received = batch
    if own := set(received):
        numbers = [(number, "received") if line in own else number for number, line in zip(numbers, lines, strict=True)]
    return [numbers, *others, lines]


def _review_totals(file: ImportFile, batches: Iterator[Columns]) -> Review:
    detected = DetectedFormat(**file.detected_format)
    checked = registers.with_midnights(batches, partial(calendars_of, file, detected))
    return RegisterReview(map(_as_series, checked), has_meters="meter" in detected.headings)


def readings_of(file: ImportFile, raw: RawRows) -> list[list[Any]]:
    rows = staging.parser_of(file, raw)
    return rows.readings(calendars_of(file, rows.detected, rows.named_points()))


def _check_sizes(file: ImportFile, first: RawRows, unit_is_given: bool, has_close_readings: bool) -> None:
    """Refuse Wh that pass for kWh, and months that pass for days, by a sample of the file's first readings."""
    sample = sizes.sample(readings_of(file, first.part(slice(sizes.ROWS_SAMPLED))))
    since = sample.first_day - DAYS_COMPARED
    recent = Reading.objects.filter(point__company=file.company_id, day__gte=since, energy__gt=0)
    stored = recent.filter(point__number__in=list(sample.by_point)).values_list("point__number", "at", "energy")
    if sizes.is_large(sample):
        sizes.check(sample, stored.iterator(), unit_is_given=unit_is_given, is_one_day=not has_close_readings)


def _unlike_stored(file: ImportFile, raw: RawRows, lines: set[int]) -> list[int]:
    """Of the `lines` that look like error codes, those whose point has no stored reading of about that size."""
    rows = [row for row in zip(*readings_of(file, raw), strict=True) if row[-1] in lines] if lines else []
    since = min((day for _, (day, _), *_ in rows), default=0) - DAYS_COMPARED

    @cache
    def is_usual(number: str, energy: int, is_received: bool) -> bool:
        tables = RECEIVED if is_received else DELIVERED
        model, value = (tables.reads, "total") if registers.has_totals(file) else (tables.readings, "energy")
        recent = model.objects.filter(point__company=file.company_id, point__number=number, day__gte=since)
        return recent.filter(**{f"{value}__range": sizes_like(energy)}).exclude(**{value: energy}).exists()

    received = channels.received_lines(raw)
    return [line for number, _, energy, _, line in rows if not is_usual(number, energy, line in received)]


def _scattered(
    file: ImportFile, lines_by_cause: dict[str, set[int]], row_of: Callable[[int], int], lease: Lease
) -> str:
    """Why scattered readings refuse the file, or "" if their points all have stored readings for them to correct."""
    for _, raw in staging.each(file, lease) if any(lines_by_cause.values()) else ():
        numbers = dict(zip(raw.lines, staging.parser_of(file, raw).numbers, strict=True))
        for cause, lines in lines_by_cause.items():
            scattered = {numbers[line]: line for line in lines & numbers.keys()}
            if new := scattered.keys() - with_readings(file, scattered, by_interval=cause == SPARSE):
                return cause.format(line=row_of(min(scattered[number] for number in new)))
    return ""
