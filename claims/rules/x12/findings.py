"""A finding is a fault whose position in the file is not yet known. `at` adds the position."""

from typing import NamedTuple, cast

from claims.rules.x12.values import Fault, Kind, Level


class Finding(NamedTuple):
    tag: str
    loop: str
    element: str
    code: str
    kind: Kind
    message: str
    warning: bool = False

    def at(self, level: Level, position: int, line: int) -> Fault:
        return cast(Fault, {"level": level, "position": position, "line": line, **self._asdict()})


Found = list[tuple[int, Finding]]  # Each with the index of its segment within a block.


def has_errors(found: Found) -> bool:
    return not all(finding.warning for _, finding in found)
