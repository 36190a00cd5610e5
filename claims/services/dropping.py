"""Claim files that come by a drop folder, and the acknowledgments and remittances that go back."""

from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from django.db.models.functions import Now

from claims.models import N837, Acknowledgment, ClaimFile, Remittance
from claims.services import loads
from engine.files.drops.folders import Handler, Outgoing
from engine.files.drops.sending import was_sent
from engine.files.storage import CHUNK_SIZE, open_stored
from engine.models import DropFolder, Run, StoredFile

ACKNOWLEDGMENT, REMITTANCE = "acknowledgment", "remittance"


def _submit(folder: DropFolder, stream: BinaryIO, name: str, actor: str) -> tuple[ClaimFile, Run]:
    file = loads.submit(stream, name, company=folder.company, actor=actor).file
    return file, file.run


def _outgoing(folder: DropFolder) -> Iterator[Outgoing]:
    runs = folder.files.filter(taken_at__gte=folder.outbound_since).values("run")
    unsent = Acknowledgment.objects.filter(~was_sent(ACKNOWLEDGMENT, folder), file__run__in=runs)
    for each in unsent.select_related("stored"):
        if each.stored:
            yield Outgoing(ACKNOWLEDGMENT, each.pk, str(each), _blocks(each.stored))
    if folder.options.get("remittances", True):
        free = Remittance.objects.filter(company=folder.company_id, written_at=None, for_command=False)
        for remittance in free.filter(made_at__gte=folder.outbound_since).select_related("stored").order_by("pk"):
            take = partial(free.filter(pk=remittance.pk).update, written_at=Now())
            yield Outgoing(REMITTANCE, remittance.pk, str(remittance), _blocks(remittance.stored), take)


def _blocks(file: StoredFile) -> Iterator[bytes]:
    stream = open_stored(file)
    return iter(lambda: stream.read(CHUNK_SIZE), b"")


def _is_test_data(run: Run) -> bool:
    rows = N837.objects.filter(file__run=run)
    return rows.exists() and not rows.exclude(unpayable=N837.Unpayable.TEST).exists()


HANDLER = Handler(_submit, _outgoing, _is_test_data)
