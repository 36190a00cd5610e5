"""Writing output files so that neither a failure nor a power cut leaves half of one. No Django is needed."""

import errno
import os
import socket
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from engine.errors import Refused, writing

NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP)  # As on a USB stick or a Windows share.


def write_file(path: Path, content: Iterable[bytes], *, replace: bool = True) -> None:
    """Write a file that only its owner can read, or raise Refused with the cause.

    When this returns, the file and its folder are synced, so the caller may mark the file as written.
    """
    with drafting(path, replace=replace) as draft, draft.open("wb") as stream:
        stream.writelines(content)


@contextmanager
def drafting(path: Path, *, replace: bool = True) -> Iterator[Path]:
    """Like `write_file`, for a writer that needs a path. Yields a hidden draft, which becomes `path` on success."""
    with writing(path):
        if not replace and os.path.lexists(path):
            raise _exists_already(path)
        _remove_abandoned_drafts(path.parent)
        handle, name = tempfile.mkstemp(".part", f"{_draft_prefix()}{os.getpid()}-", path.parent)
        draft = Path(name)
        try:
            yield draft
            os.fsync(handle)
            if replace:
                draft.replace(path)
            else:
                _name_once(draft, path)
        finally:
            draft.unlink(missing_ok=True)
            os.close(handle)
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Flush a folder to disk, so that the names of its new files survive a power cut."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def _name_once(draft: Path, path: Path) -> None:
    """Give the draft its final name, unless a file has that name. A plain rename would replace that file."""
    try:
        try:
            path.hardlink_to(draft)
        except OSError as error:
            if error.errno not in NO_HARD_LINKS:
                raise
            path.touch(exist_ok=False)
            draft.replace(path)
    except FileExistsError:
        raise _exists_already(path) from None


def _exists_already(path: Path) -> Refused:
    return Refused(f"{path} exists. Name a new file.")


def _draft_prefix() -> str:
    return f".draft-{socket.gethostname()}+"


@cache  # Once for each folder, since a command may write thousands of files there.
def _remove_abandoned_drafts(folder: Path) -> None:
    """Remove the drafts left by commands on this machine that were killed before they could tidy up."""
    import psutil

    for draft in folder.glob(f"{_draft_prefix()}*.part*"):
        process = draft.name.removeprefix(_draft_prefix()).partition("-")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            with suppress(OSError):
                draft.unlink()
