"""A file's records, with their outcomes. Ask here for any but rejected ones, since most have no row.

A *plain* record added a member or changed nothing, has no warning and is no fix. It is only in its block and in a list
of `PlainRecords`, so the weekly roster of a large employer adds little to the database. A record that is not previewed
yet is only in its block. Both kinds are given as unsaved `IntakeRecord`s.
"""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import orjson
import zstandard
from django.db.models import QuerySet

from engine import bulk
from engine.bulk import as_json
from engine.models import Run
from engine.runs import guards
from intake.models import IntakeFile, IntakeRecord, Member, PlainRecords, RecordBlock
from intake.rules.loading import write_backs
from intake.rules.loading.blocks import Kept, entry_of
from intake.rules.loading.entries import ADDED, REJECTED, Entry
from intake.rules.schema import Field, Schema
from intake.services import record_blocks
from intake.services.definitions import layouts

Outcome = IntakeRecord.Outcome
Plain = tuple[int, int | None, str]  # A record's number, member and family group.

IDS = "intake record ids"  # The guard that counts them. They are given out ahead, since members take them.
LISTS_AT_ONCE = 10
PLAIN_COLUMNS = ["file_id", "outcome", "first", "last", "size", "data"]
AS_READ = ["id", "number", "line", "family_group", "member_number", "family_number", "says_self"]
COLUMNS = [*AS_READ, "file_id", "outcome", "member_id", "incoming", "read_problems", "preview_problems", "values"]


def reserve_ids(count: int) -> int:
    """The first of `count` consecutive ids for new records."""
    return guards.reserve(IDS, count)


def plain_row(file_id: int, outcome: str, plain: Sequence[Plain]) -> bulk.Row:
    numbers, *rest = zip(*plain, strict=True)
    data = zstandard.compress(orjson.dumps([numbers, *rest]), 1)
    return file_id, outcome, min(numbers), max(numbers), len(numbers), data


def rows_of(
    file_id: int, schema: Schema, fields: Mapping[str, Field], entries: list[Entry], kept: Mapping[int, Kept]
) -> Iterator[bulk.Row]:
    """Rows for previewed records. What a record says is taken from its block, since a preview may respell it."""
    pairs = [(entry, entry_of(kept[entry.number], entry.number, entry.family_group)) for entry in entries]
    accepted = [replace(entry, incoming=read.incoming) for entry, read in pairs if entry.outcome != REJECTED]
    written = iter(write_backs.record_values(schema, fields, accepted))
    for entry, read in pairs:
        values = None if entry.outcome == REJECTED else as_json(next(written))
        problems = (as_json(each) if each else None for each in (read.read_problems, entry.problems))
        outcome = file_id, entry.outcome, entry.member_id
        yield *attrgetter(*AS_READ)(read), *outcome, as_json(read.incoming), *problems, values


def insert(rows: Sequence[bulk.Row]) -> None:
    if rows:
        bulk.insert(IntakeRecord, COLUMNS, rows)


def give_rows_to_added(file: IntakeFile) -> None:
    """Give each record that adds a member a row, so that each can have an outcome of its own."""
    added = file.plain_records.filter(outcome=ADDED)
    schema, fields = layouts.schema_of(file.profile_version), layouts.record_fields(file.definition_version)
    for each in added.iterator(LISTS_AT_ONCE):
        outcomes = {plain[0]: (ADDED, plain) for plain in _plain_in(each)}
        kept = record_blocks.read(file.pk, outcomes)
        insert(list(rows_of(file.pk, schema, fields, _entries(kept, outcomes), kept)))
    added.delete()


def is_plain(record: IntakeRecord) -> bool:
    return record._state.adding and record.outcome in IntakeRecord.ACCEPTED


def members_of(file: IntakeFile, *, accepted: bool = False) -> Iterator[int]:
    """The member of each record that has one, or of each accepted record. A member may come more than once."""
    outcomes = IntakeRecord.ACCEPTED if accepted else Outcome.values
    rows = file.records.filter(outcome__in=outcomes).values_list("member", flat=True)
    lists = file.plain_records.filter(outcome__in=outcomes).iterator(LISTS_AT_ONCE)
    return chain(filter(None, rows.iterator()), chain.from_iterable(_columns(each)[1] for each in lists))


def about(members: Collection[int], files: Iterable[IntakeFile]) -> list[IntakeRecord]:
    """The records of these members in these files, oldest first."""
    wanted, found = set(members), list[IntakeRecord]()
    for file in files if wanted else ():
        found += file.records.filter(member__in=wanted)
        found += _without_rows(file, _outcomes(file.plain_records.all(), 1, wanted))
    return sorted(found, key=attrgetter("pk"))


def naming(member: Member, file: IntakeFile) -> list[IntakeRecord]:
    """The member's records in a file, with those that state the member's id but were rejected."""
    rejected = file.records.filter(outcome=REJECTED, member_number=member.number) if member.number else ()
    return sorted({*about([member.pk], [file]), *rejected}, key=attrgetter("number"))


