"""Starting the run of a message that has reached the inbox."""

from dedupe.models import Namespace, Request
from dedupe.rules.messages.envelopes import read_envelope
from dedupe.services.checking.kind import CHECKING
from dedupe.services.history import namespace_key
from dedupe.services.units import CHANNEL
from engine.errors import Refused, refusal
from engine.files.storage import open_stored
from engine.models import InboxMessage, Run
from engine.runs import lifecycle
from formats.errors import FormatError

__all__ = ["CHANNEL", "accept"]


def accept(message: InboxMessage, actor: str) -> Run:
    try:
        envelope = read_envelope(open_stored(message.stored), message.headers)
    except FormatError as error:
        raise refusal(message.source, error) from None
    usr = envelope.usr
    namespace = Namespace.objects.filter(name__iexact=usr["Namespace"], built_in=False).first()
    if namespace is None:
        raise Refused(
            f'{message.source}: there is no namespace "{usr["Namespace"]}". Define it, or correct the message.'
        )
    title = f"{envelope.type} {usr['UowName']} in {namespace}"
    with lifecycle.starting(CHECKING, namespace.company, message, title, actor, namespace_key(namespace.pk)) as run:
        Request.objects.create(
            message=message,
            namespace=namespace,
            run=run,
            type=envelope.type,
            group_id=usr["GroupId"],
            envelope=envelope,
        )
    return run
