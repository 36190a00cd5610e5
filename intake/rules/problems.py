"""What both readers say about a value that its field does not accept as it is."""

import re

from formats.values import Invalid
from intake.rules.records import Problem
from intake.rules.schema import Field

MAX_KEPT = 255
MAX_QUOTED = 40

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def shortened(text: str) -> str:
    shown = "".join(character if character.isprintable() else " " for character in text[:MAX_QUOTED])
    return shown + "…" if len(text) > MAX_QUOTED else shown


def as_typed(text: str) -> str:
    """A refused value, in a form that any database can store."""
    return _UNSTORABLE.sub("", text)[:MAX_KEPT]


def about_value(field: Field, text: str, line: int, complaint: Invalid | str, warning: bool = False) -> Problem:
    subject = "The value" if field.sensitive else f'The value "{shortened(text)}"'
    return Problem(line, field.path, f"{subject} {complaint}", warning)
