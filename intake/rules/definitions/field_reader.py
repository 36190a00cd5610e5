"""Reads a <Field>, which the three languages share."""

from collections.abc import Callable, Collection
from datetime import date
from typing import NamedTuple

from formats import values
from formats.values import DataType, Invalid
from formats.xml.language import DefinitionReader, Element, either, quoted
from intake.rules.definitions.constraint_reader import ConstraintReader, split_aliases
from intake.rules.definitions.constraints import Clean, Constraint, DateRange, ValidValues, constrained
from intake.rules.definitions.fast_cleaning import with_shortcut
from intake.rules.members.ids import canonical_id, is_placeholder
from intake.rules.schema import IDS, Field, Meaning

PARTS = ("Name", "Display", "DataType", "DefaultValue", "Sensitive", "Aliases", "Constraints")
INDEXED = (*IDS, Meaning.FIRST_NAME, Meaning.MIDDLE_NAME, Meaning.LAST_NAME)
DATES = (Meaning.BIRTH_DATE, Meaning.EMPLOYMENT_END, Meaning.COVERAGE_START, Meaning.COVERAGE_END)
# Where a Relationship lists no valid values, SELF must still make a subscriber.
ANY_RELATIONSHIP = ValidValues(warns=False, values=(), spellings={"self": "Self"}, others_allowed=True)


class ReadField(NamedTuple):
    field: Field
    element: Element
    parts: dict[str, Element]
    typed: bool  # Otherwise its DataType was a mistake, and nothing that follows from it is reported.


def read_field(
    reading: DefinitionReader,
    element: Element,
    today: date,
    own_part: str,
    entities: tuple[str, ...] = (),
    key: Collection[str] = (),
) -> ReadField:
    """Read one <Field>. `own_part` is the child element that only this language has: Meaning or WriteBack."""
    parts = {str(part.tag): part for part in reading.children(element, once=[*PARTS, own_part])}
    texts = {tag: reading.text(part) for tag, part in parts.items() if tag not in ("Constraints", "WriteBack")}
    name = reading.name(parts.get("Name", element), "A field's <Name>", texts.get("Name", ""))
    stated_type = reading.keyword(parts.get("DataType", element), "<DataType>", texts.get("DataType", ""), DataType)
    data_type = stated_type or DataType.TEXT
    meaning = _meaning(reading, parts["Meaning"], texts["Meaning"], stated_type) if "Meaning" in parts else None
    longest = values.LONGEST_INDEXED_TEXT if meaning in INDEXED or name in key else values.LONGEST_TEXT
    parse = _parser(data_type, longest, meaning)

    found = ConstraintReader(reading, data_type, parse, today)
    if stated_type and "Constraints" in parts:
        found.read(parts["Constraints"])
    constraints = found.constraints
    valid = next((each for each in constraints if isinstance(each, ValidValues)), None)
    if meaning is Meaning.RELATIONSHIP and valid is None:
        constraints.append(ANY_RELATIONSHIP)
    default = texts.get("DefaultValue", "")
    clean = constrained(parse, constraints)
    if meaning is Meaning.MEMBER_ID and data_type is DataType.TEXT:
        clean = _or_placeholder(clean)

    field = Field(
        name=name,
        path="/".join(("Member", *entities, "Fields", name)) if entities else name,
        entities=entities,
        display=" ".join(texts.get("Display", "").split()) or name,
        type=data_type,
        clean=with_shortcut(clean, data_type, constraints, longest, meaning in IDS),
        required=found.required,
        default=default and _default(reading, parts["DefaultValue"], default, meaning, parse, constraints),
        meaning=meaning,
        sensitive="Sensitive" in parts and reading.yes(parts["Sensitive"], "<Sensitive>", texts["Sensitive"]),
        aliases=split_aliases(texts.get("Aliases", "")),
        valid_values=valid.values if valid else (),
        constraints=tuple(constraints),
    )
    return ReadField(field, element, parts, typed=stated_type is not None)


def _or_placeholder(clean: Clean) -> Clean:
    """Let a placeholder such as N/A pass without an id's form. The preview never stores a placeholder."""

    def lenient(text: str, warnings: list[str]) -> str:
        try:
            return clean(text, warnings)
        except Invalid:
            if is_placeholder(text):
                return text
            raise

    return lenient


def _meaning(reading: DefinitionReader, element: Element, text: str, data_type: DataType | None) -> Meaning | None:
    meaning = reading.keyword(element, "<Meaning>", text, Meaning)
    fitting = [DataType.DATE] if meaning in DATES else [DataType.TEXT]
    if meaning in IDS:
        fitting.append(DataType.INTEGER)
    if meaning and data_type and data_type not in fitting:
        reading.note(element, f"{meaning} does not fit the DataType {data_type}. Expected {either(fitting)}.")
    return meaning


def _parser(data_type: DataType, longest: int, meaning: Meaning | None) -> Callable[[str], str]:
    parse = values.parser(data_type, longest)
    if meaning not in IDS:
        return parse
    return lambda text: parse(canonical_id(values.intact_digits(values.canonical_text(text, longest))))


def _default(
    reading: DefinitionReader,
    element: Element,
    text: str,
    meaning: Meaning | None,
    parse: Callable[[str], str],
    constraints: list[Constraint],
) -> str:
    if meaning in IDS:
        reading.note(element, f"A default {meaning} would be shared by unrelated people. Expected no <DefaultValue>.")
    # A definition that was accepted must not turn wrong as the days pass.
    lasting = [each for each in constraints if not (isinstance(each, DateRange) and each.from_today)]
    try:
        return constrained(parse, lasting)(text, [])
    except Invalid as error:
        reading.note(element, f"The default {quoted(text)} {error}")
        return ""
