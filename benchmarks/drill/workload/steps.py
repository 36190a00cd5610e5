"""What a wave of work is made of."""

import io
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from django.core.management import call_command

from engine.files.file_types import FileType
from engine.models import Company

ACTOR = "drill"
EXAMPLES = Path(__file__).parents[3] / "examples"

Action = Callable[[], object]
Outcomes = dict[str, list[Any]]


def at_once() -> bool:
    return True


class Step(NamedTuple):
    """Something that a sender or the staff does, in one transaction, as soon as it `is_due`."""

    action: Action
    is_due: Callable[[], bool] = at_once


class Race(NamedTuple):
    """A change to guarded data, made after a batch of `file` has read that data and before the batch is stored.

    The guard must make the outcome that of the change first and the file second, which is how undisturbed work goes.
    """

    kind: str  # Of the batch's run.
    file: str
    send: Action
    change: Action
    has_changed: Callable[[], bool] = at_once


def command(*arguments: str | Path) -> Any:
    call_command(*map(str, arguments), stdout=(out := io.StringIO()), stderr=io.StringIO())
    return json.loads(out.getvalue()) if "--json" in arguments else None


def sending(file_type: FileType[Any], name: str, contents: bytes | str, **options: Any) -> Action:
    data = contents.encode() if isinstance(contents, str) else contents
    return lambda: file_type.submit(io.BytesIO(data), name, actor=ACTOR, companies=Company.objects.all(), **options)


def written(write: Callable[[Path], object]) -> str:
    """The text that `write` puts in the file that it is given."""
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "file"))
        return path.read_text()


def lines(*rows: str) -> str:
    return "".join(f"{row}\n" for row in rows)
