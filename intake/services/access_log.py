"""For the access log: whom enrollment's rows are about, and what stands for a member."""

from collections.abc import Collection, Iterator

from django.db.models import Min, Q, QuerySet

from engine.access.people import REGISTER, Members, Trace
from engine.models import AccessMention, Company
from intake.models import GroupCustomer, IntakeFile, IntakeRecord, Member, MemberChange
from intake.services import member_search, record_blocks, records
from intake.services.definitions.profiles import find_group


def _with_id(text: str, companies: QuerySet[Company], group: str | None) -> list[int]:
    groups = GroupCustomer.objects.filter(company__in=companies) if group is None else [find_group(group, companies)]
    return member_search.with_id([each.pk for each in groups], text, or_family_number=False)


def _same_people(keys: Collection[int], companies: QuerySet[Company]) -> set[int]:
    """These members, and all that were merged with them or deactivated under one of their ids."""
    found: set[int] = set()
    wanted = Q(pk__in=keys, group__company__in=companies)
    # As values, or asking about a member would be logged as seeing the member.
    while (
        rows := Member.objects.filter(wanted).exclude(pk__in=found).values_list("pk", "group", "number", "merged_into")
    ):
        ids, groups, numbers, kept = (set(column) - {None} for column in zip(*rows, strict=True))
        found |= ids
        twins = Member.objects.filter(
            Q(merged_into__in=ids) | Q(former_number__in=numbers), group__in=groups, active=False
        )
        wanted = Q(pk__in=[*kept, *twins.values_list("pk", flat=True)])
    return found


def _traces(keys: Collection[int]) -> Iterator[Trace]:
    members = Member.objects.filter(pk__in=keys)
    changes = MemberChange.objects.filter(member__in=keys, applied=True)
    had = [*members.values_list("number", "former_number"), *changes.values_list("member_number", "left_number")]
    numbers = {number for pair in had for number in pair if number}
    groups = set(members.values_list("group", flat=True))
    files = IntakeFile.objects.filter(profile__group__in=groups).values("pk")
    # An entry mentions a record's member. These are the records that had none when they were seen.
    rejected = IntakeRecord.objects.filter(file__in=files, outcome="rejected", member_number__in=numbers)
    seen = {*keys, *rejected.values_list("pk", flat=True), *filter(None, changes.values_list("record", flat=True))}
    firsts = (rows.aggregate(first=Min("file__run__started_at"))["first"] for rows in (rejected, changes))
    since = min(filter(None, firsts), default=None)
    yield Trace("intake.member", keys)
    yield Trace("intake.intakerecord", seen)
    yield Trace("intake.groupcustomer", groups, since)
    yield Trace("engine.company", set(members.values_list("group__company", flat=True)), since)
    # Records have no index by member, so only the files that were exported are looked into.
    exported = set(AccessMention.objects.filter(kind="intake.intakefile", key__in=files).values_list("key", flat=True))
    changed_by = set(changes.values_list("file", flat=True))
    yield Trace("intake.intakefile", [file for file in exported if file in changed_by or _holds(file, keys, numbers)])


def _holds(file: int, keys: Collection[int], numbers: Collection[str]) -> bool:
    """Whether the file has a record of the member, or would end the member's coverage by leaving the member out."""
    return (
        IntakeRecord.objects.filter(Q(member__in=keys) | Q(member_number__in=numbers), file=file).exists()
        or MemberChange.objects.filter(file=file, member__in=keys).exists()
        or any(not set(numbers).isdisjoint(names.members) for _, names in record_blocks.names_of(file))
        or not set(keys).isdisjoint(records.members_of(IntakeFile(pk=file)))
    )


def _without_rows(ids: Collection[int]) -> Iterator[dict[str, int | None]]:
    for pk, file, number, member in records.places(ids):
        yield {
            "pk": pk,
            "file_id": file.pk,
            "number": number,
            "member": member,
            "file__run__company": file.run.company_id,
        }


REGISTER.declare(Member, "group__company", "pk")
REGISTER.declare(MemberChange, "file__run__company", "member")
REGISTER.declare(IntakeRecord, "file__run__company", "pk", "member", find=_without_rows)
REGISTER.members = Members(_with_id, _same_people)
REGISTER.tracers.append(_traces)
