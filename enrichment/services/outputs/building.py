"""Building one event's output. It runs in a thread, and so must not use the database."""

import logging
from datetime import timedelta
from typing import Any

from django.utils import timezone

from engine.failures import describe
from enrichment.models import Event
from enrichment.rules.configuration.reader import Configuration
from enrichment.rules.documents import dump_json
from enrichment.rules.errors import EventError, Outage
from enrichment.rules.events import read_event, updated_time
from enrichment.rules.mapping import Inputs, apply
from enrichment.services.reltio.fetching import fetch
from formats.quoting import printable

LONGEST_WAIT = timedelta(minutes=10)
logger = logging.getLogger(__name__)


def enrich(configuration: Configuration, event: Event) -> Outage | None:
    """Set an event's output and status. Returns the outage that it met, if any. Other errors fail this event alone."""
    outage = None
    fetched: dict[str, Any] = {}
    event.output = event.cause = ""
    try:
        if (output := _output(configuration, event, fetched)) is None:
            event.status, event.cause = Event.Status.SKIPPED, f"{event.type} has no mapping."
        else:
            event.status, event.output = Event.Status.READY, dump_json(output)
        event.state_time = updated_time(fetched.get("dcr")) or event.event_time
        if event.state_time and event.event_time and event.state_time < event.event_time:
            event.cause = "Reltio gave an older state than the event tells of. It is read again for up to an hour."
    except Outage as error:
        outage, now = error, timezone.now()
        event.status, event.cause = Event.Status.RETRYING, printable(f"{error} Sluice tries again by itself.", 2000)
        event.retry_at = now + min((now - event.received_at) / 10, LONGEST_WAIT)  # Older events are retried less often.
    except EventError as error:
        event.status, event.cause = Event.Status.FAILED, printable(str(error), 2000)
    except Exception as error:
        logger.exception("Event %s failed.", event.pk)
        event.status, event.cause = Event.Status.FAILED, describe(error)
    event.inputs = dump_json(fetched) if fetched else ""
    return outage


def _output(configuration: Configuration, event: Event, fetched: dict[str, Any]) -> dict[str, Any] | None:
    document = read_event(event.body).document
    if (payload := configuration.payload_for(event.type)) is None:
        return None
    if not event.dcr:
        raise EventError("The event's object.uri is not that of a DCR, such as changeRequests/0Ab3xQ1.")
    fetch(configuration, payload, document, event.dcr, fetched)
    return apply(payload, Inputs(document, **fetched))
