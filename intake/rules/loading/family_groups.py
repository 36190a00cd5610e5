"""Family groups: the sets of a file's records that can affect each other.

A group is nearly always one family. A member who moves between families joins the two into one group. No two groups
share a member or a family, so they can be previewed in any order, in batches of any size, with the same result.
"""

from collections.abc import Iterable
from typing import TypeVar

Name = TypeVar("Name", str, int)
MOST_RECORDS = 10_000  # A family group is previewed in memory.


def joined(links: Iterable[tuple[Name, Name]]) -> dict[Name, Name]:
    """Map each linked name to the least name that it is connected to. The least names themselves are left out."""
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
