"""Split and parse: check the whole file, cut it into ranges of records, and store a row for each record."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from engine import bulk
from engine.errors import refusal
from engine.models import Batch, Run
from engine.runs.kinds import Counts, Done, Stage, Work, recounted
from engine.runs.leases import Lease
from formats.errors import FormatError
from intake.models import IntakeFile, IntakeRecord, Reply
from intake.rules.loading import envelopes
from intake.rules.loading.entries import identity
from intake.rules.loading.holds import UNREAD_HEADER, UNTAKEN
from intake.rules.readers import headers
from intake.rules.readers.records import Envelope, Header, Problem, Record, RecordRange
from intake.rules.readers.registry import TABLE
from intake.services.definitions import ignoring
from intake.services.loading import acknowledging
from intake.services.loading.context import BATCH_SIZE, PENDING, SET_ASIDE, Load

if TYPE_CHECKING:  # Imported only when a spreadsheet is loaded, to spare other commands the time.
    from intake.services.loading.tables import SplitTable, UnknownDateOrder

MOST_UNTAKEN = 100  # That a file's notice lists.
COLUMNS = [
    "file_id",
    "number",
    "line",
    "member_number",
    "family_number",
    "says_self",
    "family_group",
    "incoming",
    "read_problems",
    "outcome",
]


class Outline(NamedTuple):
    ranges: list[RecordRange]
    values: dict[str, str]
    notices: list[str]
    unread: dict[str, list[str]]  # By kind of hold.
    table: "SplitTable | UnknownDateOrder | None" = None
    envelope: Envelope | None = None
    replies: Sequence[Reply] = ()


class Split(Stage[Outline | None]):
    name, label = "split", "Checking the file"

    def batches(self, run: Run) -> list[Work]:
        if IntakeFile.objects.filter(run=run, format=TABLE).exists():
            return [Work(1, {"job": "table"})]
        return [Work(1, {"job": "check"}), Work(1, {"job": "split"})]

    def compute(self, lease: Lease) -> Outline | None:
        load = Load.of(lease.run)
        try:
            if lease.batch.payload["job"] == "table":
                return self._table(load, lease)
            if lease.batch.payload["job"] == "split":
                return self._acknowledged_outline(load, lease)
            load.reader.check(load.open(), lease.renew)
        except FormatError as error:
            raise refusal(load.file.name, error) from None
        return None

    def _table(self, load: Load, lease: Lease) -> Outline:
        from intake.services.loading import tables

        values, notices = headers.header_values(Header(), load.file_fields)
        table = tables.split(load, lease)
        return Outline(table.ranges, values, notices + table.notices, table.unread, table)

    def _acknowledged_outline(self, load: Load, lease: Lease) -> Outline:
        try:
            outline = self._outline(load, lease)
        except FormatError as error:  # A refused batch stores nothing, so its replies are kept here.
            acknowledging.keep(load, acknowledging.write(load, lease.renew, error))
            raise
        return outline._replace(replies=acknowledging.write(load, lease.renew))

    def _outline(self, load: Load, lease: Lease) -> Outline:
        try:
            header, ranges = load.reader.split(load.open(), BATCH_SIZE.get(), lease.renew)
            headers.check_paths(header, load.schema)
            headers.check_count(header, sum(record_range.records for record_range in ranges))
            unread = {UNREAD_HEADER: headers.unread_parts(header, load.file_fields)}
            return Outline(ranges, *headers.header_values(header, load.file_fields), unread, envelope=header.envelope)
        except FormatError:
            load.reader.check(load.open(), lease.renew)  # If the file is malformed, that is the cause to name.
            raise

    def store(self, lease: Lease, result: Outline | None) -> Done:
        if result is None:
            return Done()
        load = Load.of(lease.run)
        file = load.locked_file()
        acknowledging.keep(load, result.replies)
        file.changes.all().delete()  # A released file is read afresh.
        file.records.all().delete()
        file.values, file.notices = result.values | file.values, result.notices
        file.envelope = result.envelope
        file.dry_run |= file.is_test
        if file.dry_run and (cause := envelopes.why_dry_run(file.envelope, file.profile.verify_replaces)):
            file.notices = [cause, *file.notices]
        file.unread = ignoring.unanswered(file.profile_id, result.unread)
        file.save(update_fields=["values", "notices", "unread", "envelope", "dry_run"])
        if result.table and (stop := result.table.store(load, self.name)):
            return replace(stop, counts=recounted(lease.run, {}))
        work, records = [], 0
        for record_range in result.ranges:
            work.append(Work(record_range.records, {"first": records + 1, "place": record_range.place}))
            records += record_range.records
        return Done(recounted(lease.run, {PENDING: records}), next_batches=work)


class Parsed(NamedTuple):
    rows: list[bulk.Row]
    untaken: set[str]  # The parts that no field takes, and that the file did not list yet.


class Parse(Stage[Parsed]):
    name, label = "parse", "Reading records"
    handed_over = True

    def compute(self, lease: Lease) -> Parsed:
        load = Load.of(lease.run)
        try:
            records = self._records(load, lease.batch)
        except FormatError as error:
            raise refusal(load.file.name, error) from None
        if len(records) != lease.batch.size:
            raise AssertionError("The range has other records than the split counted.")
        untaken = {name for record in records for name in record.untaken}
        return Parsed(_rows(load, lease.batch, records), untaken.difference(load.file.unread.get(UNTAKEN, ())))

    def _records(self, load: Load, batch: Batch) -> list[Record]:
        if load.file.format != TABLE:
            return load.reader.read(load.open(), batch.payload["place"], load.schema)[batch.part]
        from intake.services.loading import tables

        return tables.read(load, batch)

    def store(self, lease: Lease, result: Parsed) -> Done:
        bulk.insert(IntakeRecord, COLUMNS, result.rows)
        if result.untaken:
            file = Load.of(lease.run).locked_file()
            file.unread[UNTAKEN] = sorted(result.untaken.union(file.unread.get(UNTAKEN, ())))[:MOST_UNTAKEN]
            file.save(update_fields=["unread"])
        return Done()

    def discard(self, batch: Batch) -> Counts:
        line = batch.payload["place"].get("line", 0)
        problem = Problem(line, "", f"The record, at or after this line, was never read. {SET_ASIDE}")
        bulk.insert(IntakeRecord, COLUMNS, _rows(Load.of(batch.run), batch, [Record(line, {"values": {}}, [problem])]))
        return {}


def _rows(load: Load, batch: Batch, records: list[Record]) -> list[bulk.Row]:
    schema, file_id = load.schema, load.file.pk
    rows: list[bulk.Row] = []
    for number, record in enumerate(records, batch.payload["first"] + batch.skip):
        member, family, says_self = identity(schema, record)
        family_group = family or member or f"record {number}"
        problems = bulk.as_json(record.problems) if record.problems else None
        incoming = bulk.as_json(record.incoming)
        rows.append(
            (file_id, number, record.line, member, family, says_self, family_group, incoming, problems, PENDING)
        )
    return rows
