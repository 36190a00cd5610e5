"""Turning a queue's messages into events, each counted once, and starting the runs that enrich them."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from operator import attrgetter

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from engine import bulk
from engine.errors import Refused
from engine.files.storage import open_stored
from engine.messages import inbox
from engine.models import InboxMessage, Run
from engine.runs import lifecycle
from enrichment.models import ChangeRequest, Event, Stream
from enrichment.rules.errors import EventError
from enrichment.rules.events import CREATED, digest_of, identity, read_event
from enrichment.services.enriching import ENRICHMENT, key_of
from formats.quoting import printable

CHANNEL = "enrichment"
LONGEST_LAG = timedelta(hours=1)
UNSENT = (Event.Status.FAILED, Event.Status.SKIPPED)
_ON_ARRIVAL = ("stream_id", "message_id", "body", "digest", "type", "dcr", "event_time", "run_id", *Event.RESULT)


def receive(stream: Stream, messages: Sequence[tuple[str, str]], actor: str) -> InboxMessage:
    """Store messages, each an id and a body, in the inbox. They may be deleted from the queue once this returns."""
    lines = "".join(json.dumps({"MessageId": name, "Body": body}) + "\n" for name, body in messages)
    return inbox.receive(CHANNEL, io.BytesIO(lines.encode()), f"the stream {stream}", actor, {"stream": stream.name})


def accept(message: InboxMessage, actor: str) -> Run:
    stream = Stream.objects.get(name=message.headers["stream"])
    events = [_event(stream, each["MessageId"], each["Body"]) for each in map(json.loads, open_stored(message.stored))]
    events.sort(key=lambda event: (event.event_time or 0, event.type != CREATED))  # SQS does not keep their order.
    with _starting(stream, f"{len(events):,} event{'s' * (len(events) != 1)} of {stream}", actor) as run:
        _mark_repeats(stream, events)
        for event in events:
            event.run = run
        bulk.insert(Event, _ON_ARRIVAL, map(attrgetter(*_ON_ARRIVAL), events))
        run.counts = dict(Counter(str(event.status) for event in events))
    return run


def _starting(stream: Stream, title: str, actor: str) -> AbstractContextManager[Run]:
    """Start a run of the stream. Runs start one at a time, so two copies of an event cannot both count as the first."""
    return lifecycle.starting(ENRICHMENT, stream.company, stream, title, actor, key_of(stream.pk))


def _event(stream: Stream, message_id: str, body: str) -> Event:
    kept = body.replace("\0", "␀").encode(errors="replace").decode()
    event = Event(stream=stream, message_id=printable(message_id, 100), body=kept)
    try:
        incoming = read_event(body)
        event.type, event.dcr, event.event_time = incoming.type, incoming.dcr, incoming.time
        event.digest = identity(incoming, message_id)
    except EventError as error:
        event.status, event.cause, event.digest = Event.Status.FAILED, str(error), digest_of(body)
    return event


def _mark_repeats(stream: Stream, events: list[Event]) -> None:
    """Mark the events that the stream has had before. A copy of one that gave no output is tried in its place."""
    earlier = stream.events.filter(digest__in=[event.digest for event in events]).exclude(status=Event.Status.REPEATED)
    earlier.filter(status__in=[*UNSENT, Event.Status.DISMISSED]).update(
        status=Event.Status.REPEATED, cause="The event gave no output, and came again. The later copy took its place."
    )
    firsts = {digest: f"It repeats event {pk}." for digest, pk in earlier.values_list("digest", "pk")}
    for event in events:
        if event.digest in firsts:
            event.status, event.cause = Event.Status.REPEATED, firsts[event.digest]
        firsts.setdefault(event.digest, "It repeats an event of its DCR that came with it.")


@transaction.atomic
def replay(events: QuerySet[Event], actor: str) -> list[Run]:
    """Enrich failed and skipped events again, with the configuration now in force and fresh data from Reltio."""
    from enrichment.services.streams import configuration_of  # Every command loads this module.

    started = []
    for stream in Stream.objects.filter(pk__in=events.values("stream")).order_by("pk"):
        mapped = Q(status=Event.Status.SKIPPED, type__in=list(configuration_of(stream).payloads))
        chosen = stream.events.filter(Q(status=Event.Status.FAILED) | mapped, pk__in=events.values("pk"))
        if chosen.exists():
            with _starting(stream, f"Replay of events of {stream}", actor) as run:
                run.counts = {"pending": chosen.update(status=Event.Status.PENDING, cause="", run=run)}
            started.append(run)
    if not started:
        raise Refused("Nothing to replay: only failed events can be, and skipped ones whose type now has a mapping.")
    return started


def read_again(stream: Stream, actor: str) -> None:
    """Enrich again the events for which Reltio gave an out-of-date DCR, unless a later event has caught up."""
    caught_up = ChangeRequest.objects.filter(stream=stream, uri=OuterRef("dcr"), state_time__gte=OuterRef("event_time"))
    events = stream.events.filter(Event.LAGGING, ~Exists(caught_up), received_at__gt=Now() - LONGEST_LAG)
    _enrich_again(stream, events, f"Another look at DCRs of {stream}", actor)


def retry(stream: Stream, actor: str) -> None:
    """Enrich again the events that met an outage. Call it once Reltio answers again."""
    events = stream.events.filter(status=Event.Status.RETRYING, retry_at__lte=Now())
    _enrich_again(stream, events, f"Retry of events of {stream}", actor)


def _enrich_again(stream: Stream, events: QuerySet[Event], title: str, actor: str) -> None:
    if events.exists():
        with _starting(stream, title, actor) as run:
            run.counts = {"pending": events.update(status=Event.Status.PENDING, run=run)}
