"""Streams and events on the dashboard."""

from django.db.models import Q

from engine.admin.dashboard import Need, add_needs, add_to_menu
from enrichment.admin.streams import IN_TROUBLE
from enrichment.models import Event, Stream


@add_needs
def _needs() -> list[Need]:
    failed, retrying = (
        Q(status=status, stream__in=Stream.objects.all()) for status in (Event.Status.FAILED, Event.Status.RETRYING)
    )
    return [
        Need("Streams in trouble", "bad", Stream, IN_TROUBLE, "?status=in_trouble"),
        Need("Failed events", "bad", Event, failed, "?status__exact=failed"),
        Need("Events waiting for Reltio", "caution", Event, retrying, "?status__exact=retrying"),
    ]


add_to_menu(Event, Stream)
