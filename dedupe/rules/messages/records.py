"""Reading the fields of each <record> in a message's body."""

import re
from functools import lru_cache

from lxml import etree

from dedupe.rules.messages.layout import ITEM_FORM, attribute_name, check_element
from formats.errors import FormatError
from formats.xml.scanning import local_name, parse_elements

RawItem = tuple[int, dict[str, str]]  # An item's line, and the text of each field by name.

_PLAIN_FIELD = re.compile(r'<field name="([\w.-]++)">([^<&]*+)</field>')
_PLAIN_RECORD = re.compile(
    rf"\s*+(<record>)\s*+<fields>(?:\s*+{_PLAIN_FIELD.pattern.replace('(', '(?:')})*+\s*+</fields>\s*+</record>"
)


def read_records(text: str, line: int, prefixes: str) -> list[RawItem]:
    """The items in well-formed XML that starts on `line`. A pattern reads plain records, and lxml the rest."""
    items: list[RawItem] = []
    counted = offset = 0
    while record := _PLAIN_RECORD.match(text, offset):
        start, end = record.start(1), record.end()
        pairs = _PLAIN_FIELD.findall(text, start, end)
        fields = {name: value.strip() for name, value in pairs}
        if _distinct_names(tuple(fields)) < len(pairs):
            break
        line += text.count("\n", counted, start)
        items.append((line, fields))
        counted, offset = start, end
    line += text.count("\n", counted, offset)
    return items + [_item(record, line) for record in parse_elements(text[offset:], line, prefixes)]


@lru_cache(maxsize=16)
def _distinct_names(names: tuple[str, ...]) -> int:
    return len({name.casefold() for name in names})


def _item(record: etree._Element, first_line: int) -> RawItem:
    line = first_line + (record.sourceline or 1) - 1
    check_element(record, "records", line)
    holders = [child for child in record if local_name(child).lower() == "fields"]
    if len(holders) > 1:
        raise FormatError(f"This item has <fields> twice. {ITEM_FORM}", line)
    pairs = [_field(field, line) for holder in holders for field in holder]
    fields = dict(pairs)
    if _distinct_names(tuple(fields)) < len(pairs):
        raise FormatError("This item has a field twice. Keep one.", line)
    return line, fields


def _field(field: etree._Element, line: int) -> tuple[str, str]:
    attributes = {attribute_name(str(key)): str(value).strip() for key, value in field.items()}
    name, text = attributes.get("name", ""), (field.text or "").strip()
    if not name:
        raise FormatError(f"This item has a field with no name. {ITEM_FORM}", line)
    if text and attributes.get("nil") in ("true", "1"):
        raise FormatError("This item has a field that is nil and yet has a value. Keep one of the two.", line)
    return name, text
