"""Staff's corrections of who a member is: another id, or the merge of two members who are one person.

Each is stored as a small file of its own, which is applied at once. So it stands in the members' history, and takes
its place in the order of the group customer's files, on which admission and reversal rely.
"""

from dataclasses import dataclass
from typing import Any

import orjson
from django.db import transaction
from django.db.models.functions import Now

from engine.errors import Refused
from engine.files import storage
from engine.models import Run
from engine.runs import guards, lifecycle
from formats.values import Invalid
from intake.models import Family, IntakeFile, Member, MemberChange
from intake.rules.loading.entries import CHANGED, SUBSCRIBERS
from intake.rules.members import merging
from intake.rules.members.data import value_of, with_value
from intake.rules.members.ids import canonical_id, is_placeholder
from intake.rules.readers.records import Data
from intake.services import covered, former_ids, records
from intake.services.definitions.layouts import schema_of, schemas_by_group
from intake.services.definitions.profiles import source_of
from intake.services.loading.applying import Finish
from intake.services.loading.context import group_guard
from intake.services.loading.kind import LOAD
from intake.services.loading.reversal import check_none_applying
from intake.signals import file_finished, members_merged, members_merging, merge_previewed


@dataclass
class Proposal:
    """What a correction would do. The first change is that of the member who is corrected or kept."""

    title: str  # It holds no sensitive value.
    changes: list[MemberChange]
    duplicate: Member | None = None

    @property
    def versions(self) -> str:
        """Stands for the members as staff saw them in the preview."""
        return ",".join(f"{change.member_id}.{change.version}" for change in self.changes)


def propose_id(member: Member, text: str) -> Proposal:
    """Give a member another id. A family that is numbered by its subscriber's id takes the new one too."""
    _check_active(member)
    try:
        number = canonical_id(schema_of(member.layout).member_id.clean(text, []))
    except Invalid as invalid:
        raise Refused(f"The id {invalid}") from None
    if is_placeholder(number):
        raise Refused("That is a placeholder, like one repeated digit, which many could share. Give the real id.")
    if number == member.number:
        raise Refused("The member has that id already.")
    if holder := Member.objects.filter(group=member.group_id, number=number).first():
        raise Refused(f"{holder} has that id. If the two are one person, merge them. If not, correct that id first.")
    family, followers = member.family, []
    if member.is_subscriber and family.number == member.number:
        empty = Family(group_id=member.group_id, number=number)
        family = Family.objects.filter(group=member.group_id, number=number).first() or empty
        if family.pk and family.members.filter(active=True).exists():
            raise Refused("Another family has that id as its number, so this family cannot take it.")
        followers = _dependents(member)
    changes = [_change(member, number, family), *(_change(each, each.number, family) for each in followers)]
    return Proposal(f"The id of member {member.pk}, corrected", changes)


def propose_merge(kept: Member, duplicate: Member) -> Proposal:
    """Make one member of two. The duplicate's dependents join the kept member's family."""
    if kept == duplicate or kept.group_id != duplicate.group_id:
        raise Refused("A merge takes two members of one group customer.")
    _check_active(kept)
    _check_active(duplicate)
    followers = _dependents(duplicate) if duplicate.is_subscriber else []
    if followers and not kept.is_subscriber:
        raise Refused(f"{duplicate} is a subscriber, whose dependents would be left with none. Keep that member.")
    holdings = (merging.Holding(each.data, each.notes, each.added_by_id) for each in (kept, duplicate))
    data, notes = merging.merged(schemas_by_group([kept.group_id])[kept.group_id], *holdings)
    own = _change(kept, kept.number or duplicate.number, kept.family, data)
    own.notes = notes
    gone = _change(duplicate, duplicate.number, duplicate.family)
    gone.active, gone.is_subscriber = False, False
    gone.left_number = duplicate.number if kept.number else None
    changes = [own, gone, *(_change(each, each.number, kept.family) for each in followers)]
    return Proposal(f"Member {duplicate.pk} merged into member {kept.pk}", changes, duplicate)


def consequences(kept: Member, duplicate: Member) -> list[str]:
    """What other apps would do upon a merge, in sentences."""
    answers = merge_previewed.send(Member, **_pair(kept, duplicate))
    return [line for _, lines in answers for line in lines or ()]


@transaction.atomic
def correct_id(member: Member, text: str, actor: str, *, seen: str) -> IntakeFile:
    moment = _take_turn(member)
    return _apply(propose_id(Member.objects.get(pk=member.pk), text), moment, actor, seen)


@transaction.atomic
def merge(kept: Member, duplicate: Member, actor: str, *, seen: str) -> IntakeFile:
    moment = _take_turn(kept)
    return _apply(propose_merge(*(Member.objects.get(pk=each.pk) for each in (kept, duplicate))), moment, actor, seen)


