"""Jayway's comparisons. A number written in a path is a Decimal, since its spelling counts against text."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from enrichment.rules.documents import Precise
from enrichment.rules.paths.path import Mismatch
from enrichment.rules.paths.patterns import Pattern

Operator = Callable[[Any, Any], bool]

MISSING = object()
NUMBERS = frozenset({int, float, Decimal, Precise})
NUMERAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,9})?")


def _exact(number: int | float | Decimal) -> int | Decimal:
    return Decimal(repr(number)) if isinstance(number, float) else number


def _spelling(number: int | float | Decimal) -> str:
    """The number as Java prints it after reading it into a BigDecimal."""
    if not isinstance(number, float):
        return str(number)
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number + 0.0)
    mantissa, _, exponent = f"{Decimal(repr(number)).normalize():E}".partition("E")
    return str(Decimal(f"{mantissa if '.' in mantissa else mantissa + '.0'}E{exponent}"))


def _units(text: str) -> bytes:
    """Text as UTF-16 units, by which Java measures and orders it."""
    return text.encode("utf-16-be", "surrogatepass")


def _identical(left: Any, right: Any) -> bool:
    """Equality inside arrays and objects, where nothing is converted: 1 is neither 1.0 nor true."""
    if type(left) is not type(right):
        return False
    if isinstance(left, list):
        return len(left) == len(right) and all(map(_identical, left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(_identical(value, right[key]) for key, value in left.items())
    return bool(left == right)


def _equal(left: Any, right: Any) -> bool:
    """Jayway's `==`. When text meets a number, text on the left compares spellings, and a number compares values."""
    kind, other = type(left), type(right)
    if kind is str:
        return bool(left == (_spelling(right) if other in NUMBERS else right))
    if kind in NUMBERS:
        if other is str:
            return NUMERAL.fullmatch(right) is not None and _exact(left) == Decimal(right)
        return other in NUMBERS and _exact(left) == _exact(right)
    if kind is list or kind is dict:
        return _identical(left, right)
    return left is right and left is not MISSING


def _strictly_equal(left: Any, right: Any) -> bool:
    return (type(left) is str) == (type(right) is str) and _equal(left, right)


def _ordering(compare: Operator) -> Operator:
    def ordered(left: Any, right: Any) -> bool:
        if type(left) in NUMBERS and type(right) in NUMBERS:
            return compare(_exact(left), _exact(right))
        return isinstance(left, str) and isinstance(right, str) and compare(_units(left), _units(right))

    return ordered


def _is_array(value: Any) -> bool:
    if not isinstance(value, list | dict):
        raise Mismatch
    return isinstance(value, list)


def _among(left: Any, right: Any) -> bool:
    return _is_array(right) and any(_equal(left, member) for member in right)


def _contains(left: Any, right: Any) -> bool:
    if isinstance(left, str):
        return isinstance(right, str) and right in left
    return isinstance(left, list) and _among(right, left)


def _size(left: Any, right: Any) -> bool:
    if type(right) not in NUMBERS or not isinstance(left, str | list | dict):
        return False
    size = len(_units(left)) // 2 if isinstance(left, str) else len(left) if isinstance(left, list) else -1
    return abs(right) < 2**31 and size == int(right)


def _empty(left: Any, right: Any) -> bool:
    if not isinstance(left, str | list | dict):
        return False
    if not isinstance(right, bool):
        raise Mismatch
    return (not left) == right


def _overlap(verdict: Callable[[list[bool]], bool]) -> Operator:
    def overlaps(left: Any, right: Any) -> bool:
        return _is_array(right) and _is_array(left) and verdict([_among(member, right) for member in left])

    return overlaps


def _matches(left: Any, right: Pattern) -> bool:
    return any(right.matches(_subject(each)) for each in (left if isinstance(left, list) else [left]))


def _subject(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    return _spelling(value) if type(value) in NUMBERS else ""


OPERATORS: dict[str, Operator] = {
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
    "===": _strictly_equal,
    "!==": lambda left, right: not _strictly_equal(left, right),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
    "=~": _matches,
    "in": _among,
    "nin": lambda left, right: not _among(left, right),
    "contains": _contains,
    "size": _size,
    "empty": _empty,
    "subsetof": _overlap(all),
    "anyof": _overlap(any),
    "noneof": _overlap(lambda found: not any(found)),
}
