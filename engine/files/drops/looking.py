"""Which of a folder's files have stopped growing, and in what order they came."""

import os
import socket
import stat
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from django.utils import timezone

from engine.files.drops.places import status
from engine.models import DropFolder, DropLook

STEADY_SECONDS = 5
PATIENCE_SECONDS = 600
UNFINISHED_STARTS, UNFINISHED_ENDS = (".", "~$"), (".part", ".tmp", ".filepart")


class Sighting(NamedTuple):
    """A file as a poll saw it in a folder."""

    source: str  # The file's name, percent-encoded, since a name need not be text.
    size: int
    modified: int
    steady_since: float
    arrived: float
    first_modified: int  # Orders the files that one look was the first to see.

    @property
    def name(self) -> str:
        return decoded(self.source)


class Look(NamedTuple):
    """What one listing of a folder found."""

    at: float
    files: list[Sighting]  # In order of arrival.
    strays: list[str]  # Links and special files.

    def is_steady(self, file: Sighting) -> bool:
        return self.at - file.steady_since >= STEADY_SECONDS

    def has_waited_long(self, file: Sighting) -> bool:
        return self.at - file.arrived >= PATIENCE_SECONDS


def encoded(name: str) -> str:
    return quote(os.fsencode(name))


def decoded(source: str) -> str:
    return os.fsdecode(unquote_to_bytes(source))


def is_unchanged(found: os.stat_result | None, size: int, modified: int) -> bool:
    return found is not None and stat.S_ISREG(found.st_mode) and (found.st_size, found.st_mtime_ns) == (size, modified)


def look(folder: DropFolder, handle: int) -> Look:
    """List the folder, and compare with this machine's last listing to tell how long each file has been unchanged."""
    last = folder.looks.filter(host=socket.gethostname()).first()
    before = {file.source: file for file in map(Sighting._make, last.files if last else [])}
    now, files, strays = timezone.now().timestamp(), [], []
    for name, found in _entries(handle):
        if not stat.S_ISREG(found.st_mode):
            strays.append(name)
            continue
        file = Sighting(encoded(name), found.st_size, found.st_mtime_ns, now, now, found.st_mtime_ns)
        if known := before.get(file.source):
            grown = file._replace(arrived=known.arrived, first_modified=known.first_modified)
            file = known if is_unchanged(found, known.size, known.modified) else grown
        files.append(file)
    files.sort(key=lambda file: (file.arrived, file.first_modified, file.source))
    remember(folder, files)
    return Look(now, files, sorted(strays))


def remember(folder: DropFolder, files: list[Sighting]) -> None:
    DropLook.objects.bulk_create(
        [DropLook(folder=folder, host=socket.gethostname(), at=timezone.now(), files=files)],
        update_conflicts=True,
        unique_fields=["folder", "host"],
        update_fields=["at", "files"],
    )


def _entries(handle: int) -> Iterator[tuple[str, os.stat_result]]:
    for name in os.listdir(handle):
        is_unfinished = name.startswith(UNFINISHED_STARTS) or name.lower().endswith(UNFINISHED_ENDS)
        if not is_unfinished and (found := status(handle, name)) and not stat.S_ISDIR(found.st_mode):
            yield name, found
