"""jsonpath-ng's nodes, taught Jayway's rules.

Their `select` takes and gives plain values, without the costly record of where each match lay that `find` keeps.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from jsonpath_ng.jsonpath import Index, JSONPath, Slice, Wildcard

from enrichment.rules.paths.operands import Operand, Parameter
from enrichment.rules.paths.path import Mismatch, Scope


class Condition(Protocol):
    def holds(self, item: Any, scope: Scope) -> bool: ...

    def never_holds_for_arrays(self) -> bool: ...


class Step(JSONPath):
    definite = False
    """Whether the step gives at most one value for each value that it takes."""

    position = 0

    def select(self, values: list[Any], scope: Scope) -> list[Any]:
        raise NotImplementedError

    def misses(self, value: Any, scope: Scope) -> bool:
        """Whether Jayway calls the path missing here, rather than present with no matches."""
        return False


class Name(Step):
    definite = True

    def __init__(self, name: Operand) -> None:
        self.name = name

    def select(self, values: list[Any], scope: Scope) -> list[Any]:
        name = self.name.value(None, scope)
        return [value[name] for value in values if isinstance(value, dict) and name in value]

    def misses(self, value: Any, scope: Scope) -> bool:
        return not isinstance(value, dict) or self.name.value(None, scope) not in value


class Names(Step):
    """Several names: one object of those members at the end of a path, and each member in turn before the end."""

    def __init__(self, names: Sequence[Operand]) -> None:
        self.names = names
        self.merges = True

    def select(self, values: list[Any], scope: Scope) -> list[Any]:
        names = [name.value(None, scope) for name in self.names]
        objects = [value for value in values if isinstance(value, dict)]
        if self.merges:
            return [{name: value[name] for name in names if name in value} for value in objects]
        return [value[name] for value in objects for name in names if name in value]

    def all_in(self, value: Any, scope: Scope) -> bool:
        return isinstance(value, dict) and all(name.value(None, scope) in value for name in self.names)


class ArrayStep(Step):
    def misses(self, value: Any, scope: Scope) -> bool:
        return not isinstance(value, list)


class Indexes(ArrayStep, Index):
    def __init__(self, *indices: int) -> None:
        Index.__init__(self, *indices)
        self.definite = len(indices) == 1

    def select(self, values: list[Any], scope: Scope) -> list[Any]:
        return _elements(values, self.indices)


class BoundIndex(ArrayStep):
    definite = True

    def __init__(self, parameter: Parameter) -> None:
        self.parameter = parameter

    def select(self, values: list[Any], scope: Scope) -> list[Any]:
        index = self.parameter.value(None, scope)
        return _elements(values, [index]) if type(index) is int else []


class Range(ArrayStep, Slice):
    def __init__(self, start: int | None, end: int | None) -> None:
        self.start, self.end, self.step = start, end, None

    def select(self, values: list[Any], scope: Scope) -> list[Any]:
        return [element for value in values if isinstance(value, list) for element in self._of(value)]

    def _of(self, array: list[Any]) -> list[Any]:
        if self.start is None or self.end is None:
            return array[self.start : self.end]
        # Given both ends, Jayway counts from one to the other: [1:-1] is empty, and [-1:1] is the last and the first.
        return [array[index] for index in range(max(self.start, -len(array)), min(self.end, len(array)))]


class Everything(Step, Wildcard):
    def select(self, values: list[Any], scope: Scope) -> list[Any]:
        found: list[Any] = []
        for value in values:
            if isinstance(value, list):
                found += value
            elif isinstance(value, dict):
                found += value.values()
        return found


class Filter(Step):
    """Tests each element of an array, but an object as a whole."""

    def __init__(self, condition: Condition) -> None:
        self.condition = condition

    def select(self, values: list[Any], scope: Scope) -> list[Any]:
        found: list[Any] = []
        for value in values:
            if isinstance(value, list):
                found += [element for element in value if self.accepts(element, scope)]
            elif isinstance(value, dict) and self.accepts(value, scope):
                found.append(value)
        return found

    def accepts(self, item: Any, scope: Scope) -> bool:
        try:
            return self.condition.holds(item, scope)
        except Mismatch:
            return False

    def misses(self, value: Any, scope: Scope) -> bool:
        if not isinstance(value, dict | list):
            raise Mismatch
        return False


class Scan(Step):
    """`..` and the step after it, which is tried on each object and array, parents first."""

    def __init__(self, target: Step) -> None:
        self.target = target
        self.last = True

    def select(self, values: list[Any], scope: Scope) -> list[Any]:
        target, containers = self.target, list(_containers(values))
        if isinstance(target, Names) and target.merges:
            containers = [value for value in containers if target.all_in(value, scope)]
        elif isinstance(target, Filter):
            containers = [value for value in containers if target.accepts(value, scope)]
            if not self.last:
                return [each for value in containers for each in (value if isinstance(value, list) else [value])]
        return target.select(containers, scope)


class Function(Step):
    definite = True

    def __init__(self, name: str, results: Callable[[Any], list[Any]]) -> None:
        self.name = name
        self.results = results

    def select(self, values: list[Any], scope: Scope) -> list[Any]:
        return [result for value in values for result in self.results(value)]


def _elements(values: list[Any], indices: Sequence[int]) -> list[Any]:
    return [
        value[index]
        for value in values
        if isinstance(value, list)
        for index in indices
        if -len(value) <= index < len(value)
    ]


def _containers(values: list[Any]) -> Iterator[Any]:
    waiting = values[::-1]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield value
            waiting += reversed(value.values())
        elif isinstance(value, list):
            yield value
            waiting += reversed(value)
