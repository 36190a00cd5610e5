"""What a reader makes of a file, whatever its format."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple, NotRequired, TypedDict

# A member's data, by entity and field name: {"Person": {"TaxId": "900110001"}, "Coverage": [{"PlanCode": "HLT"}]}.
# Values are canonical strings, and an entity with a key is a list.
#
# A record's values have the same shape, with "" for a field that it carries empty. They also say where they stood:
# each entity has its line under "@". A field that is empty or has a meaning has its line under "@" + its name,
# where that differs from its entity's. A value that was refused is kept as it was typed.
Data = dict[str, Any]
LINE = "@"
MAX_RANGE_BYTES = 4 << 20  # After these, a range takes no more records.


class Problem(NamedTuple):
    line: int
    field: str  # A path, or "" if it concerns the whole record.
    message: str  # A sentence or two. It never quotes a sensitive value.
    warning: bool = False
    code: str = ""  # One of `readers.problems`, if other code must recognise the problem.
    value: str = ""  # What the code is about.


class PlanEvent(TypedDict):
    """An 834's HD loop. Dates are canonical, and "" where the file gives none."""

    action: str  # add, change, end, reinstate, audit or delete
    line: int
    plan: str
    start: str  # DTP*348
    end: str  # DTP*349
    effective: str  # DTP*303
    insurance_line: NotRequired[str]  # HD03, where the plan is HD04.
    details: NotRequired[dict[str, str]]  # For the coverage's other fields, such as its tier, by name.


class Maintenance(TypedDict):
    """An 834's INS loop."""

    action: str  # add, change, end, reinstate or audit
    start: str  # DTP*356, or DTP*340
    end: str  # DTP*357, or DTP*341
    effective: str  # DTP*303
    plans: list[PlanEvent]
    continuation: NotRequired[str]  # INS05: cobra or survivor
    cancellation: NotRequired[str]  # The reason, such as CANCEL, that says that the coverage never took effect.


class Incorrect(TypedDict):
    """Who an 834's member was said to be, in NM1*70 and its DMG. What it does not give is ""."""

    id: str
    first_name: str
    birth_date: str


class Incoming(TypedDict):
    values: Data  # An 834 has its coverage in `maintenance`, not here.
    maintenance: NotRequired[Maintenance]
    incorrect: NotRequired[Incorrect]
    fixes: NotRequired[list[list[int]]]  # The file and number of each rejected record that it stands for.


class Record(NamedTuple):
    line: int
    incoming: Incoming
    problems: list[Problem]
    untaken: Collection[str] = ()  # The names of an 834's parts that no field takes.


class Stated(NamedTuple):
    text: str
    line: int


class Sponsor(TypedDict):
    name: str  # N1*P5
    id: str
    policy: str  # REF*38


class Envelope(TypedDict):
    """What an 834 says outside its members' loops."""

    test: bool  # ISA15
    purpose: str  # verify or copy, or "" for a file that is meant to be applied
    first_made: str  # The earliest and the latest BGN03 and BGN04 of its sets, as 2026-09-01 09:00:00.
    last_made: str
    sponsors: list[Sponsor]


@dataclass
class Header:
    """What a file says about itself. What it leaves out is None."""

    group: str | None = None
    profile: str | None = None
    independent: bool | None = None
    member_id_path: Stated | None = None
    family_path: Stated | None = None
    values: dict[str, Stated] = field(default_factory=dict)  # For the File definition, by name.
    full: bool | None = None  # Whether it lists every member.
    as_of: date | None = None
    envelope: Envelope | None = None
    unread: list[str] = field(default_factory=list)  # The names of the parts that mean nothing to the reader.
    only_corrections: bool = False  # Sluice made it of rejected records, so it must never be taken as full.


class RecordRange(NamedTuple):
    """Consecutive records that can be read without the rest of the file."""

    records: int
    place: dict[str, Any]  # Small, and JSON. Only the reader that made it knows what it holds.
