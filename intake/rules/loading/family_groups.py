"""Units: the sets of a file's records that can affect each other.

A unit is nearly always one family. A member who moves between families joins the two into one unit. No two units
share a member or a family, so they can be planned in any order, in batches of any size, with the same result.
"""

from collections.abc import Iterable
from typing import TypeVar

Name = TypeVar("Name", str, int)
MOST_RECORDS = 10_000  # A unit is planned in memory.


def joined(links: Iterable[tuple[Name, Name]]) -> dict[Name, Name]:
    """For each linked name, the least name that it is connected to. That one itself is left out."""
    parents: dict[Name, Name] = {}

    def root(name: Name) -> Name:
        while (parent := parents.get(name)) is not None:
            parents[name] = parents.get(parent, parent)
            name = parent
        return name

    for pair in links:
        least, other = sorted(map(root, pair))
        if least != other:
            parents[other] = least
    return {name: root(name) for name in list(parents)}
