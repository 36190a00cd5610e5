"""Reads a namespace's XML. docs/dedupe-messages.md describes the language."""

import re
from functools import lru_cache

from dedupe.rules.keys import PARSERS, Field, Rules
from formats.values import DataType, Invalid
from formats.xml.language import LONGEST_NAME, DefinitionReader, Element, quoted

MOST_FIELDS = 200
MOST_SECONDARY_KEYS = 8  # Matching takes longer with each combination of filled secondary keys.
LONGEST_RETENTION = 36_500
ROLES = ("primary", "secondary", "removal")


@lru_cache(maxsize=64)
def read_namespace(xml: str) -> Rules:
    """The rules that the XML defines. Raises DefinitionError with every mistake and its line."""
    reading = DefinitionReader(xml, "Namespace")
    root = reading.root
    holders = reading.children(root, once=["Fields"], attributes=["name", "itemId", "review", "retentionDays"])
    holder = holders[0] if holders else root
    taken: dict[str, Element] = {}
    fields = [_field(reading, element, taken) for each in holders for element in reading.children(each, many=["Field"])]
    if not any(field.primary for field in fields):
        reading.note(holder, 'There is no primary key. Expected at least one <Field key="primary"> in <Fields>.')
    if sum(field.secondary for field in fields) > MOST_SECONDARY_KEYS:
        reading.note(holder, f"There are too many secondary keys. Expected at most {MOST_SECONDARY_KEYS}.")
    if len(fields) > MOST_FIELDS:
        reading.note(holder, f"There are too many fields. Expected at most {MOST_FIELDS}.")
    name, item_id = _name(reading, root, "DUP_PAYMENT"), _item_id(reading, fields)
    review, retention_days = reading.yes(root, "review", root.get("review", "Yes")), _retention_days(reading)
    reading.finish()
    return Rules(name, item_id, review, retention_days, fields)


def _name(reading: DefinitionReader, element: Element, example: str) -> str:
    name = element.get("name", "").strip()
    if not name:
        reading.note(element, f"name is missing. Expected a name such as {example}.")
    elif len(name) > LONGEST_NAME or not name.isprintable():
        reading.note(element, f"name cannot be {quoted(name)}. Expected at most {LONGEST_NAME} visible characters.")
    return name


def _item_id(reading: DefinitionReader, fields: list[Field]) -> str:
    root = reading.root
    by_name = {field.name: field for field in fields[:MOST_FIELDS] if field.name}
    name = reading.keyword(root, "itemId", root.get("itemId", ""), by_name) if by_name else None
    if name and by_name[name].sensitive:
        reading.note(
            root, f"itemId names {name}, which is sensitive. Expected a field that may be shown wherever an item is."
        )
    return name or ""


def _retention_days(reading: DefinitionReader) -> int | None:
    text = reading.root.get("retentionDays")
    if text is None:
        return None
    if not re.fullmatch(r"\s*[0-9]{1,9}\s*", text) or not 1 <= int(text) <= LONGEST_RETENTION:
        reading.note(
            reading.root,
            f"retentionDays cannot be {quoted(text)}. Expected a whole number from 1 to {LONGEST_RETENTION}, "
            "or no retentionDays to keep items for ever.",
        )
        return None
    return int(text)


def _field(reading: DefinitionReader, element: Element, taken: dict[str, Element]) -> Field:
    exclusions = reading.children(element, many=["Exclude"], attributes=["name", "type", "key", "sensitive"])
    name = _name(reading, element, "AMOUNT")
    reading.claim(element, name, taken)
    data_type = reading.keyword(element, "type", element.get("type", DataType.TEXT), PARSERS) or DataType.TEXT
    roles = {reading.keyword(element, "key", word, ROLES) for word in element.get("key", "").replace(",", " ").split()}
    return Field(
        name,
        data_type,
        primary="primary" in roles,
        secondary="secondary" in roles,
        removal="removal" in roles,
        sensitive=reading.yes(element, "sensitive", element.get("sensitive", "No")),
        excluded=frozenset(_excluded(reading, each, data_type) for each in exclusions),
    )


def _excluded(reading: DefinitionReader, element: Element, data_type: DataType) -> str:
    text = reading.text(element)
    if not text:
        reading.note(element, "<Exclude> is empty. Expected a value, such as <Exclude>0</Exclude>.")
        return ""
    try:
        return PARSERS[data_type](text)
    except Invalid as error:
        reading.note(element, f"The value to exclude {error}")
        return ""
