"""The stages whose batches parse a file's staged rows, and store its service points, readings or events."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from django.conf import settings
from django.db import connection
from django.db.models import Model

from engine import bulk
from engine.models import Batch, Run
from engine.runs.kinds import Counts, Done, Stage, Work
from engine.runs.leases import Lease, Stale
from revenue.models import (
    DailyReadingSummary,
    ImportFile,
    MeterEvent,
    Reading,
    ReceivedRead,
    ReceivedReading,
    RegisterRead,
)
from revenue.rules.vocabulary import WHOLE_DAY
from revenue.services import multipliers, points
from revenue.services.importing import registers, staging
from revenue.services.importing.registers import Columns

if TYPE_CHECKING:
    from revenue.rules.importing.raw import DetectedFormat
    from revenue.rules.importing.rows import Fault
    from revenue.rules.importing.times import Calendar

READINGS = ImportFile.Contents.READINGS
ROWS_PER_STATEMENT = 100  # On SQLite, starting a statement costs about as much as its row.
TEXTS = ("type", "meter")  # The stored columns that are not numbers.
FOR_REMOVED_DAYS = (
    "Some of its readings are for days whose readings retention has removed. Such a day keeps its summary until all of "
    "its intervals, or its whole use, have been imported again."
)
Listed = tuple[list[tuple[str, dict[str, Any]]], list["Fault"]]


class Target(NamedTuple):
    model: type[Model]
    key: Sequence[str]
    values: Sequence[str]
    rank: Sequence[str]  # Of two rows with one key, the higher stands, whichever is written first.


READING_ROWS = Target(
    Reading,
    ["point_id", "day", "at"],
    ["energy", "quality", "line", "multiplier", "file_id"],
    ["{0}.energy IS NOT NULL", "{0}.file_id", "{0}.line"],
)
REGISTER_ROWS = Target(
    RegisterRead,
    ["point_id", "day", "at", "meter"],
    ["total", "quality", "line", "multiplier", "file_id"],
    ["{0}.file_id", "{0}.line"],
)
RECEIVED_ROWS: dict[type[Model], Target] = {
    Reading: READING_ROWS._replace(model=ReceivedReading),
    RegisterRead: REGISTER_ROWS._replace(model=ReceivedRead),
}
EVENT_ROWS = Target(MeterEvent, ["point_id", "day", "at", "type"], ["line", "file_id"], ["{0}.file_id", "{0}.line"])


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
        if file.contents == READINGS:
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
            _upsert(target, [point_ids, *others, [file.pk] * len(numbers)], spans)
            points.mark(spans)
            if target in (READING_ROWS, REGISTER_ROWS):
                _note_removed_days(file, spans)

    def discard(self, batch: Batch) -> Counts:
        lines = staging.load(batch).lines[batch.part]
        message = "Storing this row kept failing, and it was discarded. Import it again."
        staging.finish(batch, len(lines), [(line, "", message) for line in lines])
        return {staging.PENDING: -len(lines), staging.REJECTED: len(lines)}


def _target(file: ImportFile) -> Target:
    return REGISTER_ROWS if registers.has_totals(file) else READING_ROWS if file.contents == READINGS else EVENT_ROWS


def _by_target(file: ImportFile, columns: Columns, received: Columns) -> Iterator[tuple[Target, Columns]]:
    if columns[0]:
        yield _target(file), columns
    if received[0]:
        yield RECEIVED_ROWS[_target(file).model], received


def _note_removed_days(file: ImportFile, spans: list[list[int]]) -> None:
    if _in_spans(spans, DailyReadingSummary, "1", "readings_removed LIMIT 1"):
        notices = [*(each for each in file.notices if each != FOR_REMOVED_DAYS), FOR_REMOVED_DAYS]
        ImportFile.objects.filter(pk=file.pk).update(notices=notices)


def with_readings(file: ImportFile, numbers: Collection[str], *, by_interval: bool) -> set[str]:
    """The points among `numbers` that have stored readings: of intervals if `by_interval`, or else of any kind."""
    kind = f"AND at <> {WHOLE_DAY}" if by_interval else ""
    readings = f"SELECT 1 FROM {_target(file).model._meta.db_table} WHERE point_id = p.id {kind}"
    return set(points.by_number(file.company_id, numbers, "id", f"AND EXISTS ({readings})"))


def _in_spans(spans: list[list[int]], model: type[Model], columns: str, condition: str, *parameters: Any) -> list[Any]:
    """A model's rows on the days of `spans`, each of which is a point, a first day and a last."""
    point, first, last = (f"CAST(span.value ->> {place} AS bigint)" for place in range(3))
    rows = f'"{model._meta.db_table}" WHERE point_id = {point} AND "day" BETWEEN {first} AND {last} AND {condition}'
    source = f"json_each(%s) span CROSS JOIN {rows}"
    if connection.vendor == "postgresql":  # Each form makes its database seek every span, whatever its statistics say.
        source = f"jsonb_array_elements(%s::jsonb) span, LATERAL (SELECT * FROM {rows} OFFSET 0) found"
    return bulk.select(f"SELECT {columns} FROM {source}", bulk.as_json(spans), *parameters)


