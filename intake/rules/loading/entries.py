"""What a preview is made of: an entry for each record, and a change for each member whom a record alters."""

from dataclasses import dataclass, field

from intake.rules.fixing.fixes import LaterChanges
from intake.rules.members.data import value_of
from intake.rules.members.ids import is_placeholder
from intake.rules.members.spans import Notes
from intake.rules.readers.records import Data, Incoming, Problem, Record
from intake.rules.schema import Schema

SUBSCRIBERS, DEPENDENTS, LEFT_OUT, REVERSAL = 1, 2, 3, 4
ADDED, CHANGED, UNCHANGED, REJECTED = "added", "changed", "unchanged", "rejected"


@dataclass(slots=True)
class Entry:
    """A record, and the outcome that the preview gives it."""

    incoming: Incoming
    read_problems: list[Problem]
    id: int
    number: int
    line: int
    family_group: str
    member_number: str
    family_number: str
    says_self: bool
    outcome: str = REJECTED
    problems: list[Problem] = field(default_factory=list)
    member_id: int | None = None
    before: Data | None = None
    after: Data | None = None
    since: LaterChanges | None = None  # Only of a fix.


@dataclass(slots=True)
class Change:
    record_id: int | None
    family_group: str
    step: int
    member_id: int
    version: int
    member_number: str | None
    family_id: int
    family_number: str
    left_family_number: str
    is_subscriber: bool
    search_name: str
    before: Data | None
    after: Data
    notes: Notes | None = None
    ends_coverage: bool = False
    left_number: str | None = None


def identity(schema: Schema, record: Record) -> tuple[str, str, bool]:
    """A record's member id, its family number, and whether it says Self. A refused id or a placeholder is none."""
    values, member_id = record.incoming["values"], schema.member_id
    refused = record.problems and any(p.field == member_id.path and not p.warning for p in record.problems)
    number, family = value_of(values, member_id), value_of(values, schema.subscriber_id)
    return (
        "" if refused or is_placeholder(number) else number,
        "" if is_placeholder(family) else family,
        schema.relationship is None or value_of(values, schema.relationship) == schema.self_code,
    )


def has_error(problems: list[Problem]) -> bool:
    return not all(problem.warning for problem in problems)
