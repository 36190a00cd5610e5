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


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refused(f"{path} cannot be written: {error.strerror}.") from error
