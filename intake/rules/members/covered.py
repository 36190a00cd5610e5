"""A member as other apps see one: by meaning, whatever the profiles call the fields."""

from collections.abc import Iterable

from msgspec import Struct

from intake.rules.members.data import as_rows, value_of
from intake.rules.readers.records import Data
from intake.rules.schema import Meaning, Schema


class Covered(Struct, gc=False):
    id: int
    number: str
    group: str
    household: int  # The subscriber's id, which outlasts a new family number. With no subscriber, the family's.
    birth_date: str
    first_name: str
    last_name: str
    coverage: list[list[str]]  # Sorted [plan, start, end]. An open end is "".
    version: int
    active: bool
    group_id: int


class Meanings:
    """Reads members' data by meaning, wherever any of a group customer's schemas (newest first) keeps the field."""

    def __init__(self, schemas: Iterable[Schema]) -> None:
        schemas = list(schemas)
        self.fields = {
            meaning: list({field.path: field for each in schemas if (field := each.by_meaning.get(meaning))}.values())
            for meaning in Meaning
        }
        self._spans: dict[tuple[str, str, str], list[str]] = {}
        for schema in schemas:
            if schema.coverage:
                plan, start = (schema.by_meaning[each].name for each in (Meaning.PLAN_CODE, Meaning.COVERAGE_START))
                ends = self._spans.setdefault((schema.coverage.name, plan, start), [])
                if schema.coverage_end and schema.coverage_end.name not in ends:
                    ends.append(schema.coverage_end.name)

    def value(self, meaning: Meaning, data: Data) -> str:
        for field in self.fields[meaning]:
            if value := value_of(data, field):
                return value
        return ""

    def read(self, data: Data) -> tuple[str, str, str, list[list[str]]]:
        """The birth date, the first and last name, and the coverage."""
        coverage = []
        for (entity, plan, start), ends in self._spans.items():
            for span in as_rows(data.get(entity)):
                if plan in span:
                    coverage.append([span[plan], span.get(start, ""), next(filter(None, map(span.get, ends)), "")])
        coverage.sort()
        first_name, last_name = self.value(Meaning.FIRST_NAME, data), self.value(Meaning.LAST_NAME, data)
        return self.value(Meaning.BIRTH_DATE, data), first_name, last_name, coverage
