"""The functions that may end a path. Each gives a list of one result, or of none where Jayway throws."""

import math
import operator
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial, reduce
from typing import Any

from enrichment.rules.paths.operators import NUMBERS
from enrichment.rules.paths.path import PathError
from enrichment.rules.paths.steps import Function


def _length(value: Any) -> list[Any]:
    return [len(value) if isinstance(value, dict | list) else None]


def _keys(value: Any) -> list[Any]:
    return [list(value) if isinstance(value, dict) else None]


def _element(index: int, value: Any) -> list[Any]:
    return [value[index]] if isinstance(value, list) and -len(value) <= index < len(value) else []


def _aggregate(combine: Callable[[list[float]], float], value: Any) -> list[Any]:
    numbers = [float(Decimal(each)) for each in value if type(each) in NUMBERS] if isinstance(value, list) else []
    return [result] if numbers and math.isfinite(result := combine(numbers)) else []


def _total(numbers: list[float]) -> float:
    return reduce(operator.add, numbers, 0.0)  # From Python 3.12, sum() rounds better than Java does.


def _largest(numbers: list[float]) -> float:
    return max(math.ulp(0.0), *numbers)  # Jayway starts from the smallest positive double.


PLAIN: dict[str, Callable[[Any], list[Any]]] = {
    "length": _length,
    "size": _length,
    "keys": _keys,
    "first": partial(_element, 0),
    "last": partial(_element, -1),
    "min": partial(_aggregate, lambda numbers: min(sys.float_info.max, *numbers)),
    "max": partial(_aggregate, _largest),
    "sum": partial(_aggregate, _total),
    "avg": partial(_aggregate, lambda numbers: _total(numbers) / len(numbers)),
}


def function(name: str, argument: str, position: int) -> Function:
    if name == "index":
        if not (argument.isascii() and argument.isdigit() and len(argument) < 10):
            raise PathError("index() takes a whole number from 0; to count from the end, write [-1]", position)
        return Function(name, partial(_element, int(argument)))
    if name not in PLAIN:
        raise PathError(f"{name}() is not supported; the functions are {', '.join(PLAIN)} and index", position)
    if argument:
        raise PathError(f"{name}() with an argument is not supported", position)
    return Function(name, PLAIN[name])
