"""When retention may remove the contents of an enrollment file."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q

from engine import retention
from engine.models import Run
from intake.models import IntakeFile, IntakeRecord


def finished(before: datetime) -> Q:
    """A dry run can still be released, and whoever fixes a rejected record may want the file that it came in."""
    to_fix = IntakeRecord.objects.filter(file=OuterRef("pk"), outcome=IntakeRecord.Outcome.REJECTED, resolution=None)
    needed = Q(Q(dry_run=True) | Q(Exists(to_fix), reversed_at=None), run__status=Run.Status.COMPLETED)
    return retention.closed(before) & ~needed


def register() -> None:
    retention.add_file_owner(IntakeFile, finished, "run__company")
