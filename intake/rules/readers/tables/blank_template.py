"""An empty workbook for an employer to fill in."""

from datetime import date

from formats.tables.writer import Column, write_table
from formats.values import DataType
from intake.rules.readers.tables.columns import heading_of
from intake.rules.schema import Field, Schema, Severity

# In a cell of numbers, a spreadsheet would drop an id's leading zeros, and keep 5% as 0.05.
TYPED: dict[DataType, type[str] | type[date]] = {DataType.TEXT: str, DataType.PERCENT: str, DataType.DATE: date}


def blank_template(schema: Schema) -> bytes:
    return write_table("xlsx", [_column(schema, field) for field in schema.fields.values()], [])


def is_required(schema: Schema, field: Field) -> bool:
    """Whether a spreadsheet needs a column for this field in order to add members."""
    return field is schema.member_id or (field.required is Severity.ERROR and not field.default)


def _column(schema: Schema, field: Field) -> Column:
    required = is_required(schema, field)
    note = "Required, but for a dependent who has none." if field is schema.member_id else "Required."
    return Column(
        heading_of(schema, field) + " *" * required,
        width=14,
        typed=str if field in (schema.member_id, schema.subscriber_id) else TYPED.get(field.type),
        choices=field.valid_values,
        note=note if required else "",
        required=required,
    )
