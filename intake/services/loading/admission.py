"""Admission: a previewed file is held, waits, is previewed again, or is admitted to change members.

A file is admitted only if no other file has changed its members since its preview, or is about to change them.
So an admitted file's changes are applied exactly as previewed, and files have the effect of loading one by one.
"""

from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import QuerySet

from engine import bulk
from engine.models import Run
from engine.runs.kinds import Done, Stage
from engine.runs.leases import Lease
from intake.models import IntakeFile
from intake.services.loading import holding
from intake.services.loading.applying import write_back
from intake.services.loading.context import Load, group_guard
from intake.services.loading.linking import Link

# The member ids and family numbers that one file's records rest on, and those that another's changes touch.
OVERLAP = """SELECT 1 FROM (
    SELECT name FROM (
        SELECT member_number AS name FROM intake_intakerecord WHERE file_id = %s
        UNION ALL SELECT family_number FROM intake_intakerecord WHERE file_id = %s
        UNION ALL SELECT f.number FROM intake_intakerecord r
            JOIN intake_member m ON m.number = r.member_number AND m.group_id = %s
            JOIN intake_family f ON f.id = m.family_id WHERE r.file_id = %s
    ) AS read_by_one
    INTERSECT SELECT name FROM (
        SELECT member_number AS name FROM intake_memberchange WHERE file_id = %s
        UNION ALL SELECT family_number FROM intake_memberchange WHERE file_id = %s
        UNION ALL SELECT left_family_number FROM intake_memberchange WHERE file_id = %s
    ) AS written_by_other
) AS shared WHERE name <> '' LIMIT 1"""


class Verdict(NamedTuple):
    load: Load
    done: Done
    turn: int | None = None
    admission_sequence: int | None = None
    holds: Mapping[str, int] = {}
    notice: str = ""


class Admission(Stage[Verdict]):
    name, label = "admission", "Admission"

    def compute(self, lease: Lease) -> Verdict:
        now = lease.guard(group_guard(Load.of(lease.run).group_id)) + 1
        load = Load.of(lease.run)
        holds = holding.unanswered(load, lease.renew)
        reasons = " ".join(hold.reason for hold in holds)
        if load.file.dry_run:
            return Verdict(load, Done(complete=True), notice=reasons and f"A real load would be held. {reasons}")
        if holds:
            return Verdict(load, Done(hold=reasons), holds={hold.kind: hold.size for hold in holds})
        # A file that has to wait or be previewed again keeps its turn, so later files cannot keep overtaking it.
        turn = load.file.turn or now
        others = other_files(load).select_related("run")
        for other in others.filter(turn__lt=turn, run__status__in=Run.UNDER_WAY).order_by("-turn"):
            if other.admission_sequence is None or _overlaps(load, other):
                return Verdict(load, Done(back_to=self.name, after=other.run), turn)
        for other in others.filter(finish_sequence__gt=load.file.preview_sequence):
            lease.renew()
            if _overlaps(load, other):
                return Verdict(load, Done(back_to=Link.name), turn)
        return Verdict(load, Done(), turn, admission_sequence=now)

    def store(self, lease: Lease, result: Verdict) -> Done:
        result.load.note(turn=result.turn, admission_sequence=result.admission_sequence, holds=result.holds)
        if result.notice:
            result.load.note(notices=[*result.load.file.notices, result.notice])
        if result.done.complete:
            write_back(result.load)
        return result.done


def other_files(load: Load) -> QuerySet[IntakeFile]:
    return IntakeFile.objects.filter(profile__group=load.group_id).exclude(pk=load.file.pk)


def _overlaps(load: Load, other: IntakeFile) -> bool:
    if load.file.full:  # It rests on every member, by listing them or not.
        return other.changes.exists()
    mine = load.file.pk
    return bool(bulk.select(OVERLAP, mine, mine, load.group_id, mine, other.pk, other.pk, other.pk))
