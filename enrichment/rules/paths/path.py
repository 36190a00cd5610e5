"""A parsed path, and what can go wrong in reading or following one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any


class PathError(Exception):
    """A path is malformed, or is one for which Jayway's answer cannot be promised."""

    def __init__(self, problem: str, position: int | None = None) -> None:
        super().__init__(problem if position is None else f"at character {position + 1}: {problem}")


class Mismatch(Exception):
    """A value of the wrong kind. Jayway then drops the element, whatever the rest of the filter says."""


if TYPE_CHECKING:
    from enrichment.rules.paths.steps import Step


@dataclass(slots=True)
class Scope:
    """What one search knows besides the value in hand. It is `strict` inside a test of existence."""

    root: Any
    bound: Mapping[str, Any]
    strict: bool = False


@dataclass(frozen=True, slots=True)
class Path:
    text: str
    reads_a_list: bool
    steps: tuple["Step", ...] = field(repr=False, compare=False)

    def find(self, document: Any, bound: Mapping[str, Any] = MappingProxyType({})) -> list[Any]:
        """The matched values, in Jayway's order. `bound` holds a value for each of the path's parameters."""
        scope = Scope(document, bound)
        values = [document]
        for step in self.steps:
            values = step.select(values, scope)
        return values
