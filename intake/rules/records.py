"""What a reader makes of a file, whatever its format."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, NotRequired, TypedDict

# A member's data, by entity and field name: {"Person": {"TaxId": "900110001"}, "Coverage": [{"PlanCode": "HLT"}]}.
# Values are canonical strings, and an entity with a key is a list.
#
# A record's values have the same shape, with "" for a field that it carries empty. They also say where they stood:
# each entity has its line under "@". A field that is empty or has a meaning has its line under "@" + its name,
# where that differs from its entity's. A value that was refused is kept as it was typed.
Data = dict[str, Any]
LINE = "@"


class Problem(NamedTuple):
    line: int
    field: str  # A path, or "" if it concerns the whole record.
    message: str  # A sentence or two. It never quotes a sensitive value.
    warning: bool = False
    code: str = ""  # One of `rules.problems`, if other code must recognise the problem.
    value: str = ""  # What the code is about.


class PlanEvent(TypedDict):
    """An 834's HD loop. Dates are canonical, and "" where the file gives none."""

    action: str  # add, change, end, reinstate, audit or delete
    line: int
    plan: str
    start: str  # DTP*348
    end: str  # DTP*349
    effective: str  # DTP*303


class Maintenance(TypedDict):
    """An 834's INS loop."""

    action: str  # add, change, end, reinstate or audit
    start: str  # DTP*356
    end: str  # DTP*357
    effective: str  # DTP*303
    plans: list[PlanEvent]


class Incoming(TypedDict):
    values: Data  # An 834 has its coverage in `maintenance`, not here.
    maintenance: NotRequired[Maintenance]


class Record(NamedTuple):
    line: int
    incoming: Incoming
    problems: list[Problem]


class Stated(NamedTuple):
    text: str
    line: int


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
    only_corrections: bool = False  # Sluice made it of rejected records, so it must never be taken as full.


class Piece(NamedTuple):
    """Consecutive records that can be read without the rest of the file."""

    records: int
    place: dict[str, Any]  # Small, and JSON. Only the reader that made it knows what it holds.
