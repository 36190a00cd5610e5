"""Filling an outbound folder.

Each file must appear exactly once, though a node may crash and the partner may collect files at any moment. So a hidden
draft is written, then recorded in the database, then renamed. A recorded draft that still exists has yet to be
renamed, and one that is gone has been delivered.
"""

import os
import socket
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.db.models import BooleanField, Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Now
from django.utils.text import capfirst

from engine import bulk, test_hooks
from engine.access import log
from engine.errors import Refused
from engine.files.drops import folders
from engine.files.drops.folders import Outgoing
from engine.files.drops.places import free_name, status
from engine.models import AccessEvent, DropFolder, DroppedFile, OutboundFile, Run

DRAFT = ".sluice-"
ABANDONED_SECONDS = 24 * 3600
OVERLAP = timedelta(days=1)  # Between two searches for replies. It allows for late commits, and nodes' wrong clocks.


def was_sent(sort: str, folder: DropFolder) -> Exists:
    """A query condition: the row, of the given `Outgoing.sort`, has been sent to this folder."""
    return Exists(folder.sent.filter(sort=sort, number=OuterRef("pk")))


def search_since(folder: DropFolder) -> datetime:
    """The time before which the folder has had all its replies."""
    filled = folder.outbound_filled_at
    return max(folder.outbound_since, filled - OVERLAP) if filled else folder.outbound_since


def files_to_answer(folder: DropFolder, other_runs: Iterable[int] = ()) -> QuerySet[DroppedFile]:
    """The folder's files that may have unsent replies, found without reading its history.

    A reply is made when its file is taken, or before the file's run ends. A kind that also replies later names the
    `other_runs` that have had such a reply since `search_since`.
    """
    since, every = search_since(folder), DroppedFile.objects.all()
    runs = Run.objects.filter(Q(ended_at=None) | Q(ended_at__gte=since)).values_list("pk", flat=True)
    ids = [
        pk
        for files in (every.filter(taken_at__gte=since), _among("run_id", [*runs, *other_runs]))
        for pk, folder_id, taken_at in files.values_list("pk", "folder", "taken_at")
        if folder_id == folder.pk and taken_at >= folder.outbound_since
    ]
    return _among("id", ids)


def _among(column: str, ids: list[int]) -> QuerySet[DroppedFile]:
    """Unlike `__in`, this takes any number of ids."""
    in_list, parameter = bulk.each_of(ids)
    condition = RawSQL(f"{column} {in_list}", [parameter], BooleanField())
    return DroppedFile.objects.filter(condition) if ids else DroppedFile.objects.none()


def send(folder: DropFolder, handle: int) -> list[OutboundFile]:
    started = time.monotonic()
    sent = [file for file in folder.sent.exclude(draft="").order_by("pk") if _publish(handle, file)]
    for each in folders.handler_of(folder.kind).outgoing(folder):
        if (file := _draft(folder, handle, each)) and _publish(handle, file):
            sent.append(file)
    taken = timedelta(seconds=time.monotonic() - started)
    DropFolder.objects.filter(pk=folder.pk).update(outbound_filled_at=Now() - taken)
    _remove_abandoned(folder, handle)
    return sent


def _draft(folder: DropFolder, handle: int, outgoing: Outgoing) -> OutboundFile | None:
    draft = f"{DRAFT}{uuid.uuid4().hex}.part"
    try:
        _write(handle, draft, outgoing)
    except Exception:
        with suppress(OSError):
            os.unlink(draft, dir_fd=handle)
        raise
    test_hooks.reach("outbound drafted")
    with suppress(IntegrityError), transaction.atomic():  # Another node may have been first.
        if outgoing.take():
            subject, by = f"{capfirst(outgoing.sort)} {outgoing.number}", log.name_of(folder)
            log.record(AccessEvent.Action.EXPORT, subject, folder.company_id, by, outgoing.about)
            return folder.sent.create(
                sort=outgoing.sort, number=outgoing.number, name=outgoing.name, draft=draft, host=socket.gethostname()
            )
    os.unlink(draft, dir_fd=handle)
    return None


def _write(handle: int, draft: str, outgoing: Outgoing) -> None:
    with open(draft, "xb", opener=lambda name, how: os.open(name, how, 0o600, dir_fd=handle)) as stream:
        stream.writelines(outgoing.content)
        stream.flush()
        _share(stream.fileno(), os.fstat(handle).st_gid)
        os.fsync(stream.fileno())
    os.fsync(handle)


def _share(file: int, group: int) -> None:
    """Let the outbound folder's group, which the partner is in, read the file."""
    if os.fstat(file).st_gid != group:
        try:
            os.fchown(file, -1, group)
        except PermissionError:
            raise Refused(
                "Files cannot be given to the outbound folder's group. Add Sluice's user to that group."
            ) from None
    os.fchmod(file, 0o640)


def _publish(handle: int, file: OutboundFile) -> bool:
    """Rename a recorded draft to its final name. False if the draft is gone, or is on another machine."""
    test_hooks.reach("outbound recorded")
    record, name = OutboundFile.objects.filter(pk=file.pk), free_name(handle, file.name)
    try:
        os.rename(file.draft, name, src_dir_fd=handle, dst_dir_fd=handle)
    except FileNotFoundError:
        if file.host == socket.gethostname():  # Another machine's draft may be on a disk that only that machine has.
            record.update(draft="")
        return False
    os.fsync(handle)
    test_hooks.reach("outbound published")
    file.name = name
    record.update(draft="", name=name)
    return True


def _remove_abandoned(folder: DropFolder, handle: int) -> None:
    """Delete the old drafts of nodes that died before recording them."""
    for name in os.listdir(handle):
        found = status(handle, name) if name.startswith(DRAFT) else None
        if found and time.time() - found.st_mtime > ABANDONED_SECONDS and not folder.sent.filter(draft=name).exists():
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=handle)
