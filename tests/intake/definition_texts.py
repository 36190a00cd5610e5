"""Small definitions for tests."""

from datetime import date

from intake.rules.definitions import Texts, read_schema
from tests.builders import EXAMPLES

TODAY = date(2026, 6, 15)
EXAMPLE = Texts(*((EXAMPLES / f"{name}.xml").read_text() for name in Texts._fields))
SCHEMA_V2 = (EXAMPLES / "schema-v2.xml").read_text()


def field(name="X", data_type="Text", more="", constraints=""):
    constraints = constraints and f"<Constraints>{constraints}</Constraints>"
    return f"<Field><Name>{name}</Name><DataType>{data_type}</DataType>{more}{constraints}</Field>"


def meant(meaning, data_type="Text", **options):
    return field(meaning, data_type, f"<Meaning>{meaning}</Meaning>", **options)


def entity(name, *fields, attributes="", inner=""):
    return f'<Entity NAME="{name}" {attributes}><Fields>{"".join(fields)}</Fields>{inner}</Entity>'


def schema(fields="", entities=""):
    """The fields stand on line 3, and the entities on line 5."""
    person = entity("Person", meant("MemberId"), f"\n{fields}\n")
    return f"<RecordSchema>\n{person}\n{entities}\n</RecordSchema>"


def cleaner(data_type="Text", constraints=""):
    fields = read_schema(schema(field("X", data_type, constraints=constraints)), TODAY).fields
    return fields["Member/Person/Fields/X"].clean
