"""When retention may remove the contents of a claim file, and the batches that converted its claims."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q

from claims.models import Claim, ClaimFile
from engine import retention


def finished(before: datetime) -> Q:
    later_runs = [Q(**{run: None}) | retention.closed(before, run) for run in ("conversion", "adjudication")]
    return Q(retention.closed(before), *later_runs, ~_has_open_claims())


def _has_open_claims() -> Q:
    undecided = Claim.objects.filter(row__file=OuterRef("pk"), status__in=[Claim.Status.NEW, Claim.Status.PENDED])
    return Q(to_adjudicate=True) | Q(Exists(undecided))


def register() -> None:
    # A claim's page reads from the conversion's batch which agent and node converted the claim.
    retention.keep_batches_of(Q(Exists(ClaimFile.objects.filter(_has_open_claims(), conversion=OuterRef("pk")))))
