"""Brings each member's rows together, wherever they stand. The rows wait in a scratch database, not in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from formats.blocks import Tick
from formats.errors import FormatError
from intake.rules.loading.family_groups import MOST_RECORDS
from intake.rules.loading.scratch import insert, scratch_database
from intake.rules.readers.records import Problem
from intake.rules.schema import Field

MOST_NAMED = 5

Row = list[Any]  # Its number, its problems, and its cells.


class Trait(NamedTuple):
    """What tells two people apart."""

    field: Field
    of: Callable[[Row], str]  # In a form to compare, or "".


class MemberRows:
    def __init__(self, tick: Tick) -> None:
        self._tick = tick
        self._db = scratch_database()
        self._db.execute("CREATE TABLE rows (line INTEGER PRIMARY KEY, member, family, person, row)")

    def close(self) -> None:
        self._db.close()

    def add(self, entries: Iterable[tuple[int, str | None, str, int, str]]) -> None:
        """Store rows: each as its line, accepted id, family number, a hash of its traits as typed, and its JSON."""
        insert(self._db, "rows", entries)

    def drop(self, lines: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM rows WHERE line = ?", zip(lines))

    def part_namesakes(self, traits: list[Trait]) -> None:
        """Keep apart the rows that give one id to two people, each with a problem that names the other rows."""
        doubtful = """CREATE TABLE doubtful AS SELECT member, COUNT(*) AS size, MIN(line) AS line FROM rows
            WHERE member NOTNULL GROUP BY member HAVING MIN(person) <> MAX(person) OR size > ?"""
        self._db.execute(doubtful, [MOST_RECORDS])
        if found := self._db.execute("SELECT line FROM doubtful WHERE size > ?", [MOST_RECORDS]).fetchone():
            raise FormatError(f"The member id of row {found[0]} is on more than {MOST_RECORDS:,} rows, the limit.")
        self._db.execute("CREATE TABLE parted (line INTEGER PRIMARY KEY, member, row)")
        groups = "SELECT member, group_concat(row) FROM rows WHERE member IN (SELECT member FROM doubtful) GROUP BY 1"
        for member, rows in self._db.execute(groups):
            self._tick()
            parted = _parted(member, sorted(orjson.loads(f"[{rows}]")), traits)
            self._db.executemany("INSERT INTO parted VALUES (?, ?, ?)", parted)
        self._db.execute(
            "UPDATE rows SET (member, row) = (SELECT member, row FROM parted WHERE line = rows.line)"
            " WHERE line IN (SELECT line FROM parted)"
        )

    def name_the_rest(self, traits: list[Trait], typed_id: Callable[[Row], str]) -> None:
        """Join each row that has no accepted id to the rows with its family, birth date, first name and typed id."""

        def names() -> Iterator[tuple[int, str | None, str]]:
            families = "SELECT family FROM rows WHERE member ISNULL"
            found = self._db.execute(f"SELECT line, member, family, row FROM rows WHERE family IN ({families})")
            for line, member, family, text in found:
                self._tick()
                row = orjson.loads(text)
                parts = [trait.of(row) for trait in traits]
                if family and len(parts) == 2 and all(parts):
                    yield line, member, "\n".join([family, *parts, "" if member else typed_id(row)])

        self._db.execute("CREATE TABLE names (line INTEGER PRIMARY KEY, member, name)")
        if self._db.execute("SELECT 1 FROM rows WHERE member ISNULL LIMIT 1").fetchone():
            self._db.executemany("INSERT INTO names VALUES (?, ?, ?)", names())
            self._db.executescript("""
                CREATE TABLE owners (name PRIMARY KEY, member);
                INSERT INTO owners SELECT name, CASE WHEN MIN(member) = MAX(member) THEN MIN(member) ELSE name END
                    FROM names GROUP BY name;
                UPDATE rows SET member = COALESCE(
                    (SELECT owners.member FROM names JOIN owners USING (name) WHERE line = rows.line), line)
                    WHERE member ISNULL""")

    def members(self) -> Iterator[tuple[int, bytes]]:
        """The first line of each member and their rows, as JSON without the list's brackets, in order."""
        return self._db.execute(
            "SELECT MIN(line), CAST(group_concat(row) AS BLOB) FROM rows GROUP BY member ORDER BY 1"
        )


def _parted(member: str, rows: list[Row], traits: list[Trait]) -> Iterator[tuple[int, str, str]]:
    values = [[trait.of(row) for trait in traits] for row in rows]
    lines: list[dict[str, int]] = [{} for _ in traits]  # For each trait, the first row with each value.
    for row, own in zip(rows, values, strict=True):
        for seen, value in zip(lines, own, strict=True):
            if value and len(seen) <= MOST_NAMED:
                seen.setdefault(value, row[0])
    if all(len(seen) < 2 for seen in lines):
        return
    for row, own in zip(rows, values, strict=True):
        for trait, seen, value in zip(traits, lines, own, strict=True):
            if len(seen) > 1:
                others = " and ".join(f"row {line}" for other, line in seen.items() if other != value)
                message = (
                    f"The same member id has another {trait.field.display} in {others} than here, in row {row[0]}. "
                    "Correct the id, or make the rows agree."
                )
                row[1].append(list(Problem(row[0], trait.field.path, message)))
        yield row[0], "\n".join(["", member, *own]), orjson.dumps(row).decode()
