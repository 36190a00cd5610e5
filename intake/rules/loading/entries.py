"""What a preview is made of: an entry for each record, and a change for each member whom a record alters."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from intake.rules.fixing.fixes import LaterChanges
from intake.rules.members.data import column_of
from intake.rules.members.ids import without_placeholders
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


def identities(schema: Schema, records: Sequence[Record]) -> tuple[list[str], list[str], list[bool]]:
    """Records' member ids, family numbers, and whether each says Self. A refused id or a placeholder is none."""
    values, path = [record.incoming["values"] for record in records], schema.member_id.path
    members, families = (
        without_placeholders(column_of(values, each)) for each in (schema.member_id, schema.subscriber_id)
    )
    for place, record in enumerate(records):
        if record.problems and any(each.field == path and not each.warning for each in record.problems):
            members[place] = ""
    if schema.relationship is None:
        return members, families, [True] * len(records)
    return members, families, list(map(schema.self_code.__eq__, column_of(values, schema.relationship)))


def identity(schema: Schema, record: Record) -> tuple[str, str, bool]:
    [member], [family], [says_self] = identities(schema, [record])
    return member, family, says_self


def has_error(problems: list[Problem]) -> bool:
    return not all(problem.warning for problem in problems)
