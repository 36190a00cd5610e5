"""Counting the polls that died while reading a file, so that one file cannot stop every poll for good."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from engine.errors import Refused
from engine.files.drops.places import status
from engine.models import DroppedFile

MOST_DEATHS = 2  # A single death may be a restart that had nothing to do with the file.


@contextmanager
def counted(handle: int, file: DroppedFile) -> Iterator[None]:
    """Count one try at reading the file, and refuse it after MOST_DEATHS. The caller holds the folder's lock.

    A death rolls the database back, so each try is marked by a hidden file in the folder.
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
