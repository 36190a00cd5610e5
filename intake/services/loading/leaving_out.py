"""The end of a full file's preview: ending the coverage of the members whom no record is about."""

from collections.abc import Iterator

from engine import bulk
from engine.models import Run
from engine.runs.kinds import Done, Stage, Work, in_batches
from engine.runs.leases import Lease
from intake.models import Member, MemberChange
from intake.rules.loading.entries import DEPENDENTS, LEFT_OUT, Change
from intake.rules.loading.scratch import ScratchSet
from intake.rules.members.spans import Spans
from intake.services import records
from intake.services.loading.changes import change_rows, insert_changes
from intake.services.loading.context import BATCH_SIZE, Load

ACTIVE = "SELECT id FROM intake_member WHERE group_id = %s AND active"
# A record that staff discarded has no member, but may have its id.
NAMED_BY_REJECTED = """SELECT m.id FROM intake_intakerecord r
    JOIN intake_member m ON m.number = r.member_number AND m.group_id = %s
    WHERE r.file_id = %s AND r.outcome = 'rejected' AND COALESCE(r.member_id, 0) <> m.id"""


class LeaveOut(Stage[list[bulk.Row]]):
    name, label = "leave out", "Finding who is left out"

    def batches(self, run: Run) -> Iterator[Work]:
        if (load := Load.of(run)).file.full and load.schema.coverage_end:
            absent = ScratchSet(pk for (pk,) in bulk.stream(ACTIVE, load.group_id))
            absent.remove(records.members_of(load.file))
            absent.remove(pk for (pk,) in bulk.select(NAMED_BY_REJECTED, load.group_id, load.file.pk))
            yield from in_batches("members", absent, BATCH_SIZE.get())

    def compute(self, lease: Lease) -> list[bulk.Row]:
        load, ids = Load.of(lease.run), lease.batch.payload["members"][lease.batch.part]
        # A subscriber's record may have moved or ended them already.
        following = load.file.changes.filter(step=DEPENDENTS, member__in=ids, last_of_step=True)
        previewed = {change.member_id: change for change in following}
        members = Member.objects.filter(pk__in=ids).select_related("family").order_by("pk")
        endings = (_ending(load, member, previewed.get(member.pk)) for member in members)
        return change_rows(load.file.pk, list(filter(None, endings)))

    def store(self, lease: Lease, result: list[bulk.Row]) -> Done:
        insert_changes(result)
        return Done()


def _ending(load: Load, member: Member, previewed: MemberChange | None) -> Change | None:
    state = previewed or member
    before, family = (previewed.after, previewed.family_number) if previewed else (member.data, member.family.number)
    spans = Spans(load.schema, load.facts, before, state.notes, member.added_by_id or 0)
    spans.leave_out(())
    if (after := spans.result()) == before:
        return None
    return Change(
        record_id=None,
        family_group=previewed.family_group if previewed else family,
        step=LEFT_OUT,
        member_id=member.pk,
        version=state.version + 1,
        member_number=member.number,
        family_id=state.family_id,
        family_number=family,
        left_family_number="",
        is_subscriber=state.is_subscriber,
        search_name=state.search_name,
        before=before,
        after=after,
        notes=spans.kept_notes(),
        ends_coverage=True,
    )
