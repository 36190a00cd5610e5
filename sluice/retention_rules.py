"""What retention may remove. Whatever is not named here as finished with is kept."""

from datetime import datetime
from typing import Any

from django.db.models import Exists, ForeignObjectRel, OuterRef, Q, QuerySet

from claims.models import N837, Claim, ClaimFile
from engine.models import Batch, InboxMessage, Node, OutboxMessage, Run, StoredFile
from engine.nodes import heartbeats
from enrichment.models import Event
from intake.models import IntakeFile, IntakeRecord
from revenue.models import ExportChunk, ImportFile

CLOSED = (Run.Status.COMPLETED, Run.Status.REFUSED)  # A cancelled run can be retried.


def files(company_id: int, before: datetime) -> QuerySet[StoredFile]:
    """Those that the company has finished with, and that no owner of any company needs."""
    finished = _finished_owners(before)
    found, ours = StoredFile.objects.filter(removed_at=None, stored_at__lt=before), Q()
    for owners, company in finished.values():
        ours |= Q(Exists(owners.filter(stored=OuterRef("pk"), **{company: company_id})))
    # A file that was refused as it came, or the spare of two that were stored at once. A run's own has no owner either.
    unowned = ~Q(Exists(Run.objects.filter(status__in=Run.OPEN, started_at__lte=OuterRef("stored_at"))))
    for relation in StoredFile._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel) and relation.related_name != "chunks":
            model = relation.field.model
            needy = model._default_manager.filter(**{relation.field.name: OuterRef("pk")})
            unowned &= ~Q(Exists(needy))
            if model in finished:
                needy = needy.filter(~Exists(finished[model][0].filter(pk=OuterRef("pk"))))
            found = found.filter(~Exists(needy))
    return found.filter(ours | unowned)


def batches(company_id: int, before: datetime) -> QuerySet[Batch]:
    """A claim's page tells from its batch where it was converted, so that stays while the file has open claims."""
    in_use = Exists(ClaimFile.objects.filter(_has_open_claims(), conversion=OuterRef("pk")))
    runs = Run.objects.filter(~in_use, company=company_id, status__in=CLOSED, ended_at__lt=before)
    return Batch.objects.filter(run__in=runs)


def stopped_nodes(before: datetime) -> QuerySet[Node]:
    gone = Node.objects.filter(status__in=[Node.Status.STOPPED, Node.Status.DEAD], heartbeat_at__lt=before)
    return gone.exclude(pk__in=heartbeats.lost().values("pk"))


def _finished_owners(before: datetime) -> dict[Any, tuple[QuerySet[Any], str]]:
    """By model: the rows that no longer need their file, and the path to their company."""

    def closed(run: str = "run") -> Q:
        return Q(**{f"{run}__status__in": CLOSED, f"{run}__ended_at__lt": before})

    handed_on = [Q(**{run: None}) | closed(run) for run in ("conversion", "adjudication")]
    # The reply to a duplicate check is given again when its message is repeated. An event's is not.
    outputs = OutboxMessage.objects.filter(Exists(Event.objects.filter(reply=OuterRef("pk"))))
    owners: list[tuple[QuerySet[Any], str]] = [
        (IntakeFile.objects.filter(closed(), ~_is_still_needed()), "run__company"),
        (ClaimFile.objects.filter(closed(), *handed_on, ~_has_open_claims()), "company"),
        (InboxMessage.objects.filter(closed(), run__status=Run.Status.COMPLETED, error=""), "company"),
        (outputs.filter(due=False, error="", sent_at__lt=before), "company"),
        (ImportFile.objects.filter(closed()), "company"),
        (ExportChunk.objects.filter(closed("task__run")), "task__company"),
    ]
    return {rows.model: (rows, company) for rows, company in owners}


def _is_still_needed() -> Q:
    """A dry run can be released, and whoever fixes a rejected record may want the file that it came in."""
    to_fix = IntakeRecord.objects.filter(file=OuterRef("pk"), outcome=IntakeRecord.Outcome.REJECTED, resolution=None)
    return Q(Q(dry_run=True) | Q(Exists(to_fix), reversed_at=None), run__status=Run.Status.COMPLETED)


def _has_open_claims() -> Q:
    waiting = N837.objects.filter(file=OuterRef("pk"), status=N837.Status.WAITING)
    undecided = Claim.objects.filter(row__file=OuterRef("pk"), status__in=[Claim.Status.NEW, Claim.Status.PENDED])
    return Q(Exists(waiting)) | Q(Exists(undecided))
