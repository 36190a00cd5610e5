"""The kind of run that checks one message. A message takes effect whole, or not at all."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Model

from dedupe.models import Namespace, Request, Unit
from dedupe.rules.messages.envelopes import read_envelope
from dedupe.services import history
from dedupe.services.checking.admitting import Admit
from dedupe.services.checking.answering import Answer
from dedupe.services.checking.context import own_items, request_of
from dedupe.services.checking.matching import Match
from dedupe.services.checking.reading import Parse, Split
from dedupe.services.history import namespace_key
from engine import rows
from engine.errors import Refused, refusal
from engine.files.storage import open_stored
from engine.models import InboxMessage, Run
from engine.runs import lifecycle
from engine.runs.kinds import Counts, Done, Kind, Stage
from formats.errors import FormatError


class CheckingKind(Kind):
    name, label = "dedupe", "Duplicate check"
    exceptions = ("hit",)
    stages: Sequence[Stage[Any]] = (Split(), Parse(), Admit(), Match(), Answer())

    def shown_subject(self, run: Run) -> Model:
        return request_of(run).unit or run.subject

    def abandon(self, run: Run) -> Counts:
        request = request_of(run)
        Request.objects.filter(pk=request.pk).update(taken=False, repeats=None, unit=None)
        unit = request.unit if request.taken else None
        if unit:
            history.drop_keys(unit.items.all())
            unit.hits.all().delete()
        own_items(request).delete()
        if unit and unit.parts.filter(taken=True).exists():
            Unit.objects.filter(pk=unit.pk).update(status=Unit.Status.RECEIVING, replaces=None)
        elif unit:
            unit.delete()
        return {"not_checked": items} if (items := sum(run.counts.values())) else {}

    def resume(self, run: Run) -> Done:
        run.receipt = lifecycle.next_receipt()  # Later messages may have been answered without it.
        return Done(back_to=self.stages[0].name)


CHECKING = CheckingKind()


def accept(message: InboxMessage, actor: str) -> Run:
    """Start the run of a message that has reached the inbox."""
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
        request = Request(
            message=message,
            namespace=namespace,
            run=run,
            type=envelope.type,
            group_id=usr["GroupId"],
            envelope=envelope,
        )
        rows.add(request)
    return run
