"""What needs a person. Each count is of the rows that its list shows to the same user."""

from collections.abc import Iterator
from typing import NamedTuple

from django.contrib import admin
from django.db.models import Model, Q
from django.http import HttpRequest
from django.urls import reverse

from claims.models import Claim, ClaimFile
from dedupe.models import Unit
from engine.admin.files.received import UNFINISHED
from engine.admin.ledgers import among, at_most, capped
from engine.admin.mail import INBOX_STATUSES, OUTBOX_STATUSES
from engine.files.drops import folders
from engine.models import Company, DropFolder, InboxMessage, Node, OutboxMessage, Run, Schedule
from engine.nodes import heartbeats
from enrichment.admin.streams import IN_TROUBLE
from enrichment.models import Event, Stream
from intake.models import IntakeFile, IntakeRecord
from intake.services.fixing.resolutions import TO_FIX
from revenue.models import Finding


class Need(NamedTuple):
    label: str
    tone: str
    model: type[Model]
    condition: Q
    address: str  # Of its list, from that of the model's.

    @property
    def url(self) -> str:
        return reverse(f"admin:{self.model._meta.app_label}_{self.model._meta.model_name}_changelist") + self.address


class Tile(NamedTuple):
    label: str
    tone: str
    number: str
    url: str


def needs() -> list[Need]:
    """What has broken comes before the day's work. Each condition is in the form that its table has an index for."""
    lost = list(heartbeats.lost().values_list("pk", flat=True))
    troubled = folders.troubles(Company.objects.all())
    return [
        Need("Dead nodes", "bad", Node, Q(pk__in=lost), f"?id__in={','.join(map(str, [0, *lost]))}"),
        Need("Stalled runs", "bad", Run, among(Run, Q(status=Run.Status.STALLED)), "?status=stalled"),
        Need("Streams in trouble", "bad", Stream, IN_TROUBLE, "?status=in_trouble"),
        Need("Drop folders in trouble", "bad", DropFolder, Q(pk__in=troubled), "?status=trouble"),
        Need(
            "Failed events",
            "bad",
            Event,
            Q(status=Event.Status.FAILED, stream__in=Stream.objects.all()),
            "?status__exact=failed",
        ),
        Need("Failed messages", "bad", InboxMessage, among(InboxMessage, INBOX_STATUSES["failed"]), "?status=failed"),
        Need(
            "Failing replies", "bad", OutboxMessage, among(OutboxMessage, OUTBOX_STATUSES["failing"]), "?status=failing"
        ),
        Need(
            "Failed schedules",
            "bad",
            Schedule,
            Q(outcome=Schedule.Outcome.FAILED, enabled=True),
            "?outcome__exact=failed&enabled__exact=1",
        ),
        Need(
            "Events waiting for Reltio",
            "caution",
            Event,
            Q(status=Event.Status.RETRYING, stream__in=Stream.objects.all()),
            "?status__exact=retrying",
        ),
        Need("Held enrollment files", "caution", IntakeFile, among(IntakeFile, UNFINISHED["held"]), "?status=held"),
        Need("Held claim files", "caution", ClaimFile, among(ClaimFile, UNFINISHED["held"]), "?status=held"),
        Need("Rejected records", "caution", IntakeRecord, among(IntakeRecord, TO_FIX), "?to_fix=yes"),
        Need("Pended claims", "caution", Claim, Q(status=Claim.Status.PENDED), "pended/"),
        Need("Claims with changed coverage", "caution", Claim, Q(reached_by__isnull=False), "reached/"),
        Need("Units with duplicates to review", "caution", Unit, Q(status=Unit.Status.IN_REVIEW), "queue/"),
        Need("New findings", "busy", Finding, Q(status=Finding.Status.NEW), "?status__exact=new"),
    ]


def tiles(request: HttpRequest) -> Iterator[Tile]:
    """One for each list that the user may see, even if it is empty."""
    for need in needs():
        model_admin = admin.site.get_model_admin(need.model)
        if model_admin.has_view_permission(request):
            count = at_most(model_admin.get_queryset(request).filter(need.condition))
            yield Tile(need.label, need.tone, capped(count) if count else "", need.url)
