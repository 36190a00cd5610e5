"""The codes of the problems that other code must recognise, and how a value is quoted in a message."""

import re

from formats.quoting import shortened
from formats.values import Invalid
from intake.rules.readers.records import Problem
from intake.rules.schema import Field, Meaning

MAX_KEPT = 255

# The codes are stored with the records. After each stands what the problem's `value` holds.
SUBSCRIBER_REJECTED = "subscriber_rejected"  # The number of the subscriber's record.
SUBSCRIBER_UNKNOWN = "subscriber_unknown"
UNKNOWN_ACTION = "unknown_action"  # The 834's segment: INS or HD.
ENDS_EARLIER = "ends_earlier"  # Of a termination that is later than the end of all the member's coverage.
QUOTED_VALUE = "quoted_value"  # The value, as the message quotes it.

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Rejection(Exception):
    """A record cannot be applied to the stored members, because of the field with this meaning."""

    def __init__(self, meaning: Meaning, message: str, code: str = "", value: str = "") -> None:
        self.meaning, self.message, self.code, self.value = meaning, message, code, value


def as_typed(text: str) -> str:
    """A refused value, in a form that any database can store."""
    return _UNSTORABLE.sub("", text)[:MAX_KEPT]


def about_value(field: Field, text: str, line: int, complaint: Invalid | str, warning: bool = False) -> Problem:
    if field.sensitive:
        return Problem(line, field.path, f"The value {complaint}", warning)
    shown = shortened(text)
    return Problem(line, field.path, f'The value "{shown}" {complaint}', warning, QUOTED_VALUE, shown)


def cleaned(field: Field, text: str, line: int, problems: list[Problem]) -> str:
    """A value in its canonical form or, if the field refuses it, as typed. Complaints are added to `problems`."""
    warnings: list[str] = []
    try:
        value = field.clean(text, warnings)
    except Invalid as invalid:
        problems.append(about_value(field, text, line, invalid))
        return as_typed(text)
    for warning in warnings:
        problems.append(about_value(field, text, line, warning, True))
    return value


def quotes(problem: Problem, text: str) -> bool:
    return (problem.code, problem.value) == (QUOTED_VALUE, shortened(text))


def unquoted(problem: Problem) -> Problem:
    """The problem without the value that it quotes, as `about_value` words it for a sensitive field."""
    if problem.code != QUOTED_VALUE:
        return problem
    return problem._replace(message=problem.message.replace(f' "{problem.value}"', "", 1), code="", value="")
