"""Undoing a file. It is one transaction, so members are never half restored."""

from typing import NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now

from engine import bulk
from engine.errors import Refused
from engine.files.registry import status_of
from engine.runs import guards
from intake.models import IntakeFile, IntakeRecord, MemberChange
from intake.rules.loading.entries import REVERSAL
from intake.rules.loading.scratch import ScratchSet
from intake.services import records
from intake.services.loading.context import group_guard
from intake.signals import file_finished

# `was` is each member's last change before the file, if the member was active then.
RECORD_CHANGES = f"""INSERT INTO intake_memberchange (file_id, record_id, family_group, step, last_of_step, member_id,
        version, member_number, family_id, family_number, left_family_number, is_subscriber, search_name, "before",
        "after", notes, active, applied)
    SELECT own.file_id, NULL, f.number, {REVERSAL}, TRUE, m.id, m.version + 1,
        CASE WHEN was.id IS NULL THEN m.number ELSE was.member_number END, COALESCE(was.family_id, f.id),
        COALESCE(was.family_number, f.number), CASE WHEN was.family_id <> f.id THEN f.number ELSE '' END,
        COALESCE(was.is_subscriber, FALSE), COALESCE(was.search_name, m.search_name), m.data,
        COALESCE(was."after", m.data), was.notes, was.id IS NOT NULL, TRUE
    FROM (SELECT file_id, member_id, MIN(version) AS first FROM intake_memberchange WHERE file_id = %s AND applied
        GROUP BY file_id, member_id) AS own
    JOIN intake_member m ON m.id = own.member_id JOIN intake_family f ON f.id = m.family_id
    LEFT JOIN intake_memberchange was
        ON was.member_id = own.member_id AND was.version = own.first - 1 AND was.applied AND was.active"""
OF_REVERSAL = f"file_id = %s AND step = {REVERSAL}"
# A family's subscriber and a member's id are unique, which is checked row by row.
STAND_DOWN = f"""UPDATE intake_member SET is_subscriber = FALSE, number = NULL
    WHERE id IN (SELECT member_id FROM intake_memberchange WHERE {OF_REVERSAL})"""
RESTORE = f"""UPDATE intake_member SET family_id = c.family_id, is_subscriber = c.is_subscriber, data = c."after",
        search_name = c.search_name, notes = c.notes, version = c.version, active = c.active,
        number = CASE WHEN c.active THEN c.member_number END,
        former_number = CASE WHEN c.active THEN NULL ELSE c.member_number END,
        layout_id = COALESCE((SELECT f.profile_version_id FROM intake_memberchange e
            JOIN intake_intakefile f ON f.id = e.file_id
            WHERE e.member_id = c.member_id AND e.applied AND f.reversed_at IS NULL ORDER BY e.version DESC LIMIT 1
        ), layout_id)
    FROM intake_memberchange c WHERE c.member_id = intake_member.id AND {OF_REVERSAL}"""


class Reversed(NamedTuple):
    restored: int
    deactivated: int


def reverse(file: IntakeFile, actor: str) -> Reversed:
    """Check the file and undo it. The check reads every later file, so it is made before other writers are shut out."""
    guard = group_guard(file.profile.group_id)
    checked_at = guards.version(guard)
    file.refresh_from_db()
    check(file)
    with transaction.atomic():
        moment = guards.reserve(guard, 1)
        if moment != checked_at + 1:  # One of the group's files has moved on since the check began.
            file.refresh_from_db()
            check(file)
        return _undo(file, actor, moment)


def _undo(file: IntakeFile, actor: str, moment: int) -> Reversed:
    # Files that were previewed before this moment are previewed again, if they rest on these members.
    IntakeFile.objects.filter(pk=file.pk).update(reversed_by=actor, reversed_at=Now(), finish_sequence=moment)
    file.refresh_from_db()
    for statement in (RECORD_CHANGES, STAND_DOWN, RESTORE):
        bulk.execute(statement, file.pk)
    file_finished.send(IntakeFile, file=file)
    changes = file.changes.filter(step=REVERSAL)
    return Reversed(changes.filter(active=True).count(), changes.filter(active=False).count())


def is_merge(file: IntakeFile) -> bool:
    return file.format == IntakeFile.Format.CORRECTION and file.changes.filter(active=False).exists()


def check(file: IntakeFile) -> None:
    if file.reversed_at:
        raise Refused(f"File {file.pk} has already been reversed, by {file.reversed_by}.")
    if file.admission_sequence is None:
        raise Refused(f"File {file.pk} is {status_of(file)}, and has changed no member. There is nothing to reverse.")
    if is_merge(file):
        raise Refused(f"File {file.pk} merged two members and their claims, which cannot be undone.")
    check_none_applying(file.profile.group_id)
    others = IntakeFile.objects.filter(profile__group=file.profile.group_id)
    later = others.filter(admission_sequence__gt=file.admission_sequence, reversed_at=None)
    if not later.exists():
        return
    changed = ScratchSet(file.changes.filter(applied=True).values_list("member", flat=True).iterator())
    for other in later.order_by("-admission_sequence"):
        if changed.has_any(records.members_of(other, accepted=True)) or _rests_on(other, file):
            raise Refused(
                f"File {other.pk} ({other.name}) has since listed or changed members that file {file.pk} changed."
                f" Reverse file {other.pk} first."
            )


def check_none_applying(group_id: int) -> None:
    files = IntakeFile.objects.filter(profile__group=group_id, admission_sequence__isnull=False, finish_sequence=None)
    if applying := files.first():
        raise Refused(f"File {applying.pk} is changing this group's members. Let it finish, or cancel its run, first.")


def _rests_on(later: IntakeFile, file: IntakeFile) -> bool:
    """Whether `later` changed, or has a row for, one of the file's members, or a family whose subscriber it changed.

    A full file also stands on the endings before it: it would have made them itself.
    """
    ours, theirs = (MemberChange.objects.filter(file=each, applied=True) for each in (file, later))
    if theirs.filter(member__in=ours.values("member")).exists():
        return True
    if theirs.filter(member_number__in=ours.filter(left_number__isnull=False).values("left_number")).exists():
        return True
    numbers = ours.filter(member_number__isnull=False).values("member_number")
    listed = later.records.exclude(outcome=IntakeRecord.Outcome.NOT_APPLIED)
    if listed.filter(Q(member__in=ours.values("member")) | Q(member_number__in=numbers)).exists():
        return True
    if later.full and later.profile_id == file.profile_id and ours.filter(ends_coverage=True).exists():
        return True
    stood = MemberChange.objects.filter(
        member=OuterRef("member"), version=OuterRef("version") - 1, applied=True, is_subscriber=True
    )
    arrivals = ours.filter(~Exists(stood.filter(family=OuterRef("family"))), is_subscriber=True)
    departures = ours.exclude(left_family_number="").values("left_family_number")
    moved = Q(family_number__in=departures, is_subscriber=True) | Q(left_family_number__in=departures)
    return theirs.filter(Q(family__in=arrivals.values("family")) | moved).exists()
