"""When retention may remove an enriched event's output."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q

from engine import retention
from engine.models import OutboxMessage
from enrichment.models import Event


def _published(before: datetime) -> Q:
    """Only events' outputs may go. The reply to a duplicate check is sent again when its request is repeated."""
    return Q(Exists(Event.objects.filter(reply=OuterRef("pk"))), due=False, error="", sent_at__lt=before)


def register() -> None:
    retention.add_file_owner(OutboxMessage, _published)
