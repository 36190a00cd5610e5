"""What the stages of a claim file's load share."""

from django.db.models import QuerySet

from claims.models import ClaimFile, TransactionSet
from claims.rules.values import Fault
from engine.models import Run
from engine.system_settings import Setting

BATCH_SIZE = Setting("ClaimBatchSize", 500, 1, 5000, "Claims in one batch.")
PENDING, ACCEPTED, REJECTED, NOT_LOADED = "pending", "accepted", "rejected", "not_loaded"


def company_key(company_id: int) -> str:
    """A company's claim files are taken in and numbered in order of receipt."""
    return f"claims of company {company_id}"


def file_of(run: Run) -> ClaimFile:
    return ClaimFile.objects.select_related("stored").get(run=run)


def taken_sets(file: ClaimFile) -> QuerySet[TransactionSet]:
    sets = TransactionSet.objects.filter(group__interchange__file=file, group__interchange__taken=True)
    return sets.select_related("group__interchange").order_by("pk")


def claims_in(found: TransactionSet) -> int:
    return sum(claims for claims, _ in found.pieces)


def envelope_faults(found: TransactionSet) -> list[Fault]:
    return [*found.group.interchange.envelope["faults"], *found.group.envelope["faults"], *found.envelope["faults"]]
