"""What two members who are one person have together."""

from collections.abc import Iterable
from typing import NamedTuple

from intake.rules.members.coverage import NO_END, Coverage
from intake.rules.members.spans import Notes
from intake.rules.readers.records import Data
from intake.rules.schema import Schema


class Holding(NamedTuple):
    data: Data
    notes: Notes | None
    added_by: int | None  # A profile.


def merged(schemas: Iterable[Schema], kept: Holding, duplicate: Holding) -> tuple[Data, Notes | None]:
    """The kept member's data and notes, with each entity that only the duplicate has, and every day that either has.

    An entity is taken whole or not at all, so two addresses are never mixed. `schemas` are the group's, newest first.
    """
    data, notes, seen = duplicate.data | kept.data, dict(kept.notes or {}), set()
    for schema in schemas:
        if schema.coverage and schema.coverage.name not in seen:
            seen.add(schema.coverage.name)
            coverage = Coverage(schema, kept.data)
            for span in Coverage(schema, duplicate.data).spans:
                note = dict((duplicate.notes or {}).get(coverage.key(span), {}))
                if (profile := note.pop("profile", duplicate.added_by)) != kept.added_by:
                    note["profile"] = profile
                _add(coverage, notes, span, note)
            if coverage.spans:
                data[coverage.entity] = sorted(coverage.spans, key=coverage.key)
    return data, notes or None


def _add(coverage: Coverage, notes: Notes, span: Data, note: Data) -> None:
    """Add a span. Those of its plan that it overlaps become one with it, which is otherwise like the last to end."""

    def start(each: Data) -> str:
        return str(each.get(coverage.start, ""))

    def end(each: Data) -> str:
        return str(each.get(coverage.end, NO_END))

    same_plan = coverage.of(span.get(coverage.plan, ""))
    overlapped = [each for each in same_plan if start(each) <= end(span) and start(span) <= end(each)]
    last = max([*overlapped, span], key=end)
    for each in overlapped:
        coverage.spans.remove(each)
        own_note = notes.pop(coverage.key(each), {})
        note = own_note if each is last else note
    joined = last | {coverage.start: min(map(start, [*overlapped, span]))}
    coverage.spans.append(joined)
    if note:
        notes[coverage.key(joined)] = note
