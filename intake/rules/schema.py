"""A record schema and the File and Record definitions, as values. `definitions` reads them from XML."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from formats.values import DataType
from intake.rules.definitions.constraints import Constraint


class Meaning(StrEnum):
    MEMBER_ID = "MemberId"
    SUBSCRIBER_ID = "SubscriberId"
    RELATIONSHIP = "Relationship"
    FIRST_NAME = "FirstName"
    MIDDLE_NAME = "MiddleName"
    LAST_NAME = "LastName"
    BIRTH_DATE = "BirthDate"
    GENDER = "Gender"
    STREET = "Street"
    STREET_2 = "Street2"
    CITY = "City"
    STATE = "State"
    POSTAL_CODE = "PostalCode"
    EMPLOYMENT_END = "EmploymentEnd"
    PLAN_CODE = "PlanCode"
    COVERAGE_START = "CoverageStart"
    COVERAGE_END = "CoverageEnd"
    LINE = "Line"  # Of coverage: medical, dental, vision and so on.
    TIER = "Tier"
    COBRA = "Cobra"


IDS = (Meaning.MEMBER_ID, Meaning.SUBSCRIBER_ID)


class Severity(StrEnum):
    ERROR = "Error"
    WARNING = "Warning"


@dataclass(frozen=True)
class WriteBack:
    function: str  # In a File definition Count or Sum; in a Record definition Copy, ChangedFields or WarningCount.
    argument: str  # A field's path, or for Count: records, accepted, added, changed, unchanged or rejected.


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    path: str  # Member/Person/Fields/TaxId. A field of a File or Record definition has its bare name.
    entities: tuple[str, ...]  # The names of the entities that hold it, outermost first.
    display: str
    type: DataType
    # Takes stripped text that is not empty, and gives its canonical form or raises Invalid.
    # What a constraint of SEVERITY="Warning" has to say is appended to the list.
    clean: Callable[[str, list[str]], str]
    required: Severity | None = None
    default: str = ""  # Canonical.
    meaning: Meaning | None = None
    sensitive: bool = False
    aliases: tuple[str, ...] = ()
    valid_values: tuple[str, ...] = ()
    write_back: WriteBack | None = None
    constraints: tuple[Constraint, ...] = ()  # `clean` applies them.


@dataclass(frozen=True, eq=False)
class Entity:
    name: str
    path: str  # Member/Person
    fields: Mapping[str, Field] = field(default_factory=dict)
    entities: Mapping[str, "Entity"] = field(default_factory=dict)
    key: tuple[str, ...] = ()  # With a key, the entity repeats.

    @cached_property
    def gaps(self) -> tuple[Field, ...]:
        """The fields that are required or have a default, and so need attention when they have no value."""
        return tuple(field for field in self.fields.values() if field.required or field.default)

    @cached_property
    def has_numeric_key(self) -> bool:
        return any(self.fields[name].type.is_numeric for name in self.key)

    def walk(self) -> Iterator["Entity"]:
        yield self
        for entity in self.entities.values():
            yield from entity.walk()


@dataclass(frozen=True, eq=False)
class Schema:
    """A valid record schema. It has a field with the meaning MemberId, and no meaning twice.

    The coverage meanings stand in one top-level entity whose key is the plan and the start. No other meaning
    stands in or under an entity that repeats.
    """

    root: Entity  # Named Member, with no fields of its own.

    @cached_property
    def fields(self) -> dict[str, Field]:
        """By path, in the schema's order."""
        return {field.path: field for entity in self.root.walk() for field in entity.fields.values()}

    @cached_property
    def by_meaning(self) -> dict[Meaning, Field]:
        return {field.meaning: field for field in self.fields.values() if field.meaning}

    def repeats(self, field: Field) -> bool:
        return any(entity.key and field.path.startswith(f"{entity.path}/") for entity in self.root.walk())

    @cached_property
    def member_id(self) -> Field:
        return self.by_meaning[Meaning.MEMBER_ID]

    @cached_property
    def subscriber_id(self) -> Field | None:
        return self.by_meaning.get(Meaning.SUBSCRIBER_ID)

    @cached_property
    def relationship(self) -> Field | None:
        return self.by_meaning.get(Meaning.RELATIONSHIP)

    @cached_property
    def plan_code(self) -> Field | None:
        return self.by_meaning.get(Meaning.PLAN_CODE)

    @cached_property
    def coverage_end(self) -> Field | None:
        return self.by_meaning.get(Meaning.COVERAGE_END)

    @cached_property
    def coverage(self) -> Entity | None:
        return self.root.entities[self.plan_code.entities[0]] if self.plan_code else None

    @cached_property
    def self_code(self) -> str:
        """How this schema spells the relationship of a subscriber."""
        return self.relationship.clean("Self", []) if self.relationship else "Self"
