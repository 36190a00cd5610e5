"""What the records of a correction or of a workbook of rejects need, to be previewed as fixes of earlier records."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from django.db.models import Q

from intake.models import IntakeFile, IntakeRecord, MemberChange
from intake.rules.fixing.fixes import LaterChanges, as_carried
from intake.rules.loading.entries import REJECTED, Entry
from intake.rules.members.families import Families
from intake.rules.members.spans import FileFacts
from intake.rules.readers.records import Problem
from intake.services import records
from intake.services.loading.context import Load

NO_ORIGIN = "It names a rejected record that this group customer does not have. Download the workbook again."
MIXED = "Other rows of this family fix another file, or none. Load each file's workbook by itself."


def by_origin(load: Load, entries: list[Entry]) -> Iterator[tuple[IntakeFile | None, list[Entry]]]:
    """Sort whole family groups by the file whose rejected records they fix, if any. Rejects a record of another."""
    named = {file for entry in entries for file, _ in entry.incoming.get("fixes", ())}
    if not named:
        yield None, entries
        return
    files = IntakeFile.objects.filter(profile__group=load.group_id).exclude(pk=load.file.pk).in_bulk(named)
    groups: dict[IntakeFile | None, list[Entry]] = defaultdict(list)
    for _, together in groupby(entries, attrgetter("family_group")):
        family_group = [(entry, {file for file, _ in entry.incoming.get("fixes", ())}) for entry in together]
        origin = files.get(min((file for _, own in family_group for file in own if file in files), default=0))
        for entry, own in family_group:
            if own - files.keys():
                _reject(entry, NO_ORIGIN)
            elif origin and own != {origin.pk} and (own or _was_full(origin)):
                _reject(entry, MIXED)
            groups[origin].append(entry)
    yield from groups.items()


def _reject(entry: Entry, message: str) -> None:
    entry.problems.append(Problem(entry.line, "", message))


def _was_full(origin: IntakeFile) -> bool:
    return origin.full and origin.admission_sequence is not None and origin.reversed_at is None


def prepare(load: Load, origin: IntakeFile, entries: list[Entry], families: Families) -> FileFacts:
    """Tell each fix what has happened since `origin`. Returns the facts to preview by: the origin's, if it was full."""
    fixes = [entry for entry in entries if "fixes" in entry.incoming]
    members = [person.id for family in families.by_number.values() for person in family.people]
    since = _since(load, origin, members)
    for entry in fixes:
        entry.since = since
    if not _was_full(origin):
        return load.facts
    numbers = {number for entry in fixes for _, number in entry.incoming["fixes"]}
    rejected = {record.number: record.incoming for record in origin.records.filter(number__in=numbers)}
    for entry in fixes:
        own = [rejected[number] for _, number in entry.incoming["fixes"] if number in rejected]
        entry.incoming["values"] = as_carried(load.schema, entry.incoming, own)
    for other in records.about(members, [origin]):
        assert other.member_id
        if other.number in numbers:
            continue
        if other.outcome != REJECTED:
            since.listings[other.member_id].append(other.incoming)
        elif other.resolved_by_id is None:
            since.unsure.add(other.member_id)
    return Load.of(origin.run).facts


def _since(load: Load, origin: IntakeFile, members: list[int]) -> LaterChanges:
    moment = origin.preview_sequence if origin.admission_sequence is None else origin.admission_sequence
    later = IntakeFile.objects.filter(profile__group=load.group_id, admission_sequence__gt=moment, reversed_at=None)
    roster = later.filter(profile=origin.profile_id, full=True).order_by("admission_sequence").last()
    since, of_members = LaterChanges(load.schema, roster.pk if roster else None), Q(file__in=later, member__in=members)
    for record in records.about(members, later):
        if record.member_id and record.outcome in IntakeRecord.ACCEPTED:
            since.add_record(record.member_id, record.file_id, record.incoming)
    changes = MemberChange.objects.filter(of_members, applied=True).order_by("version")
    for change in changes.values_list("member", "file", "before", "after"):
        since.add_change(*change)
    return since
