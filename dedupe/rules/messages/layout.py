"""What a message's body may hold. Every element, attribute and code is used, is harmless, or refuses the message."""

from collections.abc import Iterable
from typing import NamedTuple

from lxml import etree

from formats.errors import FormatError
from formats.xml.language import either, own_text, quoted
from formats.xml.scanning import local_name

ITEM_FORM = 'Write each item as <record><fields><field name="AMOUNT">100</field>…</fields></record>.'


class Part(NamedTuple):
    children: tuple[str, ...] = ()  # An element with no children holds text.
    used: tuple[str, ...] = ()  # Attributes that Sluice reads.
    harmless: tuple[str, ...] = ()  # Attributes that Sluice ignores.


# What each element may hold, by its name in lower case. A <note> is for people, and is harmless.
LAYOUT = {
    "duplicatecheck": Part(
        ("totals", "totalItems", "status", "records", "note"),
        harmless=("schemaLocation", "noNamespaceSchemaLocation", "version"),
    ),
    "totals": Part(("totalItems",)),
    "totalitems": Part(),
    "status": Part(used=("code",)),
    "note": Part(),
    "records": Part(("record",)),
    "record": Part(("fields", "note"), harmless=("id",)),
    "fields": Part(("field",)),
    "field": Part(used=("name", "nil"), harmless=("type",)),  # The namespace gives a field its type.
}
IS_RERUN = {"rerun": True, "new": False, "": False}  # By the code of <status>.


def check_element(element: etree._Element, parent: str, line: int) -> str:
    """Refuse an element if it, or anything within it, is not in LAYOUT. Gives its name in lower case."""
    name, expected = local_name(element).lower(), LAYOUT[parent].children
    if name not in map(str.lower, expected):
        if name in ("record", "fields", "field"):
            raise FormatError(f"An item or a field is out of place. {ITEM_FORM} Put them all in <records>.", line)
        allowed = either(f"<{child}>" for child in expected) if expected else "only text"
        raise FormatError(
            f"The element {quoted(local_name(element))} is not understood in <{parent}>, and could change the result."
            f" Expected {allowed}. Remove it.",
            line,
        )
    check_attributes(name, map(str, element.keys()), line)
    if LAYOUT[name].children and own_text(element):
        raise FormatError(f"<{name}> holds loose text, which would be lost. Remove it.", line)
    for child in element:
        check_element(child, name, line)
    return name


def check_attributes(element: str, names: Iterable[str], line: int) -> None:
    known = [name.lower() for name in (*LAYOUT[element].used, *LAYOUT[element].harmless)]
    for name in names:
        if not name.startswith("xmlns") and attribute_name(name) not in known:
            raise FormatError(
                f"The attribute {quoted(attribute_name(name))} of <{element}> is not understood,"
                " and could change the result. Remove it.",
                line,
            )


def attribute_name(name: str) -> str:
    """An attribute's name in lower case, without its prefix or its XML namespace."""
    return name.rpartition("}")[2].rpartition(":")[2].lower()


def is_rerun(status: etree._Element, line: int) -> bool:
    codes = [str(code).strip().lower() for code in (status.text or "", *status.values())]
    for code in codes:
        if code not in IS_RERUN:
            raise FormatError(f"The status {quoted(code)} is unknown. Expected rerun, new or no <status>.", line)
    return any(IS_RERUN[code] for code in codes)
