"""The values that a path spells out, and the parameters that stand for them."""

import json
from dataclasses import dataclass
from typing import Any, Protocol

from enrichment.rules.paths.path import Scope


class Operand(Protocol):
    def value(self, item: Any, scope: Scope) -> Any: ...


@dataclass(frozen=True, slots=True)
class Literal:
    constant: Any

    def value(self, item: Any, scope: Scope) -> Any:
        return self.constant


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str

    def value(self, item: Any, scope: Scope) -> Any:
        return scope.bound[self.name]


@dataclass(frozen=True, slots=True)
class Template:
    """Text with parameters in it."""

    parts: tuple[Literal | Parameter, ...]

    def value(self, item: Any, scope: Scope) -> str:
        values = [part.value(item, scope) for part in self.parts]
        return "".join([value if isinstance(value, str) else _as_json(value) for value in values])


@dataclass(frozen=True, slots=True)
class Listing:
    members: tuple[Operand, ...]

    def value(self, item: Any, scope: Scope) -> list[Any]:
        return [member.value(item, scope) for member in self.members]


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
