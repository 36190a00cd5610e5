"""The start of a preview: sort the records into family groups, by the members as they now stand."""

from collections.abc import Collection
from typing import NamedTuple

from engine import bulk
from engine.runs import guards
from engine.runs.kinds import Done, Stage, Work, recounted
from engine.runs.leases import Lease
from intake.models import StagedRows
from intake.rules.loading.family_groups import Grouping
from intake.services import former_ids, record_blocks
from intake.services.loading.context import BATCH_SIZE, PENDING, PREVIEW, Load, group_guard

# The family of each member who has a former id.
FORMER = f"""SELECT DISTINCT c.left_number, (SELECT number FROM intake_family WHERE id = m.family_id)
    FROM {former_ids.HOLDERS} AND m.group_id = %s"""
# Adding 0 to the group's id makes PostgreSQL go by the numbers, whatever its statistics say.
STORED = """SELECT m.number, (SELECT number FROM intake_family WHERE id = m.family_id), m.is_subscriber
    FROM intake_member m WHERE m.group_id + 0 = %s AND m.number {in_list}"""


class Links(NamedTuple):
    load: Load
    guard_version: int
    grouping: Grouping


class Link(Stage[Links]):
    name, label = "link", "Finding families"
    ordered = True

    def compute(self, lease: Lease) -> Links:
        load, grouping = Load.of(lease.run), Grouping()
        version = guards.version(group_guard(load.group_id))  # Before any member is read.
        for first, names in record_blocks.names_of(load.file.pk):
            lease.renew()
            grouping.add(first, names, families_of(load.group_id, names.members))
        corrected = [(old, family) for old, (family, _) in families_of(load.group_id, grouping.incorrect).items()]
        grouping.join(bulk.select(FORMER, load.group_id) + corrected)
        return Links(load, version, grouping)

    def store(self, lease: Lease, result: Links) -> Done:
        result.load.delete(StagedRows, *PREVIEW)  # The rows are records now, and the file may have been previewed.
        result.load.note(preview_sequence=result.guard_version, totals={}, doubts={})
        work = (Work(*batch) for batch in result.grouping.batches(BATCH_SIZE.get()))
        return Done(recounted(lease.run, {PENDING: sum(lease.run.counts.values())}), work)


def families_of(group_id: int, numbers: Collection[str]) -> dict[str, tuple[str, bool]]:
    """By member id, the number of each stored member's family, and whether the member is its subscriber."""
    in_list, listed = bulk.each_text(numbers)
    rows = bulk.select(STORED.format(in_list=in_list), group_id, listed) if numbers else ()
    return {number: (family, is_subscriber) for number, family, is_subscriber in rows}
