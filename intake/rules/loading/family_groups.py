"""Family groups: the sets of a file's records that can affect each other.

A group is nearly always one family. A member who moves between families joins the two into one group. No two groups
share a member or a family, so they can be previewed in any order, in batches of any size, with the same result.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import accumulate, count, pairwise
from typing import Any, TypeVar

import orjson

from formats.batching import packed
from intake.rules.loading.blocks import Names
from intake.rules.loading.scratch import insert, scratch_database
from intake.rules.members.ids import is_placeholder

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


class Grouping:
    """Sorts a file's records into family groups. Call `add` for all of them, then `join`, then `batches`."""

    def __init__(self) -> None:
        self._db = scratch_database()
        self._db.execute("CREATE TABLE records (number INTEGER PRIMARY KEY, member, family, says_self, family_group)")
        self._links: list[tuple[str, str]] = []
        self.incorrect: set[str] = set()  # The ids that records correct.

    def add(self, first: int, names: Names, stored: Mapping[str, tuple[str, bool]]) -> None:
        """Take records from number `first` on. `stored` has their members' family numbers, and who is a subscriber.

        A record starts in the group of the family that it names, or else of its member's family, or else of its member.
        """
        own = names.families.copy()
        for place, (member, family, says_self, old) in enumerate(zip(*names, strict=True)):
            if known := stored.get(member):
                # The id of a member who may move joins in, since it becomes the number of a family that has none.
                if family != known[0] and (family or (says_self and not known[1])):
                    self._links += [(member, family or known[0]), (member, known[0])]
                own[place] = family or known[0]
            elif not family:
                own[place] = member or f"record {first + place}"
            if old and old != member and not is_placeholder(old):
                self.incorrect.add(old)
                self._links += [(old, name) for name in (member, family) if name]
        insert(self._db, "records", zip(count(first), names.members, names.families, map(int, names.says_self), own))

    def join(self, other_ids: Collection[tuple[str, str]]) -> None:
        """Join the groups that share a member. `other_ids` has each former or incorrect id with its member's family."""
        repeated = """SELECT member FROM records WHERE member <> '' GROUP BY member
            HAVING COUNT(*) > 1 AND (MIN(family) <> MAX(family) OR MAX(says_self AND family = ''))"""
        shared = [*self.incorrect, *(row[0] for row in [*other_ids, *self._db.execute(repeated)])]
        if shared:
            sql = "SELECT DISTINCT member, family_group FROM records WHERE member IN (SELECT value FROM json_each(?))"
            self._links += self._db.execute(sql, [orjson.dumps(shared).decode()])
        if roots := joined([*self._links, *other_ids]):
            self._db.execute("CREATE TABLE roots (name PRIMARY KEY, root)")
            insert(self._db, "roots", roots.items())
            self._db.execute("UPDATE records SET family_group = root FROM roots WHERE name = family_group")

    def batches(self, most_records: int) -> Iterator[tuple[int, dict[str, Any]]]:
        """Whole groups in the file's order: how many, and a small description of them for `groups_in`."""
        groups = "SELECT COUNT(*), group_concat(number) FROM records GROUP BY family_group ORDER BY MIN(number)"
        for some in packed(((group, group[0]) for group in self._db.execute(groups)), most_records):
            sizes, numbers = zip(*some, strict=True)
            yield len(sizes), {"sizes": sizes, "stretches": stretches(orjson.loads(f"[{','.join(numbers)}]"))}
        self._db.close()


def groups_in(batch: Mapping[str, Any]) -> list[list[int]]:
    """The numbers of the records of each of a batch's family groups."""
    numbers = [number for first, last in batch["stretches"] for number in range(first, last + 1)]
    return [numbers[start:stop] for start, stop in pairwise(accumulate(batch["sizes"], initial=0))]


def stretches(numbers: list[int], step: int = 1) -> list[tuple[int, int]]:
    """The first and last of each stretch in which the numbers rise by at most `step` at a time."""
    gaps = [pair for pair in pairwise(numbers) if not 0 < pair[1] - pair[0] <= step]
    firsts, lasts = numbers[:1] + [after for _, after in gaps], [before for before, _ in gaps] + numbers[-1:]
    return list(zip(firsts, lasts, strict=True))
