"""Sending a stream's outputs from the outbox to its queue or file."""

from pathlib import Path

from django.db import transaction

from engine import leasing, test_hooks
from engine.errors import Refused
from engine.files.storage import open_stored
from engine.messages import outbox
from enrichment.models import Event, Stream
from enrichment.services import sqs
from enrichment.services.outputs import output_files
from enrichment.services.streams import configuration_of

LINES_AT_ONCE = 200
LEASE_SECONDS = 30  # The time-outs of one send must add up to less.
RETRY_SECONDS = 2


def send_some(stream: Stream) -> bool:
    """Send some due outputs, and say whether to call again at once. A failure is noted on the stream, and retried."""
    addresses = configuration_of(stream).addresses
    claim = outbox.claim_by_key(
        stream.channel, LEASE_SECONDS, sqs.AT_ONCE if addresses.output_is_queue else LINES_AT_ONCE
    )
    if claim is None:
        return False
    try:
        if not addresses.output:
            raise Refused("The configuration has no output.")
        if addresses.output_is_queue:
            trouble = _to_queue(claim, addresses.output)
        else:
            output_files.append(claim, Path(addresses.output))
            trouble = ""
    except Refused as refusal:
        trouble = str(refusal)
        leasing.end(claim.held, retry_in=RETRY_SECONDS, error=trouble)
    Stream.objects.filter(pk=stream.pk).exclude(output_trouble=trouble).update(output_trouble=trouble)
    return not trouble


def _to_queue(claim: outbox.Claim, url: str) -> str:
    outputs = [sqs.Output(outbox.stable_id(each), each.key, open_stored(each.stored).read()) for each in claim.messages]
    failures, trouble = sqs.send(url, outputs), ""
    test_hooks.reach("reply sent")
    sent = [each for each in claim.messages if outbox.stable_id(each) not in failures]
    outbox.mark_sent(claim.only(sent), headers={})
    for message, output in zip(claim.messages, outputs, strict=True):
        if (failure := failures.get(output.id)) and failure.permanent:
            with transaction.atomic():
                if leasing.end(claim.only([message]), due=False, error=failure.cause):
                    its_event = Event.objects.filter(reply=message)
                    its_event.update(status=Event.Status.FAILED, cause=failure.cause, reply=None, output="")
        elif failure:
            trouble = failure.cause
            leasing.end(claim.only([message]), retry_in=RETRY_SECONDS, error=trouble)
    return trouble
