"""A load as a kind of run, and what becomes of one that is stopped."""

from collections import Counter

from django.db.models import Count, Q, Sum

from engine.errors import Refused
from engine.models import Run
from engine.runs import guards
from engine.runs.kinds import Counts, Done, Kind, recounted
from intake.models import IntakeFile, IntakeRecord, StagedRows
from intake.rules.loading.entries import DEPENDENTS, LEFT_OUT, SUBSCRIBERS
from intake.services import records
from intake.services.loading.admission import Admission
from intake.services.loading.applying import ENDINGS, Apply, Finish
from intake.services.loading.context import Load, group_guard
from intake.services.loading.leaving_out import LeaveOut
from intake.services.loading.linking import Link
from intake.services.loading.previewing import Preview
from intake.services.loading.reading import Parse, Split
from intake.signals import file_finished

Outcome = IntakeRecord.Outcome


class LoadKind(Kind):
    name, label = "intake", "Enrollment file"
    stages = (
        Split(),
        Parse(),
        Link(),
        Preview(),
        LeaveOut(),
        Admission(),
        Apply(SUBSCRIBERS, "subscribers"),
        Apply(DEPENDENTS, "dependents"),
        Apply(LEFT_OUT, ENDINGS),
        Finish(),
    )

    def was_dry_run(self, run: Run) -> bool:
        return run.stage == Admission.name  # Any other load completes after admission.

    def guards(self, run: Run) -> list[str]:
        return [group_guard(Load.of(run).group_id)]

    def abandon(self, run: Run) -> Counts:
        """What has been applied stays, and the counts say how much that is."""
        load = Load.of(run)
        load.delete(StagedRows)
        accepted = load.file.records.exclude(outcome=Outcome.REJECTED)
        if load.file.admission_sequence is None:
            load.note(turn=None)
            load.file.plain_records.update(outcome=Outcome.NOT_APPLIED)
        else:
            load.note(finish_sequence=guards.version(group_guard(load.group_id)))
            records.give_rows_to_added(load.file)
            file_finished.send(IntakeFile, file=load.file)
            accepted = accepted.filter(pk__in=load.file.changes.filter(applied=False).values("record"))
        accepted.update(outcome=Outcome.NOT_APPLIED)
        counts = _recount(load)
        counts[Outcome.NOT_APPLIED] += sum(run.counts.values()) - counts.total()  # Those that were never previewed.
        return +counts

    def resume(self, run: Run) -> Done:
        load = Load.of(run)
        if load.file.reversed_at:
            raise Refused(f"File {load.file.pk} has been reversed. Load it as a new file.")
        since = Q(run__receipt__gt=run.receipt, turn__isnull=False)
        if load.file.admission_sequence is not None:
            since |= Q(admission_sequence__gt=load.file.finish_sequence) | Q(
                finish_sequence__gt=load.file.finish_sequence, reversed_at__isnull=False
            )
        others = IntakeFile.objects.filter(profile__group=load.group_id).exclude(pk=load.file.pk)
        if later := others.filter(since).first():
            raise Refused(f"File {later.pk} has been loaded since, and this one could undo it. Load it as a new file.")
        if load.file.admission_sequence is None:
            return Done(recounted(run, {}), back_to=Split.name)
        left = load.file.records.filter(outcome=Outcome.NOT_APPLIED)
        left.filter(pk__in=load.file.changes.filter(before__isnull=True).values("record")).update(outcome=Outcome.ADDED)
        left.update(outcome=Outcome.CHANGED)
        load.note(finish_sequence=None)
        return Done(recounted(run, _recount(load)))


def _recount(load: Load) -> Counter[str]:
    with_rows = Counter(dict(load.file.records.values_list("outcome").annotate(Count("pk"))))
    return with_rows + Counter(dict(load.file.plain_records.values_list("outcome").annotate(Sum("size"))))


LOAD = LoadKind()
