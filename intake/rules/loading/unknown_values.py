"""The values of a file that their fields do not know, and which of them a person is asked about."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from formats.quoting import quoted
from formats.values import Invalid
from intake.rules.definitions.constraints import Unlisted
from intake.rules.definitions.translations import is_translatable, key_of
from intake.rules.loading.holds import NAMES_SHOWN, UNKNOWN_VALUES, Hold
from intake.rules.members.lines import is_waiver_in_words
from intake.rules.readers.problems import QUOTED_VALUE, quotes
from intake.rules.readers.records import Incoming, Problem
from intake.rules.readers.tables.values import CELL_ERROR
from intake.rules.schema import Field, Meaning, Schema

FEWEST_RECORDS = 5  # A value in fewer is taken for a typing mistake, and only rejects them.


class UnknownValue(NamedTuple):
    field: Field
    text: str
    records: int

    @property
    def holds_file(self) -> bool:
        return self.records >= FEWEST_RECORDS


def unknown_in(schema: Schema, rejected: Iterable[tuple[Incoming, Sequence[Problem]]]) -> list[UnknownValue]:
    """The distinct values that rejected these records and that the schema does not know, the commonest first."""
    counts, spellings, is_unknown = Counter[tuple[Field, str]](), dict[str, str](), cache(_is_unknown)
    for incoming, problems in rejected:
        found = set()
        for problem in problems:
            field = schema.fields.get(problem.field)
            if field and problem.code == QUOTED_VALUE and not problem.warning and is_translatable(field):
                # A problem quotes only the start of a long value.
                for text in _texts(incoming):
                    if text[:1] == problem.value[:1] and quotes(problem, text) and is_unknown(field, text):
                        found.add((field, spellings.setdefault(key_of(text), " ".join(text.split()))))
        counts.update(found)
    values = [UnknownValue(field, text, count) for (field, text), count in counts.items()]
    return sorted(values, key=lambda each: (-each.records, each.field.path, each.text))


def _texts(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _texts(part)


def _is_unknown(field: Field, text: str) -> bool:
    """Whether a translation is what the value lacks. A mark such as ? or #N/A says that the sender had no value."""
    if CELL_ERROR.fullmatch(text) or not any(map(str.isalnum, text)):
        return False
    if field.meaning is Meaning.PLAN_CODE and is_waiver_in_words(text):
        return False
    try:
        field.clean(text, [])
    except Invalid as error:
        return isinstance(error, Unlisted)
    return False


def for_unknown(values: Iterable[UnknownValue]) -> Iterator[Hold]:
    if asked := [each for each in values if each.holds_file]:
        named = [f"{each.field.display} {quoted(each.text)} ({each.records:,} records)" for each in asked[:NAMES_SHOWN]]
        listed = ", ".join(named) + " and more" * (len(asked) > NAMES_SHOWN)
        advice = "Translate them on the profile, and the file goes on. Releasing it rejects those records."
        yield Hold(UNKNOWN_VALUES, len(asked), f"It has values that the profile does not know: {listed}. {advice}")
