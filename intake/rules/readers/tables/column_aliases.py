"""Writing a match of columns to fields into a record schema, as aliases."""

from collections.abc import Mapping
from dataclasses import replace

from formats.quoting import printable
from formats.tables.reader import folded
from formats.xml.parsing import parse
from intake.rules.definitions.editing import change_field, details_of
from intake.rules.definitions.outline import outline
from intake.rules.schema import Schema


def with_aliases(xml: str, schema: Schema, wanted: Mapping[str, str]) -> str:
    """Make each heading an alias of only the field that `wanted` gives it, by path. A path of "" means no field."""
    moved = set(map(folded, wanted))
    elements = outline(parse(xml))
    for field in schema.fields.values():
        kept = [alias for alias in field.aliases if folded(alias) not in moved]
        aliases = (*kept, *(_alias(heading) for heading, path in wanted.items() if path == field.path))
        if aliases != field.aliases:
            xml = change_field(xml, field.path, replace(details_of(elements[field.path]), aliases=aliases))
    return xml


def _alias(heading: str) -> str:
    """A heading as an alias, without commas or characters that XML cannot hold. Matching ignores both."""
    return " ".join(printable(heading, None, " ").replace(",", " ").split())