def numbered(file: IntakeFile, numbers: Collection[int]) -> list[IntakeRecord]:
    """The file's records with these numbers, in order."""
    found = list(file.records.filter(number__in=numbers))
    if rest := set(numbers).difference(record.number for record in found):
        outcomes: dict[int, tuple[str, Plain]] = dict.fromkeys(rest, (_unpreviewed(file), (0, None, "")))
        found += _without_rows(file, outcomes | _outcomes_of(file, rest))
    return sorted(found, key=attrgetter("number"))


def with_ids(ids: Collection[int]) -> dict[int, IntakeRecord]:
    found = IntakeRecord.objects.in_bulk(ids)
    for file, numbers in _by_file(set(ids).difference(found)):
        found |= {record.pk: record for record in numbered(file, numbers)}
    return found


def places(ids: Collection[int]) -> Iterator[tuple[int, IntakeFile, int, int | None]]:
    """The id, file, number and member of records that have no rows, without anything that they say."""
    for file, numbers in _by_file(set(ids)):
        members = {number: plain[1] for number, (_, plain) in _outcomes_of(file, set(numbers)).items()}
        yield from ((pk, file, number, members.get(number)) for number, pk in numbers.items())


def _by_file(ids: set[int]) -> Iterator[tuple[IntakeFile, dict[int, int]]]:
    """Each file whose blocks have some of these records, with their ids by their numbers."""
    blocks = RecordBlock.objects.select_related("file").defer("data").order_by("-pk")
    while ids and (block := blocks.filter(pk__lte=max(ids)).first()):
        before_file = block.pk - block.first
        yield block.file, {pk - before_file: pk for pk in ids if before_file < pk < block.pk + block.size}
        ids = {pk for pk in ids if pk <= before_file}


def numbers_of(file: IntakeFile, outcome: str | None, most: int) -> list[int]:
    """The first numbers of the file's records, or of those with one outcome."""
    rows, lists = file.records.order_by("number").values_list("number", flat=True), file.plain_records.all()
    blocks = file.blocks.order_by("first").values_list("first", "size")
    if outcome is None:
        return sorted({*islice(_numbers_in(blocks[:most]), most), *rows[:most]})[:most]
    numbers = chain(rows.filter(outcome=outcome)[:most], _plain_numbers(lists.filter(outcome=outcome)))
    if outcome == _unpreviewed(file) and outcome in file.run.counts:
        previewed = {*rows.iterator(), *_plain_numbers(lists)}
        numbers = chain(numbers, (number for number in _numbers_in(blocks) if number not in previewed))
    return heapq.nsmallest(most, numbers)


def _numbers_in(blocks: Iterable[tuple[int, int]]) -> Iterator[int]:
    return chain.from_iterable(range(first, first + size) for first, size in blocks)


def _plain_numbers(lists: QuerySet[PlainRecords]) -> Iterator[int]:
    return chain.from_iterable(_columns(each)[0] for each in lists.iterator(LISTS_AT_ONCE))


def _unpreviewed(file: IntakeFile) -> str:
    return Outcome.PENDING if file.run.status in Run.OPEN else Outcome.NOT_APPLIED


def _columns(plain: PlainRecords) -> list[list[Any]]:
    columns: list[list[Any]] = orjson.loads(zstandard.decompress(plain.data))
    return columns


def _plain_in(plain: PlainRecords) -> Iterator[Plain]:
    return zip(*_columns(plain), strict=True)


def _outcomes(lists: QuerySet[PlainRecords], place: int, wanted: set[int]) -> dict[int, tuple[str, Plain]]:
    """By number, the outcome and the rest of each plain record that has a wanted value at that `place` of `Plain`."""
    return {
        plain[0]: (each.outcome, plain)
        for each in lists.iterator(LISTS_AT_ONCE)
        for plain in _plain_in(each)
        if plain[place] in wanted
    }


def _outcomes_of(file: IntakeFile, numbers: set[int]) -> dict[int, tuple[str, Plain]]:
    near = file.plain_records.filter(first__lte=max(numbers, default=0), last__gte=min(numbers, default=0))
    return _outcomes(near, 0, numbers)


def _entries(kept: Mapping[int, Kept], outcomes: Mapping[int, tuple[str, Plain]]) -> list[Entry]:
    entries = [entry_of(each, number, "") for number, each in kept.items()]
    for entry in entries:
        entry.outcome, (_, entry.member_id, entry.family_group) = outcomes[entry.number]
    return entries


def _without_rows(file: IntakeFile, outcomes: Mapping[int, tuple[str, Plain]]) -> Iterator[IntakeRecord]:
    if not (entries := _entries(record_blocks.read(file.pk, outcomes), outcomes)):
        return
    schema, fields = layouts.schema_of(file.profile_version), layouts.record_fields(file.definition_version)
    for entry, values in zip(entries, write_backs.record_values(schema, fields, entries), strict=True):
        yield IntakeRecord(
            **{name: getattr(entry, name) for name in (*AS_READ, "outcome", "member_id", "incoming")},
            file=file,
            read_problems=entry.read_problems or None,
            values=values if entry.member_id else None,
        )
