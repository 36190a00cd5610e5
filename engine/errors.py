import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from formats.errors import FormatError


class Refused(Exception):
    """A request that cannot be met, and that changed nothing.

    The message is shown to people and stored, so it names the cause and never holds a sensitive value.
    """


class Interrupted(Exception):
    """Ctrl-C or SIGTERM ended a command's wait."""


def refusal(name: str, error: FormatError) -> Refused:
    """Of the file with that name."""
    return Refused(f"{name}: {error}" if error.line is None else f"{name}, {error}")


NO_ROOM = {
    errno.ENOSPC: "The disk is full. Free some space, and try again.",
    errno.EDQUOT: "The disk is full, as far as this user's quota goes. Free some space, and try again.",
    errno.EFBIG: "The disk is full, or the file has reached the size limit of this disk or user.",
}


def cause_of(error: OSError) -> str:
    """A sentence on why a file could not be read or written."""
    return NO_ROOM.get(error.errno or 0, f"{error.strerror}.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refused(f"{path} cannot be written: {cause_of(error)}") from error
