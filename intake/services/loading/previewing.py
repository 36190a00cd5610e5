"""Preview: give each record its outcome, and store each change that it would make."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

from engine import bulk
from engine.errors import Refused
from engine.models import Batch
from engine.runs.kinds import Counts, Done, Stage
from engine.runs.leases import Lease
from formats.batching import packed
from intake.models import IntakeFile, PlainRecords
from intake.rules.loading import family_groups, holds, write_backs
from intake.rules.loading.blocks import entry_of
from intake.rules.loading.entries import ADDED, REJECTED, UNCHANGED, Entry
from intake.rules.readers.records import Problem
from intake.services import record_blocks, records
from intake.services.fixing import fixes
from intake.services.loading.changes import change_rows, insert_changes
from intake.services.loading.context import PENDING, SET_ASIDE, Load
from intake.services.loading.stored_families import StoredFamilies

HANDFUL = 200  # So few records stay in the processor's cache, which makes a preview a quarter faster.


class BatchPreview:
    """The records of a batch's family groups, and what is to be stored of those that have their outcomes."""

    def __init__(self, load: Load, batch: Batch) -> None:
        self.load, self.groups = load, family_groups.groups_in(batch.payload)[batch.part]
        if len(self.groups[0]) > family_groups.MOST_RECORDS:  # No batch is larger, unless it is one family group.
            raise Refused(
                f"{load.file.name}: more than {family_groups.MOST_RECORDS:,} records are of one family"
                f" (that of record {min(self.groups[0])}), which is the limit. Is the right field the family number?"
            )
        self.kept = record_blocks.read(load.file.pk, chain.from_iterable(self.groups))
        self.plain: dict[str, list[records.Plain]] = {ADDED: [], UNCHANGED: []}
        self.rows: list[bulk.Row] = []
        self.changes: list[bulk.Row] = []
        self.doubts: dict[str, list[int]] = defaultdict(list)
        self.counts: Counter[str] = Counter()
        self.totals: dict[str, str] = {}

    def handfuls(self) -> Iterator[list[Entry]]:
        """Whole family groups. Each is named after its first record's family, or else that record's member."""
        kept = self.kept
        for groups in packed(zip(self.groups, map(len, self.groups), strict=True), HANDFUL):
            yield [
                entry_of(kept[number], number, name)
                for group in groups
                for name in [kept[group[0]][2] or kept[group[0]][1] or f"record {group[0]}"]
                for number in group
            ]

    def work_out(self) -> None:
        _, members, families, _, incorrect, _ = zip(*self.kept.values(), strict=True)
        named = {family or member for member, family in zip(members, families, strict=True)}
        stored = StoredFamilies(self.load.group_id, {*members, *incorrect} - {""}, named)
        for handful in self.handfuls():
            for origin, entries in fixes.by_origin(self.load, handful):
                self._preview(entries, stored, origin)
                self.take(entries)

    def _preview(self, entries: list[Entry], stored: StoredFamilies, origin: IntakeFile | None) -> None:
        from intake.rules.loading.previewing import Previewer  # Other commands need not wait for it.

        load = self.load
        with stored.of(entries) as families:
            facts = fixes.prepare(load, origin, entries, families) if origin else load.facts
            previewer = Previewer(load.schema, families, load.file.independent, facts)
            previewer.preview(entries)
        self.changes += change_rows(load.file.pk, previewer.changes)
        for kind, lines in previewer.doubts.items():
            if kind != holds.UNTOLD or load.file.full:  # A full file's fixes leave no member out.
                self.doubts[kind] += lines

    def take(self, entries: list[Entry]) -> None:
        """Note the outcomes of these records."""
        load, others = self.load, []
        for entry in entries:
            alike = self.plain.get(entry.outcome)
            if alike is None or entry.problems or entry.read_problems or "fixes" in entry.incoming:
                others.append(entry)
            else:
                alike.append((entry.number, entry.member_id, entry.family_group))
        if others:
            self.rows += records.rows_of(load.file.pk, load.schema, load.record_fields, others, self.kept)
        self.counts.update([entry.outcome for entry in entries])
        self.counts[PENDING] -= len(entries)
        accepted = [entry.incoming["values"] for entry in entries if entry.outcome != REJECTED]
        self.totals = write_backs.added_up(self.totals, write_backs.totals(load.schema, load.file_fields, accepted))

    def store(self) -> Counts:
        load = self.load
        plain = [records.plain_row(load.file.pk, outcome, some) for outcome, some in self.plain.items() if some]
        bulk.insert(PlainRecords, records.PLAIN_COLUMNS, plain)
        records.insert(self.rows)
        insert_changes(self.changes)
        if self.doubts or self.totals:
            file = load.locked_file()
            totals = write_backs.added_up(file.totals, self.totals)
            load.note(doubts=holds.with_doubts(file.doubts, self.doubts), totals=totals)
        return self.counts


class Preview(Stage[BatchPreview]):
    name, label = "preview", "Previewing changes"
    handed_over = True

    def compute(self, lease: Lease) -> BatchPreview:
        preview = BatchPreview(Load.of(lease.run), lease.batch)
        preview.work_out()
        return preview

    def store(self, lease: Lease, result: BatchPreview) -> Done:
        return Done(result.store())

    def discard(self, batch: Batch) -> Counts:
        preview = BatchPreview(Load.of(batch.run), batch)
        for entries in preview.handfuls():
            for entry in entries:
                entry.problems.append(Problem(entry.line, "", SET_ASIDE))
                if preview.load.file.full and not entry.member_number:
                    preview.doubts[holds.UNTOLD].append(entry.line)
            preview.take(entries)
        return preview.store()
