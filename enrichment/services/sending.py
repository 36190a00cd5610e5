"""From the outbox to a stream's output."""

from pathlib import Path

from django.db import transaction

from engine import hooks
from engine.errors import Refused
from engine.files.storage import open_stored
from engine.messages import outbox
from engine.messages.outbox_rounds import Round
from enrichment.models import Event, Stream
from enrichment.services import output_files, sqs
from enrichment.services.streams import configuration_of

LINES_AT_ONCE = 200


def send_some(stream: Stream) -> bool:
    """Whether it is worth calling again at once. What fails is put off, and noted on the stream."""
    addresses = configuration_of(stream).addresses
    taken = Round(stream.channel, sqs.AT_ONCE if addresses.output_is_queue else LINES_AT_ONCE)
    if not taken.messages:
        return False
    try:
        if not addresses.output:
            raise Refused("The configuration has no output.")
        if addresses.output_is_queue:
            trouble = _to_queue(taken, addresses.output)
        else:
            output_files.append(taken, Path(addresses.output))
            trouble = ""
    except Refused as refusal:
        taken.put_off(taken.messages, trouble := str(refusal))
    Stream.objects.filter(pk=stream.pk).exclude(output_trouble=trouble).update(output_trouble=trouble)
    return not trouble


def _to_queue(taken: Round, url: str) -> str:
    parcels = [sqs.Parcel(outbox.stable_id(each), each.key, open_stored(each.stored).read()) for each in taken.messages]
    failures, trouble = sqs.send(url, parcels), ""
    hooks.reach("reply sent")
    taken.sent([each for each, parcel in zip(taken.messages, parcels, strict=True) if parcel.id not in failures])
    for message, parcel in zip(taken.messages, parcels, strict=True):
        if (failure := failures.get(parcel.id)) and failure.lasting:
            with transaction.atomic():
                if taken.give_up(message, failure.cause):
                    its_event = Event.objects.filter(reply=message)
                    its_event.update(status=Event.Status.FAILED, cause=failure.cause, reply=None, output="")
        elif failure:
            taken.put_off([message], trouble := failure.cause)
    return trouble
