"""The start of a preview: put each record in its family group, by the members as they now stand."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Count, QuerySet

from engine import bulk
from engine.models import Batch
from engine.runs import guards
from engine.runs.kinds import Done, Stage, Work, recounted
from engine.runs.leases import Lease
from formats.batching import packed
from intake.models import Family, IntakeFile, IntakeRecord, Member, MemberChange
from intake.rules.loading import family_groups
from intake.rules.members.ids import is_placeholder
from intake.services import former_ids
from intake.services.loading.context import BATCH_SIZE, PENDING, Load, group_guard

# A record's group before any is joined: the family that it names, or else its member's family, or else its member.
OWN_GROUP = """CASE WHEN r.family_number <> '' THEN r.family_number
    WHEN r.member_number = '' THEN r.family_group ELSE COALESCE(
    (SELECT f.number FROM intake_member m JOIN intake_family f ON f.id = m.family_id
     WHERE m.number = r.member_number AND m.group_id = %s), r.member_number) END"""

# Members who may change family: the file puts them in another than their own, or has them more than once.
# Their id joins in, since it becomes the family's number if they are made a subscriber without one.
MOVERS = """SELECT r.member_number, COALESCE(NULLIF(r.family_number, ''), f.number), f.number
    FROM intake_intakerecord r JOIN intake_member m ON m.number = r.member_number AND m.group_id = %s
    JOIN intake_family f ON f.id = m.family_id
    WHERE r.file_id = %s AND (r.family_number NOT IN ('', f.number)
        OR r.family_number = '' AND r.says_self AND NOT m.is_subscriber)"""
REPEATED = """SELECT member_number FROM intake_intakerecord WHERE file_id = %s AND member_number <> ''
    GROUP BY member_number HAVING COUNT(*) > 1 AND (MIN(family_number) <> MAX(family_number)
        OR MAX(CASE WHEN says_self AND family_number = '' THEN 1 ELSE 0 END) = 1)"""
# The family of each member who has a former id.
FORMER = f"""SELECT DISTINCT c.left_number, (SELECT number FROM intake_family WHERE id = m.family_id)
    FROM {former_ids.HOLDERS} AND m.group_id = %s"""
STORED = """SELECT m.number, f.number FROM intake_member m JOIN intake_family f ON f.id = m.family_id
    WHERE m.group_id = %s AND m.number {in_list}"""


class Links(NamedTuple):
    guard_version: int
    joined: dict[str, str]


class Link(Stage[Links]):
    name, label = "link", "Finding families"
    ordered = True

    def compute(self, lease: Lease) -> Links:
        load = Load.of(lease.run)
        version = guards.version(group_guard(load.group_id))  # Before any member is read.
        if sum(lease.run.counts.values()) > family_groups.MOST_RECORDS:
            bulk.refresh_statistics(IntakeRecord, Member, Family)
        return Links(version, family_groups.joined(_links(load)))

    def store(self, lease: Lease, result: Links) -> Done:
        load = Load.of(lease.run)
        file_id, group_id = load.file.pk, load.group_id
        load.file.staged_rows.all().delete()  # They are records now.
        previewed_before = PENDING not in lease.run.counts
        if previewed_before:
            load.file.changes.all().delete()
            load.file.records.update(outcome=PENDING, preview_problems=None, member=None, values=None)
        bulk.execute(
            f"UPDATE intake_intakerecord AS r SET family_group = {OWN_GROUP}"
            f" WHERE file_id = %s AND family_group <> {OWN_GROUP}",
            *(group_id, file_id, group_id),
        )
        bulk.execute_many(
            "UPDATE intake_intakerecord SET family_group = %s WHERE file_id = %s AND family_group = %s",
            [(root, file_id, family_group) for family_group, root in result.joined.items()],
        )
        load.note(preview_sequence=result.guard_version, totals={}, doubts={})
        return Done(recounted(lease.run, {PENDING: sum(lease.run.counts.values())}))


def _links(load: Load) -> Iterator[tuple[str, str]]:
    for member, stated, stored in bulk.select(MOVERS, load.group_id, load.file.pk):
        yield from [(member, stated), (member, stored)]
    former, corrected = bulk.select(FORMER, load.group_id), list(_corrections(load))
    yield from former + corrected
    if corrected:
        in_list, numbers = bulk.one_of([old for old, _ in corrected])
        yield from bulk.select(STORED.format(in_list=in_list), load.group_id, numbers)
    repeated = [row[0] for row in bulk.select(REPEATED, load.file.pk) + former + corrected]
    if repeated:
        in_list, numbers = bulk.one_of(repeated)
        yield from bulk.select(
            f"SELECT DISTINCT member_number, {OWN_GROUP} FROM intake_intakerecord r"
            f" WHERE file_id = %s AND member_number {in_list}",
            *(load.group_id, load.file.pk, numbers),
        )


def _corrections(load: Load) -> Iterator[tuple[str, str]]:
    """Each id that an NM1*70 calls incorrect, with its record's member id and family number."""
    if load.file.format not in (IntakeFile.Format.X12, IntakeFile.Format.CORRECTION):
        return
    records = load.file.records.filter(incoming__has_key="incorrect")
    for incoming, *names in records.values_list("incoming", "member_number", "family_number").iterator():
        if (old := incoming["incorrect"]["id"]) and old != names[0] and not is_placeholder(old):
            yield from ((old, name) for name in names if name)


def batches_of_groups(rows: QuerySet[IntakeRecord] | QuerySet[MemberChange]) -> Iterator[Work]:
    """Batches that name their family groups in the database's order, so that each is one range of the index."""
    sizes = rows.order_by("family_group").values_list("family_group").annotate(Count("pk"))
    names: list[str]
    for names in packed(sizes.iterator(), BATCH_SIZE.get()):
        yield Work(len(names), {"family_groups": names})


def group_range(batch: Batch) -> tuple[str, str]:
    names = batch.payload["family_groups"][batch.part]
    return names[0], names[-1]
