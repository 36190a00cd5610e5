"""A run of events: fetch and map them side by side, then send what is due.

Every command loads this module, so each stage imports what only it needs.
"""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context

from django.db.models import QuerySet

from engine.errors import Refused
from engine.models import Batch, Run
from engine.runs import guards
from engine.runs.kinds import Counts, Done, Kind, Stage, Work, in_batches
from engine.runs.leases import Lease
from engine.system_settings import Setting
from enrichment.models import Event, Stream
from enrichment.services.outputs import publishing

BATCH_SIZE = Setting("EnrichmentBatchSize", 50, 1, 1000, "Events in one batch.")
AT_ONCE = Setting(
    "EnrichmentConcurrency",
    25,
    1,
    100,
    "How many events one worker fetches from Reltio at a time.",
    "Events fetched at once",
)


def key_of(stream_id: int) -> str:
    return f"stream {stream_id}"


def _stream_of(run: Run) -> Stream:
    return Stream.objects.get(pk=run.subject_id)


def _pending(run: Run, batch: Batch | None = None) -> QuerySet[Event]:
    events = Event.objects.filter(run=run, status=Event.Status.PENDING).order_by("pk")
    return events.filter(pk__in=batch.payload["events"][batch.part]) if batch else events


class Enrich(Stage[list[Event]]):
    name, label = "enrich", "Enriching events"

    def batches(self, run: Run) -> Iterator[Work]:
        return in_batches("events", list(_pending(run).values_list("pk", flat=True)), BATCH_SIZE.get())

    def compute(self, lease: Lease) -> list[Event]:
        from enrichment.rules.configuration.reader import read_configuration
        from enrichment.services.outputs.building import enrich
        from enrichment.services.reltio import outages
        from enrichment.services.reltio.client import client_for
        from enrichment.services.streams import in_force

        stream = _stream_of(lease.run)
        record, events = in_force(stream), list(_pending(lease.run, lease.batch))
        configuration, threads = read_configuration(record.text), ThreadPoolExecutor(AT_ONCE.get())
        client = client_for(configuration.addresses)
        failed_requests = client.failed_requests
        try:
            started = [threads.submit(copy_context().run, enrich, configuration, event) for event in events]
            while wait(started, 1).not_done:
                lease.renew()
                if client.failed_requests != failed_requests:  # Readers stop at once, while the threads still try.
                    failed_requests = client.failed_requests
                    outages.note(stream)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        if met := [outage.seconds for each in started if (outage := each.result())]:
            outages.note(stream, max(met))
        for event in events:
            event.version = record
        return events

    def store(self, lease: Lease, result: list[Event]) -> Done:
        guards.take([lease.run.key])
        counts = Counter("enriched" if event.status == Event.Status.READY else str(event.status) for event in result)
        enriched, without_output = {}, []
        for event in result:
            if event.status == Event.Status.READY:
                enriched[event.pk] = event
            elif event.status == Event.Status.RETRYING:
                event.save(update_fields=["status", "cause", "retry_at"])
            elif event.reply_id:
                _keep_published(Event.objects.filter(pk=event.pk), event.cause)
            else:
                without_output.append(event)
        publishing.save(without_output, Event.RESULT)
        publishing.publish(_stream_of(lease.run), {event.dcr for event in result}, enriched)
        return Done({**counts, "pending": -len(result)})

    def discard(self, batch: Batch) -> Counts:
        failed = _fail(batch.run, _pending(batch.run, batch), f"Enriching the event kept failing. {batch.error}")
        return {"pending": -failed, "failed": failed}


def _fail(run: Run, events: QuerySet[Event], cause: str) -> int:
    dcrs = set(events.values_list("dcr", flat=True))
    failed = _keep_published(events, cause) + events.update(status=Event.Status.FAILED, cause=cause)
    publishing.publish(_stream_of(run), dcrs, {})
    return failed


def _keep_published(events: QuerySet[Event], cause: str) -> int:
    """Keep as published the events whose DCR could not be read again. As failed, they could be sent twice."""
    return events.filter(reply__isnull=False).update(
        status=Event.Status.PUBLISHED, cause=f"Its DCR could not be read again. {cause}"
    )


class Send(Stage[None]):
    """Sends the stream's due outputs. What cannot be sent now stays in the outbox, for the stream's next reader."""

    name, label = "send", "Sending outputs"

    def compute(self, lease: Lease) -> None:
        from enrichment.services.outputs import sending

        stream = _stream_of(lease.run)
        while sending.send_some(stream):
            lease.renew()

    def store(self, lease: Lease, result: None) -> Done:
        return Done()


class EnrichmentKind(Kind):
    name, label = "enrichment", "Enrichment of events"
    stages = (Enrich(), Send())

    def guards(self, run: Run) -> list[str]:
        return [run.key]

    def abandon(self, run: Run) -> Counts:
        counts = Counter(run.counts)
        counts["failed"] += counts.pop("pending", 0)
        _fail(run, _pending(run), f"Run {run.pk} was cancelled.")
        return +counts

    def resume(self, run: Run) -> Done:
        raise Refused("The run's unfinished events count as failed. Replay them from the list of events.")


ENRICHMENT = EnrichmentKind()
