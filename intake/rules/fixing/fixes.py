"""Rules for a fix: a correction, or a workbook's rows, that stands for a rejected record of an earlier file."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from intake.rules.members import plan_names
from intake.rules.members.data import NOTHING, as_rows, differences, flatten
from intake.rules.members.families import Family, Person
from intake.rules.members.spans import Spans
from intake.rules.readers.records import LINE, Data, Incoming, Problem
from intake.rules.schema import Entity, Field, Meaning, Schema

Place = tuple[Field, str]  # A field, and the key of the instance that it stands in.


@dataclass
class LaterChanges:
    """What other files have said of some members since the file of a rejected record. Members go by internal id."""

    schema: Schema
    roster: int | None = None  # A later full file of the profile.
    set_by: dict[int, dict[Place, int]] = field(default_factory=lambda: defaultdict(dict))  # The later file.
    ended_by: dict[int, int] = field(default_factory=dict)
    listings: dict[int, list[Incoming]] = field(default_factory=lambda: defaultdict(list))
    unsure: set[int] = field(default_factory=set)  # Members with another record still to be fixed.

    def add_record(self, member: int, file: int, incoming: Incoming) -> None:
        """Note a record of a later file. Even a value that the record only repeats counts as newer than the fix."""
        for each, key, _ in flatten(self.schema.root, incoming["values"]):
            self.set_by[member][each, key] = file
        coverage, maintenance = self.schema.coverage, incoming.get("maintenance")
        if maintenance["plans"] if maintenance else coverage and incoming["values"].get(coverage.name):
            self.listings[member].append(incoming)

    def add_change(self, member: int, file: int, before: Data | None, after: Data) -> None:
        for each, key, old, new in differences(self.schema.root, before, after):
            self.set_by[member][each, key] = file
            if each.meaning is Meaning.COVERAGE_END or (each.meaning is Meaning.PLAN_CODE and old and not new):
                self.ended_by[member] = file

    def still_listed(self, member: int, spans: Spans) -> set[str]:
        """The spans that a fix of a full file must not leave out, since other records list them or may."""
        if member in self.unsure:
            return set(map(spans.key, spans.spans))
        return {key for incoming in self.records_of(member, spans) for key in spans.listed(incoming)}

    def records_of(self, member: int, spans: Spans) -> list[Incoming]:
        """The other records that speak of the member's coverage, with each plan under the member's code for it."""
        return [plan_names.resolved(incoming, spans, None) for incoming in self.listings[member]]

    def conflicts(self, person: Person | None, family: Family | None, after: Data, line: int) -> Iterator[Problem]:
        """Each way in which the fix would undo newer data."""
        set_by = self.set_by[person.id] if person else {}
        people = filter(None, [person, family and family.subscriber])
        ended_by = self.roster or next((self.ended_by[each.id] for each in people if each.id in self.ended_by), None)
        for each, key, old, _ in differences(self.schema.root, person.data if person else None, after):
            if file := set_by.get((each, key)):
                message = f"File {file} has since set this value, and the fix would undo that. Give the newer value."
                yield Problem(line, each.path, message)
            elif each.meaning is Meaning.COVERAGE_END and self.roster:
                message = f"The newer full file {self.roster} has since said who is covered. Send this in a new file."
                yield Problem(line, each.path, message)
            elif each.meaning is Meaning.PLAN_CODE and not old and ended_by:
                message = f"File {ended_by} has since left out or ended coverage, and the fix would start some."
                yield Problem(line, each.path, f"{message} If that is right, send it in a new file.")


def as_carried(schema: Schema, fix: Incoming, rejected: Collection[Incoming]) -> Data:
    """A fix's values, with a field empty only if the rejected records carried it. In a full file, empty clears."""
    carried = {path for each in rejected for path in _carried(schema.root, each["values"])}
    if schema.coverage_end and "maintenance" not in fix and any("maintenance" in each for each in rejected):
        carried.add(schema.coverage_end.path)  # An 834's coverage without DTP*349 has no end.
    return _with_empties(schema.root, fix["values"], carried)


def _carried(entity: Entity, data: Data) -> Iterator[str]:
    yield from (each.path for name, each in entity.fields.items() if name in data)
    for name, inner in entity.entities.items():
        for row in as_rows(data.get(name)):
            yield from _carried(inner, row)


def _with_empties(entity: Entity, data: Data, carried: Collection[str]) -> Data:
    result = {name: value for name, value in data.items() if name.startswith(LINE)}
    result |= {
        name: data.get(name, "") for name, each in entity.fields.items() if data.get(name) or each.path in carried
    }
    for name, inner in entity.entities.items():
        rows = [_with_empties(inner, row, carried) for row in as_rows(data.get(name)) or [NOTHING]]
        if any(rows):
            result[name] = rows if inner.key else rows[0]
    return result
