"""Streams and events on the dashboard."""

from django.db.models import Q

from engine.access.lacking import SUPERUSER
from engine.admin.dashboard import Need, Part, Step, Work, add_needs, add_to_menu, add_work
from enrichment.admin.events import BY_STREAM
from enrichment.models import Event, Stream
from enrichment.services.troubles import CHANGE_STREAM

_RETRYING = Q(status=Event.Status.RETRYING)

add_needs(
    Need("Paused streams", "caution", Stream, Q(paused=True), "?status=paused", CHANGE_STREAM),
    Need("Events waiting for Reltio", "caution", Event, _RETRYING, "?status__exact=retrying", CHANGE_STREAM),
)
add_work(
    Work(
        "Enrich Reltio's change events, and pass them on.",
        Event,
        [
            Step("Add a stream, with its mappings", Stream, "enrichment.add_stream"),
            Step("Give the stream its queues, so that the first event comes", Event, SUPERUSER, BY_STREAM, "", Stream),
        ],
    )
)
add_to_menu(Event)
add_to_menu(Stream, part=Part.SET_UP)
