"""What a spreadsheet's first records would do under a match of its columns. Nothing is saved."""

from collections import Counter
from contextlib import closing
from typing import NamedTuple

from django.utils import timezone

from engine.files import storage
from formats.blocks import no_tick
from formats.date_order import MONTH_FIRST
from formats.text import MASK
from intake.models import UnmatchedTable
from intake.rules.definitions.translations import translated
from intake.rules.loading import holds
from intake.rules.loading.entries import ADDED, CHANGED, REJECTED, UNCHANGED, Entry, identity
from intake.rules.loading.previewing import Previewer
from intake.rules.members.data import as_rows, value_of
from intake.rules.members.lines import WAIVED
from intake.rules.members.spans import FileFacts
from intake.rules.readers.problems import unquoted
from intake.rules.readers.records import Record
from intake.rules.readers.tables import table_records
from intake.rules.readers.tables.column_uses import Layout
from intake.rules.readers.tables.table_file import Census
from intake.rules.schema import Field, Meaning, Schema
from intake.services.definitions import ignoring
from intake.services.loading.stored_families import StoredFamilies
from intake.services.masking import Mask

MOST_RECORDS = 200
RECORDS_SHOWN = 5  # Of those that are rejected, and again of the others.
SPAN = (Meaning.PLAN_CODE, Meaning.COVERAGE_START, Meaning.COVERAGE_END)


class Tried(NamedTuple):
    """A record as the page shows it. It has what the file says, and nothing of the stored member."""

    line: int
    name: str
    relationship: str
    coverage: list[list[str]]  # For each: plan, start and end.
    outcome: str
    errors: list[str]


class Trial(NamedTuple):
    counts: dict[str, int]
    losing: int  # Members whose coverage is cut short.
    records: list[Tried]
    cautions: list[str]

    @property
    def size(self) -> int:
        return sum(self.counts.values())

    @property
    def is_partial(self) -> bool:
        return self.size == MOST_RECORDS


def try_out(table: UnmatchedTable, schema: Schema, layout: Layout, mask: Mask, hide_all: bool) -> Trial:
    """Read and preview the first records by the rules of a real load. Raises FormatError where a load would refuse."""
    profile, today = table.profile, timezone.localdate()
    schema = translated(schema, profile.translations)
    records, cautions = _first_records(table, schema, layout)
    entries = []
    for number, record in enumerate(records, 1):
        member, family, says_self = identity(schema, record)
        where = -number, number, record.line, family or member or f"record {number}"  # No stored id is negative.
        entries.append(Entry(record.incoming, record.problems, *where, member, family, says_self))
    full = profile.full_by_default if table.full is None else table.full
    as_of = table.as_of.isoformat() if table.as_of else ""
    facts = FileFacts(profile.pk, today.isoformat(), as_of, full, profile.replacing_plans, by_columns=True)
    named = {each.member_number for each in entries}, {each.family_number or each.member_number for each in entries}
    with StoredFamilies(profile.group_id, *named).of(entries) as families:
        previewer = Previewer(schema, families, table.independent, facts)
        previewer.preview(entries)
    cautions += [hold.reason for hold in holds.for_doubts(holds.with_doubts({}, previewer.doubts))]
    if full:
        cautions.append("It is a full file, so members whom it leaves out lose coverage too. A dry run lists them.")
    counts = Counter(entry.outcome for entry in entries)
    shown = [entry for entry in entries if entry.outcome == REJECTED][:RECORDS_SHOWN]
    shown += [entry for entry in entries if entry.outcome != REJECTED][:RECORDS_SHOWN]
    return Trial(
        {outcome: counts[outcome] for outcome in (ADDED, CHANGED, UNCHANGED, REJECTED)},
        len({change.member_id for change in previewer.changes if change.ends_coverage}),
        [_tried(schema, entry, mask, hide_all) for entry in sorted(shown, key=lambda entry: entry.line)],
        cautions,
    )


def _first_records(table: UnmatchedTable, schema: Schema, layout: Layout) -> tuple[list[Record], list[str]]:
    profile, stream = table.profile, storage.open_stored(table.stored)
    with closing(Census(stream, schema, timezone.localdate(), profile.subscriber_above, no_tick, layout)) as census:
        census.read(most_blocks=1)
        order = census.stated_order(table.date_order) or profile.date_order
        unread = ignoring.without(layout.ignored, census.unread())
        cautions = [hold.reason for hold in holds.for_unread(unread, adds_or_ends=True)]
        if census.ambiguous_row and not order:
            cautions.append("Dates are shown with the month taken first. If none shows the order, the load will ask.")
        first = next(census.ranges(census.style(order or MONTH_FIRST), MOST_RECORDS), None)
    return list(table_records.read(first[2], slice(None), schema)) if first else [], cautions


def _tried(schema: Schema, entry: Entry, mask: Mask, hide_all: bool) -> Tried:
    def shown(field: Field | None, text: str) -> str:
        return "" if not (field and text) else MASK if hide_all else mask.value(field, text)

    def value(meaning: Meaning) -> str:
        return shown(field := schema.by_meaning.get(meaning), value_of(values, field))

    values, errors = entry.incoming["values"], []
    rows = as_rows(values.get(schema.coverage.name)) if schema.coverage else []
    fields = [schema.by_meaning.get(meaning) for meaning in SPAN]
    spans = [[row.get(field.name, "") if field else "" for field in fields] for row in rows]
    coverage = [list(map(shown, fields, span)) for span in spans if span[0] != WAIVED]
    for problem in entry.read_problems + entry.problems:
        if not problem.warning:
            message = (unquoted(problem) if hide_all else mask.problem(problem)).message
            errors.append(f"{field.display}: {message}" if (field := schema.fields.get(problem.field)) else message)
    name = f"{value(Meaning.FIRST_NAME)} {value(Meaning.LAST_NAME)}"
    return Tried(entry.line, name, value(Meaning.RELATIONSHIP), list(filter(any, coverage)), entry.outcome, errors)
