"""Split and parse: check the whole file, cut it into ranges of records, and keep each record as it is read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from engine import bulk, rows
from engine.errors import refusal
from engine.models import Batch, Run
from engine.runs.kinds import Counts, Done, Stage, Work, recounted
from engine.runs.leases import Lease
from formats.batching import batched
from formats.errors import FormatError
from intake.models import IntakeFile, RecordBlock, Reply, StagedRows
from intake.rules.loading import blocks, envelopes
from intake.rules.loading.holds import UNREAD_HEADER, UNTAKEN
from intake.rules.readers import headers
from intake.rules.readers.records import Envelope, Header, Problem, Record, RecordRange
from intake.rules.readers.registry import TABLE
from intake.services import records
from intake.services.definitions import ignoring
from intake.services.loading import acknowledging
from intake.services.loading.context import BATCH_SIZE, PENDING, PREVIEW, SET_ASIDE, Load

if TYPE_CHECKING:  # Imported only when a spreadsheet is loaded, to spare other commands the time.
    from intake.services.loading.tables import SplitTable, UnknownDateOrder

MOST_UNTAKEN = 100  # That a file's notice lists.
BLOCK_COLUMNS = ["id", "file_id", "first", "size", "data"]
LONG_XML = 1 << 20  # In bytes. A longer file is checked by one worker while another splits it.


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
        file = Load.of(run).file
        if file.format == IntakeFile.Format.XML and file.stored.size > LONG_XML:
            return [Work(1, {"jobs": ["check"]}), Work(1, {"jobs": ["split"]})]
        return [Work(1, {"jobs": ["check", "split"]})]

    def compute(self, lease: Lease) -> Outline | None:
        load, jobs = Load.of(lease.run), lease.batch.payload["jobs"]
        try:
            if load.file.format == TABLE:
                return self._table(load, lease)
            if "check" in jobs:
                load.reader.check(load.open(), lease.renew)
            return self._acknowledged_outline(load, lease) if "split" in jobs else None
        except FormatError as error:
            raise refusal(load.file.name, error) from None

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
        first_id = records.reserve_ids(sum(record_range.records for record_range in result.ranges))
        file = load.locked_file()
        acknowledging.keep(load, result.replies)
        load.delete(*PREVIEW, RecordBlock, StagedRows)  # A released file is read afresh.
        file.values, file.notices = result.values | file.values, result.notices
        file.envelope = result.envelope
        file.dry_run |= file.is_test
        if file.dry_run and (cause := envelopes.why_dry_run(file.envelope, file.profile.verify_replaces)):
            file.notices = [cause, *file.notices]
        file.unread = ignoring.unanswered(file.profile_id, result.unread)
        rows.save(file, ["values", "notices", "unread", "envelope", "dry_run"])
        if result.table and (stop := result.table.store(load, self.name)):
            return replace(stop, counts=recounted(lease.run, {}))
        work, count = [], 0
        for size, place in result.ranges:
            work.append(Work(size, {"first": count + 1, "id": first_id + count, "place": place}))
            count += size
        return Done(recounted(lease.run, {PENDING: count}), next_batches=work)


class Parsed(NamedTuple):
    blocks: list[bulk.Row]
    untaken: set[str]  # The parts that no field takes, and that the file did not list yet.


class Parse(Stage[Parsed]):
    name, label = "parse", "Reading records"
    handed_over = True

    def compute(self, lease: Lease) -> Parsed:
        load = Load.of(lease.run)
        written, untaken, count = [], set[str](), 0
        try:
            for some in batched(self._records(load, lease.batch), blocks.MOST_RECORDS):
                written.append(_block(load, lease.batch, count, some))
                untaken.update(*[record.untaken for record in some])
                count += len(some)
        except FormatError as error:
            raise refusal(load.file.name, error) from None
        if count != lease.batch.size:
            raise AssertionError("The range has other records than the split counted.")
        return Parsed(written, untaken.difference(load.file.unread.get(UNTAKEN, ())))

    def _records(self, load: Load, batch: Batch) -> Iterable[Record]:
        if load.file.format != TABLE:
            read = load.reader.read(load.open(), batch.payload["place"], load.schema)
            return islice(read, batch.part.start, batch.part.stop)
        from intake.services.loading import tables

        return tables.read(load, batch)

    def store(self, lease: Lease, result: Parsed) -> Done:
        bulk.insert(RecordBlock, BLOCK_COLUMNS, result.blocks)
        if result.untaken:
            file = Load.of(lease.run).locked_file()
            file.unread[UNTAKEN] = sorted(result.untaken.union(file.unread.get(UNTAKEN, ())))[:MOST_UNTAKEN]
            file.save(update_fields=["unread"])
        return Done()

    def discard(self, batch: Batch) -> Counts:
        line = batch.payload["place"].get("line", 0)
        problem = Problem(line, "", f"The record, at or after this line, was never read. {SET_ASIDE}")
        unread = Record(line, {"values": {}}, [problem])
        bulk.insert(RecordBlock, BLOCK_COLUMNS, [_block(Load.of(batch.run), batch, 0, [unread])])
        return {}


def _block(load: Load, batch: Batch, place: int, some: list[Record]) -> bulk.Row:
    """The row for some records, the first of which has that place in the batch."""
    pk, first = (batch.payload[name] + batch.skip + place for name in ("id", "first"))
    return pk, load.file.pk, first, len(some), blocks.written(load.schema, some)
