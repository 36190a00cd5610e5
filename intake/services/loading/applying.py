"""Apply: copy an admitted file's changes to the members, subscribers first."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import QuerySet

from engine import bulk
from engine.models import Batch, Run
from engine.runs import guards
from engine.runs.kinds import Counts, Done, Stage, Work
from engine.runs.leases import Lease
from intake.models import IntakeFile, IntakeRecord, MemberChange
from intake.rules.loading import family_groups, write_backs
from intake.rules.loading.entries import REJECTED, SUBSCRIBERS
from intake.services.loading.context import Load, group_guard
from intake.services.loading.linking import batches_of_groups, group_range
from intake.services.loading.previewing import reject_set_aside
from intake.signals import file_finished

OF_BATCH = "file_id = %s AND step = %s AND family_group BETWEEN %s AND %s"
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
WRITE_MEMBERS = f"""INSERT INTO intake_member
    (id, group_id, layout_id, added_by_id, number, family_id, is_subscriber, search_name, data, notes, version)
    SELECT member_id, %s, %s, %s, member_number, family_id, is_subscriber, search_name, "after", notes, version
    FROM intake_memberchange WHERE {OF_BATCH} AND last_of_step
    ON CONFLICT (id) DO UPDATE SET layout_id = excluded.layout_id, number = excluded.number,
        family_id = excluded.family_id, is_subscriber = excluded.is_subscriber, search_name = excluded.search_name,
        data = excluded.data, notes = excluded.notes, version = excluded.version, active = TRUE, former_number = NULL,
        added_by_id = CASE WHEN intake_member.active THEN intake_member.added_by_id ELSE excluded.added_by_id END"""
MARK_APPLIED = f"UPDATE intake_memberchange SET applied = TRUE WHERE {OF_BATCH}"


class Apply(Stage[Load]):
    def __init__(self, step: int, whom: str) -> None:
        self.step, self.name, self.label = step, whom, f"Applying {whom}"

    def batches(self, run: Run) -> Iterable[Work]:
        if self.step == SUBSCRIBERS and sum(run.counts.values()) > family_groups.MOST_RECORDS:
            bulk.refresh_statistics(MemberChange)
        return batches_of_groups(MemberChange.objects.filter(file=run.intake_file, step=self.step))

    def compute(self, lease: Lease) -> Load:
        return Load.of(lease.run)

    def store(self, lease: Lease, result: Load) -> Done:
        of_batch = (result.file.pk, self.step, *group_range(lease.batch))
        bulk.execute(MARK_APPLIED, *of_batch)
        bulk.execute(ADD_FAMILIES, result.group_id, *of_batch)
        if self.step == SUBSCRIBERS:
            bulk.execute(STAND_DOWN, *of_batch)
        bulk.execute(GIVE_UP_IDS, *of_batch)
        bulk.execute(WRITE_MEMBERS, result.group_id, result.file.profile_version_id, result.file.profile_id, *of_batch)
        return Done()

    def discard(self, batch: Batch) -> Counts:
        """Reject the records of a batch that staff gave up on. A family group's dependents go with its subscribers."""
        load, names = Load.of(batch.run), group_range(batch)
        changes = load.file.changes.filter(family_group__range=names, step__gte=self.step)
        records = load.file.records.filter(family_group__range=names, pk__in=changes.values("record"))
        counts = _take_out_of_totals(load, records)
        counts[REJECTED] += reject_set_aside(records.values_list("pk", "line"))
        changes.delete()
        return counts


def _take_out_of_totals(load: Load, records: QuerySet[IntakeRecord]) -> Counter[str]:
    values = [record.incoming["values"] for record in records]
    totals = write_backs.totals(load.schema, load.file_fields, values)
    less = {path: total.copy_negate() for path, total in totals.items()}
    load.note(totals=write_backs.added_up(load.locked_file().totals, less))
    counts: Counter[str] = Counter()
    counts.subtract(record.outcome for record in records)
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
