"""The stage whose batches parse a file's staged rows, and store its readings or events."""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from engine.models import Batch, Run
from engine.runs.kinds import Counts, Done, Stage, Work
from engine.runs.leases import Lease, Stale
from revenue.models import DailyReadingSummary, ImportFile
from revenue.services import points
from revenue.services.importing import registers, staging
from revenue.services.importing.calendars import calendars_of
from revenue.services.importing.registers import Columns
from revenue.services.importing.targets import (
    READING_ROWS,
    RECEIVED_ROWS,
    REGISTER_ROWS,
    Target,
    in_spans,
    target_of,
    upsert,
)

if TYPE_CHECKING:
    from revenue.rules.importing.rows import Fault

FOR_REMOVED_DAYS = (
    "Some of its readings are for days whose readings retention has removed. Such a day keeps its summary until all of "
    "its intervals, or its whole use, have been imported again."
)


class Parsed(NamedTuple):
    zones: dict[str, str]  # By the number of each point that has a good row.
    columns: Sequence[Sequence[Any]]  # The Target's columns, but with points' numbers in place of ids, and no file.
    received: Sequence[Sequence[Any]]  # The same, of energy received.
    faults: list["Fault"]
    missing: int
    replaced: int


class StoreRows(Stage[Parsed]):
    name, label = "rows", "Store readings or events"

    def batches(self, run: Run) -> Iterable[Work]:
        waiting = run.import_file.staged.order_by("pk").values_list("pk", "left")
        return [Work(rows, {"piece": pk}) for pk, rows in waiting]

    def compute(self, lease: Lease) -> Parsed:
        from revenue.rules.importing.channels import received_lines

        file = lease.run.import_file
        rows = staging.parser_of(file, staging.load(lease.batch).part(lease.batch.part))
        calendars = calendars_of(file, rows.detected, rows.named_points())
        columns: Sequence[Sequence[Any]]
        if file.contents == ImportFile.Contents.READINGS:
            numbers, moments, energies, *others = rows.readings(calendars)
            days, instants = (list(map(itemgetter(place), moments)) for place in (0, 1))
            columns, missing = [numbers, days, instants, energies, *others], energies.count(None)
            columns = (registers.as_reads if registers.has_totals(file) else registers.as_readings)(rows, columns)
            columns, received = registers.by_channel(columns, received_lines(rows.raw))
            replaced = len(set(rows.raw.replaced) - rows.faults.keys())
            replaced += sum(_corrections(file, *each) for each in _by_target(file, columns, received))
        else:
            columns, missing, replaced = list(zip(*rows.events(calendars), strict=True)) or [(), ()], 0, 0
            received = [()]
        zones = {number: calendars[number].point_zone for number in {*columns[0], *received[0]}}
        return Parsed(zones, columns, received, list(rows.faults.values()), missing, replaced)

    def store(self, lease: Lease, result: Parsed) -> Done:
        file, size = lease.run.import_file, lease.batch.size
        if result.zones:
            self.write(file, result, lease.run.started_by)
        staging.finish(lease.batch, size, result.faults)
        counts = {
            staging.REJECTED: len(result.faults),
            staging.MISSING: result.missing,
            staging.REPLACED: result.replaced,
        }
        return Done({**counts, staging.IMPORTED: size - sum(counts.values()), staging.PENDING: -size})

    def write(self, file: ImportFile, result: Parsed, actor: str) -> None:
        ids = _locked_points(file, result.zones, actor)
        for target, (numbers, *others) in _by_target(file, result.columns, result.received):
            point_ids = list(map(ids.__getitem__, numbers))
            spans = points.day_spans(zip(point_ids, others[0], strict=True))
            upsert(target, [point_ids, *others, [file.pk] * len(numbers)], spans)
            points.mark(spans)
            if target in (READING_ROWS, REGISTER_ROWS):
                _note_removed_days(file, spans)

    def discard(self, batch: Batch) -> Counts:
        lines = staging.load(batch).lines[batch.part]
        message = "Storing this row kept failing, and it was discarded. Import it again."
        staging.finish(batch, len(lines), [(line, "", message) for line in lines])
        return {staging.PENDING: -len(lines), staging.REJECTED: len(lines)}


def _by_target(file: ImportFile, columns: Columns, received: Columns) -> Iterator[tuple[Target, Columns]]:
    if columns[0]:
        yield target_of(file), columns
    if received[0]:
        yield RECEIVED_ROWS[target_of(file).model], received


def _note_removed_days(file: ImportFile, spans: list[list[int]]) -> None:
    if in_spans(spans, DailyReadingSummary, "1", "readings_removed LIMIT 1"):
        notices = [*(each for each in file.notices if each != FOR_REMOVED_DAYS), FOR_REMOVED_DAYS]
        ImportFile.objects.filter(pk=file.pk).update(notices=notices)


def _corrections(file: ImportFile, target: Target, columns: Columns) -> int:
    """How many of these readings replace an earlier file's value with another."""
    if not (ids := points.by_number(file.company_id, set(columns[0]), "id")):
        return 0
    model, key, (value, *_), _ = target
    names, size = ", ".join(f'"{name}"' for name in (*key, value)), len(key)
    spans = points.day_spans((ids[number], day) for number, day in zip(*columns[:2], strict=True) if number in ids)
    stored = in_spans(spans, model, names, f"file_id < %s AND {value} IS NOT NULL", file.pk)
    rows = zip(map(ids.get, columns[0]), *columns[1 : size + 1], strict=True) if stored else ()
    given = {row[:size]: row[size] for row in rows if row[size] is not None}
    return sum(given.get(row[:size]) not in (None, row[size]) for row in stored)


def _locked_points(file: ImportFile, zones: dict[str, str], actor: str) -> dict[str, int]:
    ids = points.by_number(file.company_id, zones, "id")
    if new := sorted(zones.keys() - ids.keys()):
        points.ensure(file.company_id, new, zones[new[0]], actor)
        ids |= points.by_number(file.company_id, new, "id")
    locked = points.lock(list(ids.values()))
    if any(locked[ids[number]] != zone for number, zone in zones.items()):
        raise Stale
    return ids
