"""Whom a spreadsheet's row belongs to: a member, the family above, or nobody, as with totals and notes."""

import re
from collections.abc import Iterator, Mapping, Sequence

from intake.rules.readers.records import Problem
from intake.rules.schema import Field, Meaning, Schema

TOTAL = re.compile(r"\b(?:sub)?totals?\b", re.IGNORECASE)
WORD = re.compile(r"[^\W\d_]{2}")
TELLING = (
    Meaning.MEMBER_ID,
    Meaning.SUBSCRIBER_ID,
    Meaning.RELATIONSHIP,
    Meaning.FIRST_NAME,
    Meaning.LAST_NAME,
    Meaning.BIRTH_DATE,
    Meaning.PLAN_CODE,
    Meaning.COVERAGE_START,
    Meaning.COVERAGE_END,
)


class Remarks:
    """Finds the totals anywhere, and the notes at the foot. A row that may be a member's is neither."""

    def __init__(self, schema: Schema) -> None:
        self._paths = {meaning: field.path for meaning, field in schema.by_meaning.items() if meaning in TELLING}
        self._totals: list[int] = []
        self._notes: list[int] = []  # Since the last row of a member.

    @property
    def lines(self) -> list[int]:
        return sorted(self._totals + self._notes)

    def add(self, numbers: Sequence[int], cells: Mapping[str, Sequence[str]], ids: Sequence[str]) -> set[int]:
        """Examine a block of rows, whose accepted member ids are `ids`. Returns the lines that are totals."""
        if "" not in ids and "".join(ids).isdigit():
            self._notes.clear()
            return set()
        before = len(self._totals)
        for place, (number, member) in enumerate(zip(numbers, ids, strict=True)):
            if " " not in member and any(map(str.isdigit, member)):
                self._notes.clear()
            else:
                self._judge(number, member, {path: column[place] for path, column in cells.items() if column[place]})
        return set(self._totals[before:])

    def _judge(self, number: int, member: str, row: dict[str, str]) -> None:
        telling = {meaning: row[path] for meaning, path in self._paths.items() if path in row}
        typed_id = telling.get(Meaning.MEMBER_ID, "")
        may_be_id = typed_id and (not WORD.search(typed_id) or (member and " " not in member and len(row) > 1))
        words = [text for text in row.values() if WORD.search(text)]
        if len(words) == 1 and TOTAL.search(words[0]) and telling.get(Meaning.BIRTH_DATE, words[0]) == words[0]:
            self._totals.append(number)
        elif len(telling) < 2 and not may_be_id:
            self._notes.append(number)
        else:
            self._notes.clear()


class SubscriberAbove:
    """Gives a dependent with no family number that of the nearest subscriber above."""

    def __init__(self, schema: Schema, family_field: Field) -> None:
        self._self_code, self._path = schema.self_code, family_field.path
        self._family = ""
        self._member = ""  # Of the row before.
        self._doubtful_line = 0  # A row since then that may be another subscriber's.

    def fill(self, rows: Iterator[tuple[int, str, str, str, str]]) -> Iterator[tuple[str, Problem | None]]:
        """Yield each row's family number. A row is its line, id, relationship, and family as accepted and typed."""
        for line, member, relationship, family, typed in rows:
            again, self._member = member and member == self._member, member
            if relationship and relationship != self._self_code:
                yield (typed, None) if typed else self._inherited(line)
                continue
            if relationship and (typed or not again or self._doubtful_line):
                self._family = family if typed else member
                self._doubtful_line = 0 if self._family else line
            elif not again:
                self._doubtful_line = line
            yield typed, None

    def _inherited(self, line: int) -> tuple[str, Problem | None]:
        if not self._doubtful_line:
            return self._family, None
        message = f"The subscriber above cannot be told, because of row {self._doubtful_line}. Give the family number."
        return "", Problem(line, self._path, message)
