"""The conditions of a JSONPath filter, between `[?(` and `)]`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from enrichment.rules.paths.operands import Literal, Operand
from enrichment.rules.paths.operators import MISSING, OPERATORS
from enrichment.rules.paths.path import Scope
from enrichment.rules.paths.steps import Condition, Name, Step


class Query:
    """A path as an operand. Its value is its match if it is definite, else the list of its matches."""

    def __init__(self, absolute: bool, steps: Sequence[Step]) -> None:
        self.absolute = absolute
        self.steps = steps
        self.definite = all(step.definite for step in steps)
        self.reads_a_member = not absolute and bool(steps) and isinstance(steps[0], Name)

    def value(self, item: Any, scope: Scope) -> Any:
        values = [scope.root if self.absolute else item]
        if self.definite:
            for step in self.steps:
                values = step.select(values, scope)
            return values[0] if values else MISSING
        single = True
        for step in self.steps:
            if self._misses(step, values, single, scope):
                return MISSING
            values = step.select(values, scope)
            single = single and step.definite
        return values

    @staticmethod
    def _misses(step: Step, values: list[Any], single: bool, scope: Scope) -> bool:
        if single:
            return bool(values) and step.misses(values[0], scope)
        if scope.strict and isinstance(step, Name):
            return any(step.misses(value, scope) for value in values if isinstance(value, dict))
        return False


@dataclass(frozen=True, slots=True)
class Exists:
    query: Query

    def holds(self, item: Any, scope: Scope) -> bool:
        if not self.query.definite:
            scope = Scope(scope.root, scope.bound, strict=True)
        return self.query.value(item, scope) is not MISSING

    def never_holds_for_arrays(self) -> bool:
        return self.query.reads_a_member


class Comparison:
    def __init__(self, left: Operand, operator: str, right: Operand) -> None:
        self.left, self.operator, self.right = left, operator, right
        self.compare = OPERATORS[operator]

    def holds(self, item: Any, scope: Scope) -> bool:
        return self.compare(self.left.value(item, scope), self.right.value(item, scope))

    def never_holds_for_arrays(self) -> bool:
        if not any(isinstance(side, Query) and side.reads_a_member for side in (self.left, self.right)):
            return False
        if self.operator == "=~" and isinstance(self.right, Literal):
            return not self.compare(MISSING, self.right.constant)
        return self.operator not in ("!=", "!==", "nin")


@dataclass(frozen=True, slots=True)
class Not:
    condition: Condition

    def holds(self, item: Any, scope: Scope) -> bool:
        return not self.condition.holds(item, scope)

    def never_holds_for_arrays(self) -> bool:
        return False


@dataclass(frozen=True, slots=True)
class Junction:
    """Conditions joined by `&&` or by `||`."""

    settled_by: bool
    conditions: tuple[Condition, ...]

    def holds(self, item: Any, scope: Scope) -> bool:
        for condition in self.conditions:
            if condition.holds(item, scope) == self.settled_by:
                return self.settled_by
        return not self.settled_by

    def never_holds_for_arrays(self) -> bool:
        verdicts = [condition.never_holds_for_arrays() for condition in self.conditions]
        return all(verdicts) if self.settled_by else any(verdicts)
