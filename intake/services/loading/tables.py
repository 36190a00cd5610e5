"""Splitting a spreadsheet, which must be read whole: a member's rows may be anywhere, and any date shows the order."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from typing import IO, NamedTuple

from django.utils import timezone

from engine import bulk
from engine.models import Batch, Run
from engine.runs.kinds import Done
from engine.runs.leases import Lease
from formats.date_order import ORDER_NAMES
from intake.models import IntakeFile, IntakeProfile, StagedRows
from intake.rules.loading.holds import DATE_ORDER
from intake.rules.readers.records import Record, RecordRange
from intake.rules.readers.tables import table_records
from intake.rules.readers.tables.column_uses import Layout
from intake.rules.readers.tables.table_file import Census
from intake.services.definitions import ignoring
from intake.services.loading.context import BATCH_SIZE, Load


class SplitTable(NamedTuple):
    ranges: list[RecordRange]
    notices: list[str]
    spool: IO[bytes]  # The ranges' data, one after another.
    order: str  # For the profile to remember, or "".
    unread: dict[str, list[str]]
    headings: dict[str, str]

    def store(self, load: Load, stage: str) -> None:
        file, first = load.file, 1
        load.note(headings=self.headings)
        with self.spool:
            self.spool.seek(0)
            for record_range in self.ranges:
                row = file.pk, first, self.spool.read(record_range.place["bytes"])
                bulk.insert(StagedRows, ["file_id", "first", "data"], [row])
                first += record_range.records
        if self.order and not (file.dry_run or file.profile.date_order):
            IntakeProfile.objects.filter(pk=file.profile_id, date_order="").update(date_order=self.order)


class UnknownDateOrder(NamedTuple):
    """Nothing says whether the day or the month comes first."""

    row: int
    notices: list[str]
    ranges: list[RecordRange]
    unread: dict[str, list[str]]

    def store(self, load: Load, stage: str) -> Done:
        """Hold the file to ask staff for the order, unless an earlier file may yet show it."""
        file = load.file
        earlier = Run.objects.filter(
            intake_file__profile=file.profile_id,
            intake_file__format=IntakeFile.Format.TABLE,
            intake_file__dry_run=False,
            receipt__lt=load.run.receipt,
            status__in=Run.UNDER_WAY,
            stage=stage,
        ).first()
        if earlier or IntakeProfile.objects.get(pk=file.profile_id).date_order:  # Either may be the answer.
            return Done(back_to=stage, after=earlier)
        load.note(holds={DATE_ORDER: 1})
        return Done(
            hold=f"A date in row {self.row} could have its day or its month first, and no date in the file shows which."
        )


def split(load: Load, lease: Lease) -> SplitTable | UnknownDateOrder:
    today, file = timezone.localdate(load.run.started_at), load.file
    settings = load.profile_settings
    layout = Layout(settings.column_uses, ignoring.ignored_by(file.profile_id), settings.second_headings)
    with closing(Census(load.open(), load.schema, today, settings.subscriber_above, lease.renew, layout)) as census:
        census.read()
        stated, notices = census.stated_order(file.date_order), census.notices()
        order = stated or file.profile.date_order
        if census.ambiguous_row and not stated:
            if not order:
                return UnknownDateOrder(census.ambiguous_row, notices, [], {})
            notices.append(f"Dates were read with the {ORDER_NAMES[order]}, as the profile says.")
        ranges, spool = [], tempfile.TemporaryFile()  # noqa: SIM115 - `SplitTable.store` closes it.
        for line, records, data in census.ranges(census.style(order), BATCH_SIZE.get()):
            ranges.append(RecordRange(records, {"line": line, "bytes": spool.write(data)}))
        to_remember = "" if census.contradicts(stated) else stated
        return SplitTable(ranges, notices, spool, to_remember, census.unread(), census.headings)


def read(load: Load, batch: Batch) -> Iterator[Record]:
    sql = "SELECT data FROM intake_tablepiece WHERE file_id = %s AND first = %s"
    [(record_range,)] = bulk.select(sql, load.file.pk, batch.payload["first"])
    return table_records.read(record_range, batch.part, load.schema)
