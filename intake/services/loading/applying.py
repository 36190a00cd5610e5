"""Apply: copy an admitted file's changes to the members, subscribers first."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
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

ENDINGS = "endings"  # The last stage that applies changes.
OF_BATCH = "file_id = %s AND step = %s AND family_group BETWEEN %s AND %s"
SIZES = "SELECT family_group, COUNT(*) FROM intake_memberchange WHERE file_id = %s AND step = %s GROUP BY 1 ORDER BY 1"
NEEDS = f"SELECT MAX(version) > 1, COUNT(left_number) > 0 FROM intake_memberchange WHERE {OF_BATCH}"
LATER = """SELECT step, family_group, version > 1, left_number IS NOT NULL FROM intake_memberchange
    WHERE file_id = %s AND step > %s ORDER BY step, family_group LIMIT {}"""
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


class Part(NamedTuple):
    """The changes of one step to a range of family groups."""

    step: int
    first: str
    last: str
    alters_members: bool  # Otherwise it only adds some.
    corrects_ids: bool


class Applying(NamedTuple):
    load: Load
    parts: list[Part]
    through: str = ""  # The later stage, if any, up to which the batch does all the work.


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
        load, which = Load.of(lease.run), (self.step, *_group_range(lease.batch))
        own = Part(*which, *bulk.select(NEEDS, load.file.pk, *which)[0])
        if not lease.may_go_on() or (rest := _rest_if_small(load, self.step)) is None:
            return Applying(load, [own])
        # Finishing looks for claims on altered members. It waits until adjudication can see those members' new state.
        parts = [own, *rest]
        return Applying(load, parts, ENDINGS if any(part.alters_members for part in parts) else Finish.name)

    def store(self, lease: Lease, result: Applying) -> Done:
        load = result.load
        sequence = _finish_sequence(load) if result.through == Finish.name else None  # Guards are locked first.
        for part in result.parts:
            _apply(load, part)
        if sequence is not None:
            _finish(load, sequence)
        return Done(through=result.through)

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


def _rest_if_small(load: Load, step: int) -> list[Part] | None:
    """The changes of the later steps, or None if they are more than a batch."""
    most = BATCH_SIZE.get()
    if len(later := bulk.select_in_index_order(LATER.format(most + 1), load.file.pk, step)) > most:
        return None
    by_step = (zip(*changes, strict=True) for _, changes in groupby(later, key=itemgetter(0)))
    return [Part(steps[0], names[0], names[-1], any(alter), any(correct)) for steps, names, alter, correct in by_step]


def _apply(load: Load, part: Part) -> None:
    of_batch = load.file.pk, part.step, part.first, part.last
    bulk.execute(ADD_FAMILIES, load.group_id, *of_batch)
    if part.alters_members and part.step == SUBSCRIBERS:
        bulk.execute(STAND_DOWN, *of_batch)
    if part.corrects_ids:
        bulk.execute(GIVE_UP_IDS, *of_batch)
    owners = load.group_id, load.file.profile_version_id, load.file.profile_id
    bulk.execute(WRITE_MEMBERS if part.alters_members else ADD_MEMBERS, *owners, *of_batch)
    bulk.execute(MARK_APPLIED, *of_batch)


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
    """It needs a batch only if the last batch to apply changes did not finish the file."""

    name, label = "finish", "Finishing"

    def compute(self, lease: Lease) -> Load:
        return Load.of(lease.run)

    def store(self, lease: Lease, result: Load) -> Done:
        _finish(result, _finish_sequence(result))
        return Done()


def _finish_sequence(load: Load) -> int:
    return guards.reserve(group_guard(load.group_id), 1)


def _finish(load: Load, sequence: int) -> None:
    load.note(finish_sequence=sequence)
    write_back(load)
    file_finished.send(IntakeFile, file=load.file)


def write_back(load: Load) -> None:
    file = load.locked_file()
    written = write_backs.file_values(load.file_fields, load.run.counts, file.totals)
    load.note(values=file.values | written)
