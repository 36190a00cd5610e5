"""The members that a preview works on, as they stand after the records previewed so far."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from intake.rules.readers.records import Data


@dataclass(slots=True, eq=False)
class Family:
    id: int
    number: str
    subscriber: "Person | None" = None
    dependents: dict[int, "Person"] = field(default_factory=dict)
    unnumbered: int = 0  # How many of its members have no member id.

    @property
    def people(self) -> list["Person"]:
        return list(filter(None, [self.subscriber, *self.dependents.values()]))


@dataclass(slots=True, eq=False)
class Person:
    id: int
    number: str | None
    family: Family
    is_subscriber: bool
    data: Data
    version: int
    search_name: str
    written_family: str  # The family's number at the last change. It differs while they are yet to follow a move.
    added_by: int  # A profile.
    notes: dict[str, Any] | None = None


class Deactivated(NamedTuple):
    id: int
    number: str | None
    data: Data
    version: int


class FormerHolder(NamedTuple):
    """A member whose id was corrected, and their data while they had that id."""

    person: Person
    data: Data


class Families:
    def __init__(self) -> None:
        self.by_number: dict[str, Family] = {}
        self.people: dict[str, Person] = {}
        self.former: dict[str, list[FormerHolder]] = {}  # By former id.
        self.deactivated: dict[str, list[Deactivated]] = {}  # By their id, or else by their family's number.

    def __enter__(self) -> "Families":
        return self

    def __exit__(self, *error: object) -> None:
        """Break the references between people and families, which would otherwise wait for the garbage collector."""
        for family in self.by_number.values():
            family.subscriber = None
            family.dependents.clear()

    def family(self, number: str, id_if_new: int) -> Family:
        family = self.by_number.get(number)
        if family is None:
            family = self.by_number[number] = Family(id_if_new, number)
        return family

    def add(self, person: Person) -> None:
        if person.is_subscriber:
            person.family.subscriber = person
        else:
            person.family.dependents[person.id] = person
        if person.number:
            self.people[person.number] = person
        else:
            person.family.unnumbered += 1

    def remove(self, person: Person) -> None:
        if person.is_subscriber:
            person.family.subscriber = None
        else:
            del person.family.dependents[person.id]
        if person.number:
            del self.people[person.number]
        else:
            person.family.unnumbered -= 1
