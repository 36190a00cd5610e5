"""Appending outputs to a JSON Lines file, each exactly once, even if the writer dies midway.

A line's offset is noted in the outbox before the line is written, so the next writer can see how far the last got.
"""

import fcntl
import os
import socket
from pathlib import Path
from typing import BinaryIO

from django.db import transaction

from engine import bulk, test_hooks
from engine.errors import writing
from engine.files.disk import sync_folder
from engine.files.storage import open_stored
from engine.messages import outbox
from engine.models import OutboxMessage


def append(claim: outbox.Claim, path: Path) -> None:
    with writing(path):
        new_folders = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            for named in (path, *new_folders):
                sync_folder(named.parent)
            where = f"{socket.gethostname()}:{path}"
            _finish_begun_lines(claim.messages[0].channel, file, where)
            _write(claim, file, where)


def _line(message: OutboxMessage) -> bytes:
    return open_stored(message.stored).read() + b"\n"


def _finish_begun_lines(channel: str, file: BinaryIO, where: str) -> None:
    """Finish the lines that an earlier writer began. The caller has the file's lock, so that writer has stopped."""
    begun = outbox.due(channel).filter(lease_until__isnull=False, headers__file=where)
    written = []
    for message in begun.select_related("stored").order_by("pk"):
        line = _line(message)
        if (found := os.pread(file.fileno(), len(line), message.headers["offset"])) and line.startswith(found):
            file.write(line[len(found) :])
            written.append(message.pk)
    _flush(file)
    with transaction.atomic():
        outbox.mark_sent(begun.filter(pk__in=written), headers={})
        begun.update(headers={})


def _write(claim: outbox.Claim, file: BinaryIO, where: str) -> None:
    lines = {message.pk: _line(message) for message in claim.messages}
    offset, places = file.seek(0, os.SEEK_END), []
    with transaction.atomic():
        ours = list(claim.held.select_for_update().order_by("pk").values_list("pk", flat=True))
        for pk in ours:
            places.append((bulk.as_json({"file": where, "offset": offset}), pk))
            offset += len(lines[pk])
        bulk.update(OutboxMessage, ["headers"], places)
    file.writelines(lines[pk] for pk in ours)
    _flush(file)
    test_hooks.reach("reply sent")
    outbox.mark_sent(OutboxMessage.objects.filter(pk__in=ours), headers={})


def _flush(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
