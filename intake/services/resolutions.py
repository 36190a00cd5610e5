"""How each rejected record was dealt with."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet
from django.dispatch import receiver

from engine.errors import Refused
from engine.storage import open_stored
from formats.batching import batched
from intake.models import IntakeFile, IntakeRecord, Member
from intake.rules import correction_file
from intake.rules.entries import ADDED, CHANGED, REJECTED, UNCHANGED
from intake.rules.members import folded, value_of
from intake.rules.schema import Meaning, Schema
from intake.rules.slots import without_guesses
from intake.services.layouts import schema_of
from intake.services.reports import problems_of
from intake.signals import file_settled

UNRESOLVED = Q(outcome=REJECTED, resolution=None)
# Of IntakeRecord. Only a file that was admitted is ever settled.
TO_FIX = UNRESOLVED & Q(file__settled_at__isnull=False, file__reversed_at=None)

CORRECTED, ACCEPTED = "Corrected by file {}.", "File {} accepted the member."
AT_ONCE = 500


def dismiss(record: IntakeRecord, actor: str) -> None:
    if not IntakeRecord.objects.filter(TO_FIX, pk=record.pk).update(resolution=f"Dismissed by {actor}."):
        raise Refused(f"{record} is not one that is still to be fixed.")


@receiver(file_settled)
def follow(file: IntakeFile, **_: Any) -> None:
    if file.reversed_at is None:
        _resolve(file)
        return
    group = file.profile.group_id
    said = [text.format(file.pk) for text in (CORRECTED, ACCEPTED)]
    reopened = IntakeRecord.objects.filter(outcome=REJECTED, file__profile__group=group, resolution__in=said)
    if reopened.update(resolution=None):  # A file after this one may have accepted the same members, unchanged.
        later = IntakeFile.objects.filter(profile__group=group, admitted_at__gt=file.admitted_at, reversed_at=None)
        for other in later.filter(settled_at__isnull=False).order_by("admitted_at"):
            _resolve(other)


def _resolve(file: IntakeFile) -> None:
    earlier = Q(file__profile__group=file.profile.group_id, file__admitted_at__lt=file.admitted_at)
    waiting = IntakeRecord.objects.filter(TO_FIX, earlier)
    if not waiting.exists():
        return
    # A cancelled load is settled before its records are marked as not applied.
    unapplied = file.changes.filter(applied=False, record__isnull=False).values("record")
    done = file.records.filter(outcome__in=[ADDED, CHANGED, UNCHANGED, REJECTED]).exclude(pk__in=unapplied)
    if file.format == IntakeFile.Format.CORRECTION:
        correction = correction_file.parsed(open_stored(file.stored))
        sources = list(correction.records)
        numbers = [sources[number - 1] for number in done.values_list("number", flat=True)]
        for some in batched(numbers, AT_ONCE):
            waiting.filter(file=correction.file, number__in=some).update(resolution=CORRECTED.format(file.pk))
        waiting = waiting.exclude(file=correction.file)  # Another record there with the same id says something else.
    accepted, said = done.exclude(outcome=REJECTED), ACCEPTED.format(file.pk)
    if file.format == IntakeFile.Format.TABLE:
        waiting = waiting.exclude(pk__in=_left_out_of(file, waiting))
    waiting.exclude(member_number="").filter(member_number__in=accepted.values("member_number")).update(resolution=said)
    for some in batched(waiting.filter(member_number="").values_list("pk", flat=True), AT_ONCE):
        waiting.filter(pk__in=list(_known_by_name(some, accepted))).update(resolution=said)


def _left_out_of(table: IntakeFile, waiting: QuerySet[IntakeRecord]) -> list[int]:
    """A workbook of rejected records may accept a member, and yet not say that an 834 ends them."""
    from intake.rules.reject_rows import unsayable
    from intake.rules.table_columns import read_header

    suspects = waiting.filter(
        file__format__in=[IntakeFile.Format.X12, IntakeFile.Format.CORRECTION],
        family_number__in=table.records.values("family_number"),
    )
    said = {each.pk: without_guesses(each.incoming, problems_of(each)).get("maintenance") for each in suspects}
    found = [pk for pk, maintenance in said.items() if maintenance and unsayable(maintenance)]
    return found if found and read_header(open_stored(table.stored)).only_corrections else []


def _known_by_name(ids: list[int], accepted: QuerySet[IntakeRecord]) -> Iterator[int]:
    """Of records with no usable id: the same names, and the same birth date or, if that was at fault, family."""
    by_name = defaultdict(list)
    for record in IntakeRecord.objects.filter(pk__in=ids).prefetch_related("file__profile_version"):
        schema = schema_of(record.file.profile_version)
        names = (_meant(schema, record.incoming["values"], each) for each in (Meaning.LAST_NAME, Meaning.FIRST_NAME))
        by_name[folded(" ".join(names))].append((record, schema))
    members = Member.objects.filter(pk__in=accepted.values("member"), search_name__in=list(filter(None, by_name)))
    for member in members.select_related("family"):
        for record, schema in by_name[member.search_name]:
            field = schema.by_meaning.get(Meaning.BIRTH_DATE)
            born = value_of(record.incoming["values"], field)
            if born and field and not any(path == field.path for _, path, *_ in record.read_problems or ()):
                if born == value_of(member.data, field):
                    yield record.pk
            elif record.family_number == member.family.number:
                yield record.pk


def _meant(schema: Schema, values: dict[str, Any], meaning: Meaning) -> str:
    return value_of(values, schema.by_meaning.get(meaning))
