"""The dependents who have yet to follow their subscriber, to an end of coverage or another family number."""

from dataclasses import dataclass

from intake.rules.loading.entries import (
    Entry,
)
from intake.rules.members.data import NOTHING, as_rows
from intake.rules.members.dependents import Following
from intake.rules.members.families import Person
from intake.rules.members.spans import FileFacts, Spans, spans_of
from intake.rules.readers.records import Data
from intake.rules.schema import Schema


def _brings_back(entry: Entry) -> bool:
    maintenance = entry.incoming.get("maintenance")
    actions = [maintenance["action"], *(event["action"] for event in maintenance["plans"])] if maintenance else []
    return "reinstate" in actions or (entry.says_self and "add" in actions)


@dataclass
class _Ending:
    """What the file does to a subscriber's coverage, for the dependents to follow."""

    before: Spans
    cause: Entry
    terminated: str = ""
    elects: bool = False  # The subscriber continues under COBRA, which says nothing of the dependents.


class Followers:
    def __init__(self, schema: Schema, facts: FileFacts) -> None:
        self.schema, self.facts = schema, facts
        # Each dependent, with the subscriber's record that is to be followed.
        # The change is made with the dependent's own next record, if there is one, which thus counts as changed.
        self.to_follow: dict[Person, Entry] = {}
        self.endings: dict[Person, _Ending] = {}  # By subscriber.

    def follow_endings(self) -> None:
        """Once every subscriber's record is previewed, have the dependents follow those whose coverage has changed."""
        for subscriber, ending in self.endings.items():
            self.to_follow |= dict.fromkeys(subscriber.family.dependents.values(), ending.cause)

    def note_ending(self, entry: Entry, subscriber: Person, data: Data) -> None:
        assert self.schema.coverage and self.schema.coverage_end
        maintenance, name = entry.incoming.get("maintenance", NOTHING), self.schema.coverage.name
        day = maintenance.get("end", "")
        if subscriber in self.endings and _brings_back(entry):
            self.endings[subscriber].terminated = ""
        if data.get(name) == subscriber.data.get(name):
            is_repeat = any(span.get(self.schema.coverage_end.name) == day for span in as_rows(data.get(name)))
            if not day or is_repeat:
                return
        ending = self.endings.setdefault(subscriber, _Ending(spans_of(self.schema, self.facts, subscriber), entry))
        ending.cause, ending.terminated = entry, day or ending.terminated
        ending.elects |= "continuation" in maintenance and maintenance["action"] != "end"

    def following(self, subscriber: Person | None, dependent: Person | None) -> Following | None:
        """How the dependent follows the subscriber's coverage, or None if that coverage has no end to follow."""
        end = self.schema.coverage_end
        if subscriber is None or end is None:
            return None
        if ending := self.endings.get(subscriber):
            before = ending.before if dependent in self.to_follow else None
            return Following(spans_of(self.schema, self.facts, subscriber), before, ending.terminated, ending.elects)
        for span in as_rows(subscriber.data.get(end.entities[0])):
            if end.name in span:
                return Following(spans_of(self.schema, self.facts, subscriber))
        return None
