"""Enriched events go to the outbox, each DCR's in order of receipt, and never an older state after a newer."""

from collections.abc import Collection

from engine import bulk, outbox_rounds
from engine.outbox_rounds import Note
from enrichment.models import ChangeRequest, Event, Stream
from enrichment.rules.events import CREATED, State

SUPERSEDED = "A newer state of its DCR had already been published."


def publish(stream: Stream, dcrs: Collection[str]) -> None:
    """Call it in a transaction that has the stream's guard, whenever events of these DCRs stop being pending."""
    known = ChangeRequest.objects.filter(stream=stream, uri__in=dcrs)
    newest = {uri: State(*state) for uri, *state in known.values_list("uri", *State._fields)}
    behind, published, superseded, as_sent = set(), [], [], []
    events = stream.events.filter(dcr__in=dcrs, status__in=Event.OPEN)
    for event in events.defer("body", "inputs").order_by("pk"):
        state, last = State(event.event_time, event.state_time, event.type != CREATED), newest.get(event.dcr, State())
        if event.status == Event.Status.PENDING or event.dcr in behind:
            behind.add(event.dcr)  # Or which events are superseded would depend on which batch ends first.
        elif event.reply_id and (state.is_behind(last) or state.state_time == last.state_time):
            as_sent.append(event.pk)  # It was read again, and has nothing newer to tell.
        elif state.is_behind(last):
            superseded.append(event.pk)
        else:
            newest[event.dcr] = state.after(last)
            published.append(event)
    Event.objects.filter(pk__in=superseded).update(status=Event.Status.SUPERSEDED, cause=SUPERSEDED)
    Event.objects.filter(pk__in=as_sent).update(status=Event.Status.PUBLISHED)
    _post(stream, published)
    ChangeRequest.objects.bulk_create(
        [ChangeRequest(stream=stream, uri=uri, **newest[uri]._asdict()) for uri in {each.dcr for each in published}],
        update_conflicts=True,
        unique_fields=["stream", "uri"],
        update_fields=State._fields,
    )


def _post(stream: Stream, events: list[Event]) -> None:
    notes = [Note(f"{event.type} of {event.dcr}", event.dcr, event.output.encode()) for event in events]
    replies = outbox_rounds.post(stream.channel, stream.company_id, notes)
    rows = [(Event.Status.PUBLISHED.value, reply.pk, event.pk) for event, reply in zip(events, replies, strict=True)]
    bulk.update(Event, ["status", "reply_id"], rows)
