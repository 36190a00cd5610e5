"""Claim files that come by a drop folder, and the acknowledgments and remittances that go back."""

from collections.abc import Iterator
from typing import BinaryIO

from django.db.models.functions import Now

from claims.models import Acknowledgment, ClaimFile, Remittance
from claims.services import loads
from engine.drops import Handler, Outgoing
from engine.drops.sending import was_sent
from engine.models import DropFolder, Run, StoredFile
from engine.storage import CHUNK_SIZE, open_stored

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
        new = Remittance.objects.filter(company=folder.company_id, made_at__gte=folder.outbound_since)
        for remittance in new.filter(~was_sent(REMITTANCE)).select_related("stored").order_by("pk"):
            yield Outgoing(REMITTANCE, remittance.pk, str(remittance), _blocks(remittance.stored))
        new.filter(was_sent(REMITTANCE), written_at=None).update(written_at=Now())  # Or `claims remit` would repeat it.


def _blocks(file: StoredFile) -> Iterator[bytes]:
    stream = open_stored(file)
    return iter(lambda: stream.read(CHUNK_SIZE), b"")


HANDLER = Handler(_submit, _outgoing)
