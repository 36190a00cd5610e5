"""Posting outputs to the outbox: each DCR's in order of receipt, and never an older state after a newer one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from operator import attrgetter

from django.db.models import Exists, F, OuterRef, Q
from django.db.models.lookups import Exact

from engine import bulk
from engine.files import storage
from engine.messages import outbox
from enrichment.models import ChangeRequest, Event, Stream
from enrichment.rules.events import CREATED, State

SUPERSEDED = "A newer state of its DCR had already been published."
UNCHANGED = "The event has no time, and its DCR as fetched gave the same output as an event of its type before."


def publish(stream: Stream, dcrs: Collection[str], enriched: Mapping[int, Event]) -> None:
    """Store the `enriched` events, and publish the ready events of these DCRs that no earlier event holds up.

    Call it whenever events stop being pending, in a transaction that has the stream's guard. An event that was
    published before has had its DCR read again, and its new result is stored only if that is published too.
    """
    known = ChangeRequest.objects.filter(stream=stream, uri__in=dcrs)
    newest = {uri: State(*state) for uri, *state in known.values_list("uri", *State._fields)}
    behind: set[str] = set()
    published: list[Event] = []
    changed: list[Event] = []
    # Adding 0 makes the database go by the DCRs, and not through all of the stream's open events.
    events = Event.objects.filter(Exact(F("stream") + 0, stream.pk), dcr__in=dcrs, status__in=Event.OPEN)
    for stored in events.defer("body", "inputs").order_by("pk"):
        event = enriched.get(stored.pk, stored)
        state, last = State(event.event_time, event.state_time, event.type != CREATED), newest.get(event.dcr, State())
        if event.status != Event.Status.READY:
            behind.add(event.dcr)  # Or which events are superseded would depend on which batch ends first.
            continue
        if event.reply_id and (event.dcr in behind or state.is_behind(last) or state.state_time == last.state_time):
            # The DCR was read again, and has no newer state yet.
            Event.objects.filter(pk=event.pk).update(status=Event.Status.PUBLISHED, cause=event.cause)
            continue
        if event.dcr in behind:
            pass  # It stays ready.
        elif state.is_behind(last):
            event.status, event.cause, event.output = Event.Status.SUPERSEDED, SUPERSEDED, ""
        elif event.event_time is None and _tells_nothing_new(stream, event, published):
            event.status, event.cause, event.output = Event.Status.REPEATED, UNCHANGED, ""
        else:
            newest[event.dcr] = state.after(last)
            published.append(event)
        changed.append(event)
    _post(stream, published)
    save([event for event in changed if event.pk in enriched], [*Event.RESULT, "reply_id"])
    waited = (event for event in changed if event.pk not in enriched and event.status != Event.Status.READY)
    save(waited, ["status", "cause", "output", "reply_id"])
    ChangeRequest.objects.bulk_create(
        [ChangeRequest(stream=stream, uri=uri, **newest[uri]._asdict()) for uri in {each.dcr for each in published}],
        update_conflicts=True,
        unique_fields=["stream", "uri"],
        update_fields=State._fields,
    )


def _tells_nothing_new(stream: Stream, event: Event, published: list[Event]) -> bool:
    """Whether an event with no time gives the same fetched state and output as the last event of its type."""
    just_now = (each for each in reversed(published) if (each.dcr, each.type) == (event.dcr, event.type))
    earlier = stream.events.filter(dcr=event.dcr, type=event.type, reply__isnull=False).defer("body", "inputs")
    last = next(just_now, None) or earlier.order_by("reply_id").last()
    return bool(last and (last.state_time, last.output) == (event.state_time, event.output) and event.inputs)


def _post(stream: Stream, events: list[Event]) -> None:
    files = storage.store_many([event.output.encode() for event in events])
    drafts = [
        outbox.Draft(f"{event.type} of {event.dcr}", {}, file, key=event.dcr)
        for event, file in zip(events, files, strict=True)
    ]
    replies = outbox.post(stream.channel, stream.company_id, *drafts)
    for event, reply in zip(events, replies, strict=True):
        event.status, event.reply_id = Event.Status.PUBLISHED, reply.pk


def save(events: Iterable[Event], columns: Sequence[str]) -> None:
    bulk.update(Event, columns, list(map(attrgetter(*columns, "pk"), events)))


def removable(before: datetime) -> Q:
    """The replies that retention may remove: only events' outputs, as a duplicate check's reply may be sent again."""
    return Q(Exists(Event.objects.filter(reply=OuterRef("pk"))), due=False, error="", sent_at__lt=before)
