"""What staff may see of a group customer's data without asking to reveal it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from formats.text import MASK
from intake.rules.members.covered import Meanings
from intake.rules.members.data import value_of
from intake.rules.readers.problems import unquoted
from intake.rules.readers.records import Data, Problem
from intake.rules.schema import IDS, Entity, Field, Meaning, Schema
from intake.services.definitions.layouts import schemas_by_group

ID_ENDING = 4


@dataclass(frozen=True)
class Mask:
    """Masks a group customer's sensitive values, by every schema that the group has had: all wrote to its members."""

    schemas: Sequence[Schema]  # Newest first.
    revealed: bool = False

    @cached_property
    def root(self) -> Entity:
        """Every entity and field that any of the schemas has."""
        return _union([schema.root for schema in self.schemas])

    @cached_property
    def meanings(self) -> Meanings:
        """Reads the group's members by meaning, unmasked."""
        return Meanings(self.schemas)

    @cached_property
    def sensitive(self) -> set[str]:
        marked = {path for schema in self.schemas for path, field in schema.fields.items() if field.sensitive}
        ids = {field.path for meaning in IDS for field in self._fields_of(meaning)}
        return marked | ids if marked & ids else marked  # A family's number is usually its subscriber's own id.

    def hides(self, path: str) -> bool:
        return not self.revealed and path in self.sensitive

    def value(self, field: Field, text: str) -> str:
        return MASK if text and self.hides(field.path) else text

    def copy(self, meaning: Meaning, text: str | None) -> str:
        """Mask a value that is also kept outside the member's data, such as `Member.number`."""
        return MASK if text and any(self.hides(field.path) for field in self._fields_of(meaning)) else text or ""

    def id(self, text: str | None) -> str:
        """Mask a member id or a family number."""
        return self.copy(Meaning.MEMBER_ID, text)

    def id_ending(self, text: str | None) -> str:
        """An id for a list. If it is masked, its last four characters show, unless they are most of it."""
        shown = self.id(text)
        return MASK + text[-ID_ENDING:] if text and shown == MASK and len(text) >= 2 * ID_ENDING else shown

    def birth_year(self, data: Data) -> str:
        """The year is shown even where the birth date is masked, to tell namesakes apart."""
        return self.meanings.read(data)[0][:4]

    def key_label(self, field: Field, label: str) -> str:
        """Mask the label made of the keys of the repeating entities that hold a field."""
        entity = self.root
        for name in field.entities:
            entity = entity.entities[name]
            if label and any(self.hides(entity.fields[key].path) for key in entity.key):
                return MASK
        return label

    def meant(self, meaning: Meaning, data: Data) -> str:
        return next(filter(None, (self.value(field, value_of(data, field)) for field in self._fields_of(meaning))), "")

    def name(self, data: Data) -> str:
        return f"{self.meant(Meaning.FIRST_NAME, data)} {self.meant(Meaning.LAST_NAME, data)}".strip()

    def problem(self, problem: Problem) -> Problem:
        """Mask a problem, whose message may quote a value that another version of the schema marks as sensitive."""
        return unquoted(problem) if self.hides(problem.field) else problem

    def _fields_of(self, meaning: Meaning) -> list[Field]:
        return [schema.by_meaning[meaning] for schema in self.schemas if meaning in schema.by_meaning]


def masks_of(group_ids: Iterable[int], revealed: bool = False) -> dict[int, Mask]:
    return {group_id: Mask(found, revealed) for group_id, found in schemas_by_group(group_ids).items()}


def mask_of(group_id: int, revealed: bool = False) -> Mask:
    return masks_of([group_id], revealed)[group_id]


def _union(versions: Sequence[Entity]) -> Entity:
    fields: dict[str, Field] = {}
    inner = defaultdict(list)
    for version in versions:
        fields |= {name: field for name, field in version.fields.items() if name not in fields}
        for name, entity in version.entities.items():
            inner[name].append(entity)
    key = tuple(dict.fromkeys(name for version in versions for name in version.key))
    entities = {name: _union(found) for name, found in inner.items()}
    return Entity(versions[0].name, versions[0].path, fields, entities, key)
