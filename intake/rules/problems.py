"""The messages that other code must recognise, and how a value is quoted in one.

They are stored with the records, so with a new wording the old ones would no longer be recognised.
"""

import re

from formats.quoting import LONGEST_QUOTE, shortened
from formats.values import Invalid
from intake.rules.records import Problem
from intake.rules.schema import Field

MAX_KEPT = 255

SUBSCRIBER_REJECTED = "The subscriber, record {}, was rejected."
SUBSCRIBER_UNKNOWN = "The subscriber is unknown: no member or accepted record is the subscriber of this family number."
UNKNOWN_ACTION = {"INS": "INS03 must be one of", "HD": "HD01 must be one of"}  # The codes follow.
_SUBJECT = "The value"
_QUOTING = re.compile(f'^{_SUBJECT} ".{{0,{LONGEST_QUOTE + 1}}}"')
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def as_typed(text: str) -> str:
    """A refused value, in a form that any database can store."""
    return _UNSTORABLE.sub("", text)[:MAX_KEPT]


def about_value(field: Field, text: str, line: int, complaint: Invalid | str, warning: bool = False) -> Problem:
    subject = _SUBJECT if field.sensitive else f'{_SUBJECT} "{shortened(text)}"'
    return Problem(line, field.path, f"{subject} {complaint}", warning)


def quotes(problem: Problem, text: str) -> bool:
    return f'"{shortened(text)}"' in problem.message


def unquoted(problem: Problem) -> Problem:
    """As `about_value` would have put it for a sensitive field."""
    return problem._replace(message=_QUOTING.sub(_SUBJECT, problem.message))
