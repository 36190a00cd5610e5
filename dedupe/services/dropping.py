"""Messages that come by a drop folder, and their replies."""

from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from django.db.models import Exists, OuterRef
from django.db.models.functions import Now

from dedupe.models import Namespace, Request, Unit
from dedupe.rules.messages.envelopes import read_envelope
from dedupe.rules.messages.replies import as_text
from dedupe.services.refusing import draft_error
from dedupe.services.units import CHANNEL
from engine.errors import Refused, refusal
from engine.files.drops.folders import Handler, Outgoing
from engine.files.drops.sending import files_to_answer, search_since, was_sent
from engine.files.storage import open_stored
from engine.messages import inbox, outbox
from engine.models import DropFolder, DroppedFile, InboxMessage, OutboxMessage, Run
from formats.errors import FormatError

REPLY = "reply"


class Messages(Handler):
    label, sends_back = "Duplicate checks", True

    def take(self, folder: DropFolder, stream: BinaryIO, name: str, actor: str) -> tuple[InboxMessage, Run]:
        """A failed message stays out of the inbox, whose Replay would look for the namespace in every company."""
        try:
            namespace = read_envelope(stream, {}).usr["Namespace"]
        except FormatError as error:
            raise refusal(name, error) from None
        if not Namespace.objects.filter(name__iexact=namespace, company=folder.company_id).exists():
            raise Refused(
                f'{name}: {folder.company} has no namespace "{namespace}". Define it, or correct the message.'
            )
        message = inbox.receive(CHANNEL, stream, name, actor)
        if message.run is None or message.run.company_id != folder.company_id:
            raise Refused(message.error or f'{name}: The namespace "{namespace}" is not that of {folder.company}.')
        return message, message.run

    def answer_refusal(self, file: DroppedFile, stream: BinaryIO, cause: str) -> OutboxMessage | None:
        draft = draft_error(stream, {}, inbox.REFUSED, cause)
        return outbox.post(CHANNEL, file.folder.company_id, draft, due=False)[0] if draft else None

    def outgoing(self, folder: DropFolder) -> Iterator[Outgoing]:
        lately = OutboxMessage.objects.filter(made_at__gte=search_since(folder))
        replied = Unit.replies.through.objects.filter(outboxmessage__in=lately).values("unit")
        files = files_to_answer(folder, Request.objects.filter(unit__in=replied).values_list("run", flat=True))
        requests = Request.objects.filter(run__in=files.values("run"))
        errors = files.order_by().values("error_reply"), requests.values("message__error_reply")
        is_response = Exists(Request.objects.filter(reply=OuterRef("outboxmessage")))
        reviews = Unit.replies.through.objects.filter(~is_response, unit__in=requests.values("unit"))
        ids = requests.values("reply").union(reviews.values("outboxmessage"), *errors, all=True)
        unsent = OutboxMessage.objects.filter(~was_sent(REPLY, folder), pk__in=ids)
        for reply in unsent.select_related("stored").order_by("pk"):
            text = as_text(open_stored(reply.stored), reply.headers)
            yield Outgoing(REPLY, reply.pk, f"{reply.pk:09}.reply", map(str.encode, text), partial(_mark_sent, reply))


def _mark_sent(reply: OutboxMessage) -> bool:
    """A reply that is due to a queue as well stays due, and one that went to another folder goes to this one too."""
    OutboxMessage.objects.filter(pk=reply.pk, sent_at=None).update(sent_at=Now())
    return True


HANDLER = Messages()