def having_id(group_id: int, text: str) -> list[Member]:
    """The group customer's active members who have or had this id."""
    number = canonical_id(text.strip())
    members = Member.objects.filter(group=group_id, active=True)
    former = former_ids.member_ids(number)
    return list(members.filter(number=number)) or list(members.filter(pk__in=former))


def _check_active(member: Member) -> None:
    if not member.active:
        raise Refused(f"{member} is deactivated or merged, and cannot be changed.")


def _dependents(subscriber: Member) -> list[Member]:
    return list(subscriber.family.members.filter(active=True, is_subscriber=False).order_by("pk"))


def _pair(kept: Member, duplicate: Member) -> dict[str, Any]:
    people = covered.people([kept.pk, duplicate.pk])
    return {"company_id": kept.group.company_id, "kept": people[kept.pk], "duplicate": people[duplicate.pk]}


def _change(member: Member, number: str | None, family: Family, data: Data | None = None) -> MemberChange:
    """The unsaved change that gives a member this id and family, in each field that holds them."""
    data, layout = data or member.data, schema_of(member.layout)
    for schema in (layout, *schemas_by_group([member.group_id])[member.group_id]):
        for field, value in [(schema.member_id, number), (schema.subscriber_id, family.number)]:
            if field and value and (schema is layout or value_of(data, field)):
                data = with_value(data, field, value)
    return MemberChange(
        member=member,
        step=SUBSCRIBERS,
        last_of_step=True,
        version=member.version + 1,
        member_number=number,
        left_number=member.number if member.number != number else None,
        family=family,
        family_number=family.number,
        left_family_number=member.family.number if member.family.number != family.number else "",
        is_subscriber=member.is_subscriber,
        search_name=member.search_name,
        before=member.data,
        after=data,
        notes=member.notes,
        active=True,
        applied=True,
    )


def _take_turn(member: Member) -> int:
    """Lock the group customer's guard. A file that was previewed before now is previewed again, if it must be."""
    moment = guards.reserve(group_guard(member.group_id), 1)
    check_none_applying(member.group_id)
    return moment


def _apply(proposal: Proposal, moment: int, actor: str, seen: str) -> IntakeFile:
    if proposal.versions != seen:
        raise Refused("The members have changed since the preview. Look at it again.")
    own, duplicate = proposal.changes[0], proposal.duplicate
    member, family = own.member, own.family
    pair = _pair(member, duplicate) if duplicate else {}
    record_id = records.reserve_ids(1)
    if duplicate:
        members_merging.send(Member, **pair)
        Member.objects.filter(merged_into=duplicate).update(merged_into=member)
        Member.objects.filter(pk=duplicate.pk).update(merged_into=member, former_number=duplicate.number)
    file = _file(proposal, moment, actor)
    record = file.records.create(
        id=record_id,
        number=1,
        line=1,
        member=member,
        member_number=own.member_number or "",
        family_number=family.number,
        family_group=family.number,
        incoming={"values": with_value({}, schema_of(member.layout).member_id, own.member_number or "")},
        outcome=CHANGED,
    )
    if family.pk is None:
        family = Family.objects.create(id=record.pk, group_id=member.group_id, number=family.number)
    for change in sorted(proposal.changes, key=lambda change: change.active):  # The duplicate gives up its id first.
        change.file, change.record, change.family_group = file, record, family.number
        change.family = family if change.active else change.family
        change.save()
        Member.objects.filter(pk=change.member_id).update(
            number=change.member_number if change.active else None,
            family=change.family,
            is_subscriber=change.is_subscriber,
            data=change.after,
            notes=change.notes,
            version=change.version,
            active=change.active,
        )
    file_finished.send(IntakeFile, file=file)
    if duplicate:
        members_merged.send(Member, **pair)
    return file


def _file(proposal: Proposal, moment: int, actor: str) -> IntakeFile:
    """The file that records a correction, with a run that is already complete."""
    member, name = proposal.changes[0].member, f"{proposal.title} by {actor}"[:255]
    profile = member.layout.profile
    said = [{"member": each.member_id, "id": each.member_number, "active": each.active} for each in proposal.changes]
    [stored] = storage.store_many([orjson.dumps({"correction": name, "members": said})])
    run = Run.objects.create(
        kind=LOAD.name,
        company_id=member.group.company_id,
        title=name,
        started_by=actor,
        receipt=lifecycle.next_receipt(),
        status=Run.Status.COMPLETED,
        stage=Finish.name,
        counts={CHANGED: 1},
        ended_at=Now(),
    )
    file = IntakeFile.objects.create(
        name=name,
        stored=stored,
        run=run,
        format=IntakeFile.Format.CORRECTION,
        profile=profile,
        profile_version=member.layout,
        definition_version=source_of(profile),
        admission_sequence=moment,
        finish_sequence=moment,
    )
    Run.objects.filter(pk=run.pk).update(subject_model=file._meta.label_lower, subject_id=file.pk)
    return IntakeFile.objects.get(pk=file.pk)
