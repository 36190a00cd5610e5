"""Reading and writing JSON, within limits that let whatever is read be stored and sent."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from json.encoder import encode_basestring
from math import isinf
from typing import Any

from formats.errors import FormatError

DEEPEST = 100
LONGEST_NUMBER = 300

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_BRACKETS = re.compile(_STRING + r"|[\[\]{}]")
_WORDS = re.compile(_STRING + r"|[-+.\w]+")
# SQS refuses surrogates, U+FFFE and U+FFFF, and some readers of lines break at the other three.
_UNSAFE = re.compile("[\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class Precise(float):
    """A number that has more digits than a float holds, and is written as it was read."""

    text: str


class _BadNumber(Exception):
    """A number that cannot be read. The arguments are its text and the cause."""


def load_json(text: str, make_object: Callable[[list[tuple[str, Any]]], Any] | None = None) -> Any:
    _check_depth(text)
    try:
        return json.loads(
            text.removeprefix("\ufeff"),
            object_pairs_hook=make_object,
            parse_int=_integer,
            parse_float=_fraction,
            parse_constant=_constant,
        )
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise FormatError(f"This is not JSON. {cause} at column {error.colno}.", error.lineno) from None
    except _BadNumber as error:
        word, cause = error.args
        start = next((found.start() for found in _WORDS.finditer(text) if found[0].startswith(word)), 0)
        raise FormatError(cause, _line(text, start)) from None


def dump_json(value: Any) -> str:
    """A value as JSON on one line, with no spaces."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", _written(value))


def _written(value: Any) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        return "{" + ",".join([f"{encode_basestring(key)}:{_written(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_written, value)) + "]"
    if isinstance(value, Precise):
        return value.text
    if isinstance(value, float) and value - value != 0:  # JSON has no infinity or NaN, which a sum can reach.
        return "null"
    return json.dumps(value)


def _check_depth(text: str) -> None:
    if text.count("[") + text.count("{") <= DEEPEST:
        return
    depth = 0
    for found in _BRACKETS.finditer(text):
        depth += (found[0] in "[{") - (found[0] in "]}")
        if depth > DEEPEST:
            raise FormatError(f"The JSON is nested more than {DEEPEST} deep, the limit.", _line(text, found.start()))


def _line(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _check_length(text: str) -> None:
    if len(text) > LONGEST_NUMBER:
        raise _BadNumber(text, f"A number has more than {LONGEST_NUMBER} characters, the limit.")


def _integer(text: str) -> int:
    _check_length(text)
    return int(text)


def _fraction(text: str) -> float:
    _check_length(text)
    number = float(text)
    if isinf(number):
        raise _BadNumber(text, "A number is beyond 1.79e308, the limit.")
    with suppress(InvalidOperation):  # An exponent beyond even a Decimal's.
        if repr(number) == text or Decimal(repr(number)) == Decimal(text):
            return number
    precise = Precise(number)
    precise.text = text
    return precise


def _constant(text: str) -> None:
    raise _BadNumber(text, f"This is not JSON, which has no {text}. Use null.")
