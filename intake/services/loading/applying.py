"""Apply: copy an admitted file's changes to the members, subscribers first."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from engine import bulk
from engine.models import Batch, Run
from engine.runs import guards
from engine.runs.kinds import Counts, Done, Stage, Work
from engine.runs.leases import Lease
from formats.batching import packed
from intake.models import IntakeFile, IntakeRecord, MemberChange
from intake.rules.loading import family_groups, write_backs
from intake.rules.loading.entries import REJECTED, SUBSCRIBERS, UNCHANGED
from intake.rules.readers.records import Problem
from intake.services import records
from intake.services.loading.context import BATCH_SIZE, SET_ASIDE, Load, group_guard
from intake.signals import file_finished

OF_BATCH = "file_id = %s AND step = %s AND family_group BETWEEN %s AND %s"
SIZES = "SELECT family_group, COUNT(*) FROM intake_memberchange WHERE file_id = %s AND step = %s GROUP BY 1 ORDER BY 1"
NEEDS = f"SELECT MAX(version) > 1, COUNT(left_number) > 0 FROM intake_memberchange WHERE {OF_BATCH}"
# A family that is new has the id of the record that brings it.
ADD_FAMILIES = f"""INSERT INTO intake_family (id, group_id, number)
    SELECT family_id, %s, family_number FROM intake_memberchange WHERE {OF_BATCH} AND family_id = record_id
    ON CONFLICT (id) DO NOTHING"""
# One subscriber may leave a family and another take it over. The index that allows only one is checked row by row.
STAND_DOWN = f"""UPDATE intake_member SET is_subscriber = FALSE
    WHERE id IN (SELECT member_id FROM intake_memberchange WHERE {OF_BATCH} AND version > 1)"""
# In the same way, one member's id may be corrected and another member take it.
GIVE_UP_IDS = f"""UPDATE intake_member SET number = NULL
    WHERE id IN (SELECT member_id FROM intake_memberchange WHERE {OF_BATCH} AND left_number IS NOT NULL)"""
ADD_MEMBERS = f"""INSERT INTO intake_member
    (id, group_id, layout_id, added_by_id, number, family_id, is_subscriber, search_name, data, notes, version)
    SELECT member_id, %s, %s, %s, member_number, family_id, is_subscriber, search_name, "after", notes, version
    FROM intake_memberchange WHERE {OF_BATCH} AND last_of_step"""
WRITE_MEMBERS = f"""{ADD_MEMBERS}
    ON CONFLICT (id) DO UPDATE SET layout_id = excluded.layout_id, number = excluded.number,
        family_id = excluded.family_id, is_subscriber = excluded.is_subscriber, search_name = excluded.search_name,
        data = excluded.data, notes = excluded.notes, version = excluded.version, active = TRUE, former_number = NULL,
        added_by_id = CASE WHEN intake_member.active THEN intake_member.added_by_id ELSE excluded.added_by_id END"""
MARK_APPLIED = f"UPDATE intake_memberchange SET applied = TRUE WHERE {OF_BATCH}"


class Applying(NamedTuple):
    load: Load
    alters_members: bool  # Otherwise the batch only adds some.
    corrects_ids: bool


class Apply(Stage[Applying]):
    def __init__(self, step: int, whom: str) -> None:
        self.step, self.name, self.label = step, whom, f"Applying {whom}"

    def batches(self, run: Run) -> Iterator[Work]:
        """Batches that name their family groups in the database's order, so that each is one range of the index."""
        changing = sum(run.counts.values()) - run.counts.get(UNCHANGED, 0)
        if self.step == SUBSCRIBERS and changing > family_groups.MOST_RECORDS:
            bulk.refresh_statistics(MemberChange, "file_id", "step", "family_group", "left_number")
        names: list[str]
        for names in packed(bulk.stream(SIZES, run.subject_id, self.step), BATCH_SIZE.get()):
            yield Work(len(names), {"family_groups": names})

    def compute(self, lease: Lease) -> Applying:
        load = Load.of(lease.run)
        return Applying(load, *bulk.select(NEEDS, load.file.pk, self.step, *_group_range(lease.batch))[0])

    def store(self, lease: Lease, result: Applying) -> Done:
        load = result.load
        of_batch = load.file.pk, self.step, *_group_range(lease.batch)
        bulk.execute(ADD_FAMILIES, load.group_id, *of_batch)
        if result.alters_members and self.step == SUBSCRIBERS:
            bulk.execute(STAND_DOWN, *of_batch)
        if result.corrects_ids:
            bulk.execute(GIVE_UP_IDS, *of_batch)
        owners = load.group_id, load.file.profile_version_id, load.file.profile_id
        bulk.execute(WRITE_MEMBERS if result.alters_members else ADD_MEMBERS, *owners, *of_batch)
        bulk.execute(MARK_APPLIED, *of_batch)
        return Done()

    def discard(self, batch: Batch) -> Counts:
        """Reject the records of a batch that staff gave up on. A family group's dependents go with its subscribers."""
        load = Load.of(batch.run)
        records.give_rows_to_added(load.file)
        changes = load.file.changes.filter(family_group__range=_group_range(batch), step__gte=self.step)
        lost = list(load.file.records.filter(pk__in=changes.values("record")))
        counts = _take_out_of_totals(load, lost)
        counts[REJECTED] += len(lost)
        for record in lost:
            problems = [Problem(record.line, "", SET_ASIDE)]
            load.file.records.filter(pk=record.pk).update(
                outcome=REJECTED, preview_problems=problems, member=None, values=None
            )
        changes.delete()
        return counts


def _group_range(batch: Batch) -> tuple[str, str]:
    names = batch.payload["family_groups"][batch.part]
    return names[0], names[-1]


def _take_out_of_totals(load: Load, lost: list[IntakeRecord]) -> Counter[str]:
    values = [record.incoming["values"] for record in lost]
    totals = write_backs.totals(load.schema, load.file_fields, values)
    less = {path: total.copy_negate() for path, total in totals.items()}
    load.note(totals=write_backs.added_up(load.locked_file().totals, less))
    counts: Counter[str] = Counter()
    counts.subtract(record.outcome for record in lost)
    return counts


class Finish(Stage[Load]):
    name, label = "finish", "Finishing"

    def compute(self, lease: Lease) -> Load:
        return Load.of(lease.run)

    def store(self, lease: Lease, result: Load) -> Done:
        result.note(finish_sequence=guards.reserve(group_guard(result.group_id), 1))
        write_back(result)
        file_finished.send(IntakeFile, file=result.file)
        return Done()


def write_back(load: Load) -> None:
    file = load.locked_file()
    written = write_backs.file_values(load.file_fields, load.run.counts, file.totals)
    load.note(values=file.values | written)
