"""How each rejected record was dealt with."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import receiver

from engine import bulk
from engine.errors import Refused
from formats.batching import batched
from intake.models import IntakeFile, IntakeRecord, Member
from intake.rules.fixing.overtaking import has_happened
from intake.rules.loading.entries import REJECTED
from intake.rules.members.data import folded, value_of
from intake.rules.readers.records import Incoming
from intake.rules.schema import Meaning
from intake.services import records
from intake.services.definitions.layouts import schema_of
from intake.services.reports import problems_of
from intake.signals import file_finished

Resolution = IntakeRecord.Resolution
UNRESOLVED = Q(outcome=REJECTED, resolution=None)
# Of IntakeRecord. Only a file that was admitted has a finish sequence.
TO_FIX = UNRESOLVED & Q(file__finish_sequence__isnull=False, file__reversed_at=None)
DISMISSED = Q(outcome=REJECTED, resolution=Resolution.DISMISSED)

IS_FIX = Q(incoming__has_key="fixes")
ANY_UNRESOLVED = """SELECT 1 FROM intake_intakerecord r WHERE outcome = 'rejected' AND resolution IS NULL AND (
    SELECT p.group_id FROM intake_intakefile f JOIN "ASINTAKEPROFILE" p ON p.id = f.profile_id
    WHERE f.id = r.file_id AND f.finish_sequence IS NOT NULL AND f.reversed_at IS NULL) = %s LIMIT 1"""
AT_ONCE = 500
MEMBERS_AT_ONCE = 4000


def has_fixes(file: IntakeFile) -> bool:
    may_have = file.format in (IntakeFile.Format.CORRECTION, IntakeFile.Format.TABLE) and not file.full
    return may_have and file.records.filter(IS_FIX).exists()


def dismiss(record: IntakeRecord, actor: str) -> None:
    if not IntakeRecord.objects.filter(TO_FIX, pk=record.pk).update(
        resolution=Resolution.DISMISSED, dismissed_by=actor
    ):
        raise Refused(f"{record} is not one that is still to be fixed.")


@transaction.atomic
def undismiss(record: IntakeRecord) -> None:
    """Make a dismissed record one to be fixed again, unless a file has settled it meanwhile."""
    dismissed = IntakeRecord.objects.filter(DISMISSED, pk=record.pk)
    if not dismissed.update(resolution=None, dismissed_by=None):
        raise Refused(f"{record} is not dismissed.")
    _resolve_by_files_after(record.file)


@receiver(file_finished)
def follow(file: IntakeFile, **_: Any) -> None:
    if file.reversed_at is None:
        _resolve(file)
        return
    group = file.profile.group_id
    reopened = IntakeRecord.objects.filter(outcome=REJECTED, file__profile__group=group, resolved_by=file)
    if reopened.update(resolution=None, resolved_by=None):  # A file after this one may have done the same.
        _resolve_by_files_after(file)


def _resolve_by_files_after(file: IntakeFile) -> None:
    later = IntakeFile.objects.filter(
        profile__group=file.profile.group_id, admission_sequence__gt=file.admission_sequence, reversed_at=None
    )
    for other in later.filter(finish_sequence__isnull=False).order_by("admission_sequence"):
        _resolve(other)


def _resolve(file: IntakeFile) -> None:
    if not bulk.select(ANY_UNRESOLVED, file.profile.group_id):
        return
    earlier = Q(file__profile__group=file.profile.group_id, file__admission_sequence__lt=file.admission_sequence)
    waiting = IntakeRecord.objects.filter(TO_FIX, earlier)
    # A cancelled load finishes before its records are marked as not applied.
    unapplied = file.changes.filter(applied=False, record__isnull=False).values("record")
    accepted = file.records.filter(outcome__in=IntakeRecord.ACCEPTED).exclude(pk__in=unapplied)
    for resolution, find in [(Resolution.CORRECTED, _corrected), (Resolution.OVERTAKEN, _overtaken)]:
        for some in batched(list(find(file, waiting, accepted)), AT_ONCE):
            IntakeRecord.objects.filter(pk__in=some).update(resolution=resolution, resolved_by=file)


def _corrected(file: IntakeFile, waiting: QuerySet[IntakeRecord], accepted: QuerySet[IntakeRecord]) -> Iterator[int]:
    """The records whose fixes the file accepted, all of them, and the earlier fixes of these that failed."""
    if file.format not in (IntakeFile.Format.CORRECTION, IntakeFile.Format.TABLE):
        return
    if fixed := _origins(accepted.filter(IS_FIX)):
        fixed -= _origins(file.records.filter(IS_FIX).exclude(pk__in=accepted))
        for record in waiting.filter(IS_FIX | Q(file__in={origin for origin, _ in fixed})).iterator():
            if fixed.issuperset(map(tuple, record.origins)):
                yield record.pk


def _origins(fixes: QuerySet[IntakeRecord]) -> set[tuple[int, ...]]:
    return {tuple(origin) for fix in fixes.iterator() for origin in fix.origins}


def _overtaken(file: IntakeFile, waiting: QuerySet[IntakeRecord], accepted: QuerySet[IntakeRecord]) -> Iterator[int]:
    """The records that asked for what the file has now done."""
    for pairs in batched(_with_members(waiting, records.members_of(file, accepted=True)), AT_ONCE):
        asking = IntakeRecord.objects.prefetch_related("file__profile_version").in_bulk({pk for pk, _ in pairs})
        members = Member.objects.in_bulk({member for _, member in pairs})
        applied = set(accepted.filter(member__in=members).values_list("pk", flat=True))
        later: dict[int | None, list[Incoming]] = defaultdict(list)
        for each in records.about(members, [file]):
            if each.pk in applied or records.is_plain(each):
                later[each.member_id].append(each.incoming)
        for pk, member in pairs:
            record, said = asking[pk], later[member]
            schema = schema_of(record.file.profile_version)
            if said and has_happened(schema, record.incoming, problems_of(record), said, members[member].data):
                yield pk


def _with_members(waiting: QuerySet[IntakeRecord], members: Iterator[int]) -> Iterator[tuple[int, int]]:
    """Each record with each of the members whom it may be about: by its id or, with no usable id, by its names."""
    by_id, by_name = defaultdict(list), defaultdict(list)
    for pk, number in waiting.exclude(member_number="").values_list("pk", "member_number"):
        by_id[number].append(pk)
    for record in waiting.filter(member_number="").prefetch_related("file__profile_version").iterator(AT_ONCE):
        fields = map(schema_of(record.file.profile_version).by_meaning.get, (Meaning.LAST_NAME, Meaning.FIRST_NAME))
        if name := folded(" ".join(value_of(record.incoming["values"], field) for field in fields)):
            by_name[name].append(record.pk)
    for some in batched(members if by_id or by_name else (), MEMBERS_AT_ONCE):
        in_list, ids = bulk.one_of(some)
        for member, number, name in bulk.select(
            f"SELECT id, number, search_name FROM intake_member WHERE id {in_list}", ids
        ):
            if number in by_id or name in by_name:
                yield from ((pk, member) for pk in by_id.get(number, []) + by_name.get(name, []))
