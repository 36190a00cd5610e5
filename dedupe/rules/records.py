"""The fields of each <record>."""

import re
from functools import lru_cache

from lxml import etree

from formats.errors import FormatError
from formats.xml_scan import local_name, parse_elements

RawItem = tuple[int, dict[str, str]]  # Its line, and its fields' texts by their names.

_DATA = {"duplicatecheck", "records", "record", "fields", "field"}
_LAYOUT = 'Write each item as <record><fields><field name="AMOUNT">100</field>…</fields></record>.'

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


def refuse_data_within(element: etree._Element, line: int) -> None:
    """An element that means nothing here is ignored, unless that would lose an item or a field."""
    if any(local_name(inner).lower() in _DATA for inner in element.iter()):
        raise FormatError(f"An item or a field is out of place. {_LAYOUT} Put them all in <records>.", line)


def _item(record: etree._Element, first_line: int) -> RawItem:
    line = first_line + (record.sourceline or 1) - 1
    fields = None
    for child in _children(record, line):
        if fields is None and local_name(child).lower() == "fields":
            fields = _fields(child, line)
        else:
            refuse_data_within(child, line)
    return line, fields or {}


def _children(parent: etree._Element, line: int) -> list[etree._Element]:
    children = list(parent)
    for text in (parent.text, *[child.tail for child in children]):
        if text and not text.isspace():
            raise FormatError(f"This item has text outside its fields. {_LAYOUT}", line)
    return children


def _fields(parent: etree._Element, line: int) -> dict[str, str]:
    fields = {}
    children = _children(parent, line)
    for field in children:
        attributes = {key.lower(): value for key, value in field.items()}
        name, text = attributes.get("name", "").strip(), (field.text or "").strip()
        misplaced_value = not text and "value" in attributes
        if not name or misplaced_value or len(field) or local_name(field).lower() != "field":
            raise FormatError(f"This item has something other than a field with a name and a text. {_LAYOUT}", line)
        fields[name] = text
    if _distinct_names(tuple(fields)) < len(children):
        raise FormatError("This item has a field twice. Keep one.", line)
    return fields
