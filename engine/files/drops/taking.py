"""Taking a dropped file: it is stored and handed to its app, and only then moved to processed/ or refused/."""

import hashlib
import io
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, BinaryIO, cast

from django.db import transaction

from engine import test_hooks
from engine.database import is_outage
from engine.errors import OUR_FAULT, Refused, cause_of, full_disk_message
from engine.failures import describe
from engine.files import storage
from engine.files.drops import folders
from engine.files.drops.looking import Sighting, decoded, encoded, is_unchanged
from engine.files.drops.places import free_name, status, subfolder
from engine.models import DropFolder, DroppedFile, Run, StoredFile
from engine.runs import guards
from formats.quoting import printable

PROCESSED, REFUSED = "processed", "refused"
logger = logging.getLogger(__name__)
MOST_DEATHS = 2  # A single death may be a restart that had nothing to do with the file.


class Changed(Exception):
    """The file is no longer as it was seen. It has grown, been replaced, or been taken by another node."""


def take(folder: DropFolder, handle: int, seen: Sighting) -> DroppedFile | None:
    """Store and submit a file. Returns None if an earlier poll did that, and the file only waits to be moved."""
    file = DroppedFile(folder=folder, source=seen.source, size=seen.size, modified=seen.modified)
    file.name, file.host = printable(seen.name), socket.gethostname()
    file.arrived_at = datetime.fromtimestamp(seen.arrived, UTC)
    stored, read = _store(handle, file)
    test_hooks.reach("drop read")
    with transaction.atomic():
        _lock(folder)
        now = status(handle, seen.name)
        if not (now and is_unchanged(now, file.size, file.modified) and os.path.samestat(now, read)):
            raise Changed
        same = {field: getattr(file, field) for field in ("source", "size", "modified", "sha256")}
        if folder.files.filter(settled=False, **same).exists():
            return None
        file.save()
        if cause := _submit(handle, file, stored) if stored else file.cause:
            content = storage.open_stored(stored) if stored else io.BytesIO()
            file.error_reply = folders.handler_of(folder.kind).answer_refusal(file, content, cause)
        archive = REFUSED if file.cause else PROCESSED
        with _archive(handle, archive) as there:
            file.moved_to = f"{archive}/{encoded(free_name(there, f'{file.pk}-{seen.name}'))}"
        file.save()
        test_hooks.reach("drop submitted")
    test_hooks.reach("drop stored")
    return file


def _store(handle: int, file: DroppedFile) -> tuple[StoredFile | None, os.stat_result]:
    """Store the file's contents. This comes before the transaction, which a large file would hold open too long."""
    stored = None
    try:
        with _reading(handle, decoded(file.source)) as stream:
            if not is_unchanged(read := os.fstat(stream.fileno()), file.size, file.modified):
                raise Changed
            try:
                stored = storage.store(stream)
                file.sha256 = stored.sha256
            except Refused as refusal:
                file.cause = str(refusal)
    except FileNotFoundError:
        raise Changed from None
    return stored, read


def _submit(handle: int, file: DroppedFile, stored: StoredFile) -> str:
    """Hand the file to its app. If the app does not take it, give the cause that the partner may be told."""
    folder = file.folder
    handler = folders.handler_of(folder.kind)
    try:
        with _counting_deaths(handle, file), transaction.atomic():
            became, run = handler.take(folder, storage.open_stored(stored), file.name, f"drop folder {folder}"[:200])
        file.run, file.became_model, file.became_id = run, became._meta.label, became.pk
        if run.status == Run.Status.COMPLETED and run.has_only_errors:  # The file repeats one that was all rejected.
            file.cause = folders.ALL_REJECTED
    except Refused as refusal:
        file.cause = str(refusal).replace("\0", "␀")
        return file.cause
    except Exception as error:
        if is_outage(error) or full_disk_message(error):  # The file is not at fault, so it stays to be taken.
            raise
        logger.exception("A file in the drop folder %s could not be taken in.", folder)
        file.cause = describe(error)
        return OUR_FAULT
    return ""


def move_stored(folder: DropFolder, handle: int) -> None:
    """Move the files that are stored but still in the drop folder, whichever node stored them."""
    unsettled = DroppedFile.objects.filter(settled=False)  # Asked by folder, SQLite would read all that it ever took.
    for pk in sorted(pk for pk, folder_id in unsettled.values_list("pk", "folder") if folder_id == folder.pk):
        with transaction.atomic():
            _lock(folder)
            if file := unsettled.filter(pk=pk).first():
                _move(handle, file)
                file.save(update_fields=["settled", "moved_to"])


def _move(handle: int, file: DroppedFile) -> None:
    name, (archive, _, new_name) = decoded(file.source), decoded(file.moved_to).partition("/")
    with _archive(handle, archive) as there:
        if not status(there, new_name) and is_unchanged(status(handle, name), file.size, file.modified):
            test_hooks.reach("drop moving")
            with suppress(FileNotFoundError):
                os.rename(name, new_name, src_dir_fd=handle, dst_dir_fd=there)
            test_hooks.reach("drop moved")
        if not status(there, new_name):
            if file.host == socket.gethostname():  # Another machine's file may be on a disk that only that machine has.
                file.settled, file.moved_to = True, ""
            return
        if not _is_same(there, new_name, file):  # A new file replaced it just before the move: put that one back.
            os.rename(new_name, free_name(handle, name), src_dir_fd=there, dst_dir_fd=handle)
            file.moved_to = ""
        file.settled = True


def _is_same(handle: int, name: str, file: DroppedFile) -> bool:
    if not is_unchanged(status(handle, name), file.size, file.modified):
        return False
    with _reading(handle, name) as stream:
        return not file.sha256 or hashlib.file_digest(cast(Any, stream), "sha256").hexdigest() == file.sha256


def _lock(folder: DropFolder) -> None:
    guards.take([f"drop folder {folder.pk}"])


def _reading(handle: int, name: str) -> BinaryIO:
    """Open a file, following no link. Without O_NONBLOCK, a pipe put in the file's place would hang the poll."""
    return open(name, "rb", opener=lambda _, how: os.open(name, how | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=handle))


@contextmanager
def _archive(handle: int, name: str) -> Iterator[int]:
    """Open processed/ or refused/, and create it if need be."""
    try:
        with suppress(FileExistsError):
            os.mkdir(name, dir_fd=handle)
        with subfolder(handle, name) as there:
            yield there
    except OSError as error:
        advice = "It must be a real folder, and Sluice must be allowed to write in it and in the drop folder."
        raise Refused(f"Files cannot be moved to {name}/: {cause_of(error)} {advice}") from None


@contextmanager
def _counting_deaths(handle: int, file: DroppedFile) -> Iterator[None]:
    """Count one try at reading the file, and refuse it after MOST_DEATHS. The caller holds the folder's lock.

    Otherwise one file could kill every poll. A death rolls the database back, so each try is marked by a hidden file.
    """
    marks = [f".sluice-reading-{file.sha256[:32]}-{number}" for number in range(MOST_DEATHS)]
    try:
        if not (unused := [mark for mark in marks if not status(handle, mark)]):
            raise Refused(
                f"{file.name}: Sluice was killed {MOST_DEATHS} times while reading this file, perhaps for lack of "
                "memory. Save it as CSV or in parts, or put it in the folder again."
            )
        with suppress(OSError):  # A folder that cannot be written in is reported when the file is to be moved.
            os.close(os.open(unused[0], os.O_CREAT | os.O_EXCL, 0o600, dir_fd=handle))
        yield
    finally:
        for mark in marks:
            with suppress(OSError):
                os.unlink(mark, dir_fd=handle)