def _corrections(file: ImportFile, target: Target, columns: Columns) -> int:
    """How many of these readings replace an earlier file's value with another."""
    if not (ids := points.by_number(file.company_id, set(columns[0]), "id")):
        return 0
    model, key, (value, *_), _ = target
    names, size = ", ".join(f'"{name}"' for name in (*key, value)), len(key)
    spans = points.day_spans((ids[number], day) for number, day in zip(*columns[:2], strict=True) if number in ids)
    stored = _in_spans(spans, model, names, f"file_id < %s AND {value} IS NOT NULL", file.pk)
    rows = zip(map(ids.get, columns[0]), *columns[1 : size + 1], strict=True) if stored else ()
    given = {row[:size]: row[size] for row in rows if row[size] is not None}
    return sum(given.get(row[:size]) not in (None, row[size]) for row in stored)


def calendars_of(file: ImportFile, detected: "DetectedFormat", numbers: Collection[str]) -> dict[str, "Calendar"]:
    stated = file.options.get("timezone", "")
    zones = dict.fromkeys(numbers, stated or settings.TIME_ZONE) | points.by_number(
        file.company_id, numbers, "timezone"
    )
    in_doubt = detected.all_midnight and file.contents == READINGS
    by_interval = with_readings(file, numbers, by_interval=True) if in_doubt else set()
    calendar = cache(lambda zone, daily: detected.calendar(stated or zone, zone, daily))
    return {
        number: calendar(zone, detected.all_midnight and number not in by_interval) for number, zone in zones.items()
    }


def _locked_points(file: ImportFile, zones: dict[str, str], actor: str) -> dict[str, int]:
    ids = points.by_number(file.company_id, zones, "id")
    if new := sorted(zones.keys() - ids.keys()):
        points.ensure(file.company_id, new, zones[new[0]], actor)
        ids |= points.by_number(file.company_id, new, "id")
    locked = points.lock(list(ids.values()))
    if any(locked[ids[number]] != zone for number, zone in zones.items()):
        raise Stale
    return ids


def _upsert(target: Target, by_column: Columns, spans: list[list[int]]) -> None:
    """Write rows whose points are locked. `spans` are their days."""
    table, columns, key = target.model._meta.db_table, [*target.key, *target.values], ", ".join(target.key)
    rank = ", ".join(target.rank)
    insert = f"INSERT INTO {table} ({', '.join(columns)})"
    conflict = (
        f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in target.values)}"
        f" WHERE ({rank.format('excluded')}) > ({rank.format(table)})"
    )
    if connection.vendor != "postgresql":
        rows, one = zip(*by_column, strict=True), f"({', '.join(['%s'] * len(columns))})"
        groups = (islice(rows, ROWS_PER_STATEMENT) for _ in range(len(by_column[0]) // ROWS_PER_STATEMENT))
        many = f"{insert} VALUES {', '.join([one] * ROWS_PER_STATEMENT)} {conflict}"
        bulk.execute_many(many, (list(chain.from_iterable(group)) for group in groups))
        bulk.execute_many(f"{insert} VALUES {one} {conflict}", rows)
        return
    if not _in_spans(spans, target.model, "1", "TRUE LIMIT 1"):
        conflict = ""  # Watching for a conflict doubles the cost of a row.
    # PostgreSQL refuses a statement that writes a row twice, so DISTINCT ON picks the row that stands.
    unnested = (f"unnest(%s::{'text' if name in TEXTS else 'bigint'}[]) AS {name}" for name in columns)
    best_first = ", ".join(f"{each} DESC" for each in target.rank).format("given")
    bulk.execute(
        f"{insert} SELECT DISTINCT ON ({key}) * FROM (SELECT {', '.join(unnested)}) given"
        f" ORDER BY {key}, {best_first} {conflict}",
        *(list(values) if name in TEXTS else _array(values) for name, values in zip(columns, by_column, strict=True)),
    )


def _array(numbers: Sequence[int | None]) -> str:
    """Numbers as a PostgreSQL array, which is their JSON in braces. psycopg takes far longer to write a list."""
    return f"{{{bulk.as_json(numbers)[1:-1]}}}"


class StorePoints(Stage[Listed]):
    """Stores a file of service points. One batch follows another, so that a later line wins."""

    name, label = "points", "Store service points"

    def batches(self, run: Run) -> Iterable[Work]:
        file = run.import_file
        if file.contents != file.Contents.POINTS:
            return []
        first = file.staged.order_by("pk").values_list("pk", flat=True)[:1]
        return [Work(payload={"piece": pk}) for pk in first]

    def compute(self, lease: Lease) -> Listed:
        rows = staging.parser_of(lease.run.import_file, staging.load(lease.batch))
        return rows.points(), list(rows.faults.values())

    def store(self, lease: Lease, result: Listed) -> Done:
        (listed, faults), file = result, lease.run.import_file
        zone, actor = file.options.get("timezone") or settings.TIME_ZONE, lease.run.started_by
        points.add_columns(file.company_id, file.detected_format["headings"])
        counts = Counter(_change_point(file.company_id, *point, actor, zone) for point in listed)
        rows = len(listed) + len(faults)
        staging.finish(lease.batch, rows, faults)
        return Done({**counts, staging.REJECTED: len(faults), staging.PENDING: -rows}, back_to=self.name)


def _change_point(company_id: int, number: str, values: dict[str, Any], actor: str, zone: str) -> str:
    point, outcome = points.change(company_id, number, values, actor, zone=zone)
    if "multiplier" in values and multipliers.change(
        point, values.get("multiplier_since"), values["multiplier"], actor
    ):
        return "changed" if outcome == "unchanged" else outcome
    return outcome
