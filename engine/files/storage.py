"""Files kept in the database, in compressed chunks, so that the database is the only thing to share and to back up."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, cast

import zstandard
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from engine import bulk, rows, test_hooks
from engine.errors import Refused
from engine.files import disk
from engine.models import FileChunk, StoredFile
from formats.blocks import MAX_FILE

CHUNK_SIZE = 256 * 1024
CHUNKS_PER_COMMIT = 32
REMOVED = "The contents of this file were removed by the Retention job. Only its size and SHA-256 are kept."
_COLUMNS = ["file_id", "number", "data"]
_BEST_TWIN = "WHERE size = %s AND sha256 = %s ORDER BY removed_at NULLS LAST, id LIMIT 1"


def store(stream: BinaryIO, limit: int = MAX_FILE) -> StoredFile:
    """Store a seekable stream. Identical contents are kept once, so the result may be a file stored earlier."""
    size = stream.seek(0, io.SEEK_END)
    if size > limit:
        raise Refused(f"The file has {size:,} bytes, and the limit is {limit:,}. Send it in parts.")
    twin = None
    if bulk.select("SELECT 1 FROM engine_storedfile WHERE size = %s AND sha256 > '' LIMIT 1", size):
        stream.seek(0)
        sha256 = hashlib.file_digest(cast(Any, stream), "sha256").hexdigest()
        twin = next(iter(bulk.objects(StoredFile, _BEST_TWIN, size, sha256)), None)
        test_hooks.reach("twin sought")
        if twin and keep(twin):
            twin.removed_at = None
            return twin
    stream.seek(0)
    with transaction.atomic() if size < CHUNK_SIZE else nullcontext():  # A large file must not hold up other writers.
        file = _write(stream, size)
    return _restore(twin, file) if twin and twin.sha256 == file.sha256 else file


def keep(file: StoredFile) -> bool:
    """Protect a file from retention for a day, the shortest retention period. False if its contents are gone."""
    whole = StoredFile.objects.filter(pk=file.pk, removed_at=None)
    return whole.filter(stored_at__gt=Now() - timedelta(hours=1)).exists() or bool(whole.update(stored_at=Now()))


@transaction.atomic
def _restore(removed: StoredFile, copy: StoredFile) -> StoredFile:
    """Give a file whose contents retention removed the chunks of a new copy."""
    if StoredFile.objects.filter(pk=removed.pk, removed_at__isnull=False).update(removed_at=None, stored_at=Now()):
        copy.chunks.update(file=removed)
        copy.delete()
        removed.removed_at = None
        return removed
    return copy  # Another upload has restored the removed file first.


def remove(files: QuerySet[StoredFile]) -> int:
    """Remove the files' contents, within a transaction. Filter `files` by `stored_at`, or `keep` protects nothing."""
    ids = list(files.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True))
    FileChunk.objects.filter(file__in=ids).delete()
    return StoredFile.objects.filter(pk__in=ids).update(removed_at=Now())


def _packed(chunk: bytes) -> bytes:
    """The chunk compressed, if that makes it shorter. So a stored chunk of the full length is the bytes themselves."""
    return min(chunk, zstandard.compress(chunk, 1), key=len)


def _write(stream: BinaryIO, size: int) -> StoredFile:
    rows.add(file := StoredFile())
    digest, numbers = hashlib.sha256(), count()
    while chunks := [chunk for _ in range(CHUNKS_PER_COMMIT) if (chunk := stream.read(CHUNK_SIZE))]:
        for chunk in chunks:
            digest.update(chunk)
            file.size += len(chunk)
        bulk.insert(FileChunk, _COLUMNS, [(file.pk, next(numbers), _packed(chunk)) for chunk in chunks])
        test_hooks.reach("chunks stored")
    if file.size != size:
        file.delete()
        raise Refused("The file changed while it was being read. Load it once it is complete.")
    file.sha256 = digest.hexdigest()
    rows.save(file, ["size", "sha256"])
    return file


def store_many(contents: Sequence[bytes]) -> list[StoredFile]:
    """Store short texts that Sluice has made, within a transaction. They are too small to be worth sharing."""
    files = StoredFile.objects.bulk_create(
        StoredFile(size=len(data), sha256=hashlib.sha256(data).hexdigest()) for data in contents
    )
    chunks = (
        (file.pk, start // CHUNK_SIZE, _packed(data[start : start + CHUNK_SIZE]))
        for file, data in zip(files, contents, strict=True)
        for start in range(0, len(data), CHUNK_SIZE)
    )
    bulk.insert(FileChunk, _COLUMNS, chunks)
    return files


def remove_abandoned(**signal: object) -> None:
    """Delete the files that a killed command or a broken upload left half stored."""
    StoredFile.objects.filter(sha256="", stored_at__lt=Now() - timedelta(days=1)).delete()


def open_stored(file: StoredFile) -> BinaryIO:
    if file.removed_at:
        raise Refused(REMOVED)
    return io.BufferedReader(_Chunks(file.pk, file.size), CHUNK_SIZE)


def chunks_of(file: StoredFile) -> Iterator[bytes]:
    stream = open_stored(file)
    return iter(lambda: stream.read(CHUNK_SIZE), b"")


def export(file: StoredFile, path: Path) -> None:
    """Write a stored file to the disk, with the promises of `disk.write_file`."""
    disk.write_file(path, chunks_of(file))


class _Chunks(io.RawIOBase):
    def __init__(self, file_id: int, size: int) -> None:
        self.file_id, self.size, self.position = file_id, size, 0
        self.number, self.chunk = -1, b""  # The last chunk read, to which a reader that seeks often comes back.

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self.position, io.SEEK_END: self.size}[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        if self.position >= self.size:
            return 0
        number, start = divmod(self.position, CHUNK_SIZE)
        if number != self.number:
            sql = "SELECT data FROM engine_filechunk WHERE file_id = %s AND number = %s"
            [(data,)] = bulk.select_often(sql, self.file_id, number)
            is_packed = len(data) < min(CHUNK_SIZE, self.size - number * CHUNK_SIZE)
            self.chunk, self.number = zstandard.decompress(data) if is_packed else data, number
        part = memoryview(self.chunk)[start : start + len(buffer)]
        buffer[: len(part)] = part
        self.position += len(part)
        return len(part)
