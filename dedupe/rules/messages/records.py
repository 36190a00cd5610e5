"""The fields of each <record>."""

import re
from functools import lru_cache

from lxml import etree

from dedupe.rules.messages.layout import ITEM_FORM, attribute_name, check_element
from formats.errors import FormatError
from formats.xml.scanning import local_name, parse_elements

RawItem = tuple[int, dict[str, str]]  # Its line, and its fields' texts by their names.

_PLAIN_FIELD = re.compile(r'<field name="([\w.-]++)">([^<&]*+)</field>')
_PLAIN_RECORD = re.compile(
    rf"\s*+(<record>)\s*+<fields>(?:\s*+{_PLAIN_FIELD.pattern.replace('(', '(?:')})*+\s*+</fields>\s*+</record>"
)


def read_records(text: str, line: int, prefixes: str) -> list[RawItem]:
    """`text` is well-formed and starts on that line. Records need no parser until the first odd one."""
    items: list[RawItem] = []
    counted = at = 0
    while record := _PLAIN_RECORD.match(text, at):
        start, end = record.start(1), record.end()
        pairs = _PLAIN_FIELD.findall(text, start, end)
        fields = {name: value.strip() for name, value in pairs}
        if _distinct_names(tuple(fields)) < len(pairs):
            break
        line += text.count("\n", counted, start)
        items.append((line, fields))
        counted, at = start, end
    line += text.count("\n", counted, at)
    return items + [_item(record, line) for record in parse_elements(text[at:], line, prefixes)]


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
