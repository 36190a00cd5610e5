"""A spreadsheet's cell as the value of its field."""

import re
from calendar import isleap
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from formats.tables.conventions import unambiguous_date, unambiguous_number
from formats.tables.workbooks import NumberCell
from formats.values import DataType, Invalid
from intake.rules.definitions.constraints import SEPARATORS, Clean, DateRange, Digits, Pattern
from intake.rules.schema import Field, Schema

YEARS_AHEAD = 20
MOST_LOST_ZEROS = 2  # A family number that is shorter by more is a number of another kind.
CELL_ERROR = re.compile(r"#(?:N/A|NV|NULL!|DIV/0!|VALUE!|REF!|NAME\?|NUM!|SPILL!|CALC!|GETTING_DATA|#+)")
ACCOUNTING_ZERO = re.compile(r"[$€£] *-|- *[$€£]")
LOST_ZEROS = "A spreadsheet has probably dropped its leading zeros. Format the column as text, and type them again."


class Style(NamedTuple):
    """How one file writes its dates and numbers. It is stored as JSON with each range of rows."""

    today: str
    date_order: str = ""
    day_zeros: Mapping[str, str] = {}  # By path, for the columns whose numbers count days.
    decimal_marks: Mapping[str, str] = {}  # By path.


def digits_of(schema: Schema, field: Field) -> Digits | None:
    """The Digits constraint for a member id or family number: the field's own, or else the member id's."""
    return next((each for each in (*field.constraints, *schema.member_id.constraints) if type(each) is Digits), None)


def as_text(schema: Schema, field: Field, cells: Sequence[str]) -> list[str]:
    """A workbook's column, in text that keeps what the type of each cell tells."""
    if field.type.is_numeric:
        return [unambiguous_number(cell, ".") if type(cell) is NumberCell else cell for cell in cells]
    if field in (schema.member_id, schema.subscriber_id) and (digits := digits_of(schema, field)):
        return [_padded(cell, digits) if type(cell) is NumberCell and cell.strip("0") else cell for cell in cells]
    return list(cells)


def _padded(text: str, digits: Digits) -> str:
    return text.zfill(next((count for count in digits.counts if count >= len(text)), 0)) if text.isdigit() else text


def are_clean_ids(schema: Schema, field: Field, texts: Sequence[str]) -> bool:
    """Whether a column is of ids that `cleaner` would leave as they are. Ids seldom repeat, so no cache helps."""
    digits = digits_of(schema, field) if field in (schema.member_id, schema.subscriber_id) else None
    if digits is None or field.type is not DataType.TEXT or field.constraints not in ((), (digits,)):
        return False
    joined = "".join(texts)
    return joined.isascii() and joined.isdigit() and set(map(len, texts)) <= {0, *digits.counts}


def cleaner(schema: Schema, field: Field, style: Style) -> Clean:
    """`field.clean` for a spreadsheet's cells, which also reads the file's own forms of dates, numbers and ids."""
    if field.type is DataType.DATE:
        clean = _date(field, style)
    elif field.type.is_numeric:
        clean = _number(field, style.decimal_marks.get(field.path, ""))
    elif field in (schema.member_id, schema.subscriber_id) and (digits := digits_of(schema, field)):
        clean = _id(field, digits) if digits in field.constraints else _family_number(field, digits)
    else:
        clean = field.clean

    has_digits = any(type(each) is Digits for each in field.constraints) or field is schema.subscriber_id

    def unless_error(text: str, warnings: list[str]) -> str:
        if text[0] == "#" and CELL_ERROR.fullmatch(text):
            raise Invalid("is a spreadsheet's error, or a formula saved without its result. Type the value.")
        if has_digits and text.endswith(".0") and text[:-2].isdigit():  # It was exported as a float.
            text = text[:-2]
        return clean(text, warnings)

    return unless_error


def _date(field: Field, style: Style) -> Clean:
    today, zero = date.fromisoformat(style.today), style.day_zeros.get(field.path)
    year = today.year + YEARS_AHEAD
    ahead = date(year, today.month, 28 if (today.month, today.day) == (2, 29) and not isleap(year) else today.day)
    latest = min([str(ahead), *(each.most for each in field.constraints if type(each) is DateRange and each.most)])
    order, day_zero, clean = style.date_order, date.fromisoformat(zero) if zero else None, field.clean
    return lambda text, warnings: clean(unambiguous_date(text, order, latest, day_zero), warnings)


def _number(field: Field, mark: str) -> Clean:
    def clean(text: str, warnings: list[str]) -> str:
        is_zero = field.type is DataType.MONEY and ACCOUNTING_ZERO.fullmatch(text)
        return field.clean("0" if is_zero else unambiguous_number(text, mark), warnings)

    return clean


def _id(field: Field, digits: Digits) -> Clean:
    def clean(text: str, warnings: list[str]) -> str:
        try:
            return field.clean(text, warnings)
        except Invalid as invalid:
            bare = SEPARATORS.sub("", text)
            if bare.isascii() and bare.isdigit() and len(bare) < digits.counts[-1] and len(bare) not in digits.counts:
                raise Invalid(f"{invalid} {LOST_ZEROS}") from None
            raise

    return clean


def _family_number(field: Field, digits: Digits) -> Clean:
    """Clean a family number. One just shorter than a member id has lost its zeros, and would start a false family."""
    short = {count - lost for count in digits.counts for lost in range(1, MOST_LOST_ZEROS + 1)} - set(digits.counts)
    if digits.warns or any(type(each) is Pattern for each in field.constraints):
        return field.clean

    def clean(text: str, warnings: list[str]) -> str:
        if len(text) in short and text.isascii() and text.isdigit():
            if not digits.pad:
                raise Invalid(f"has {len(text)} digits, fewer than a member id. {LOST_ZEROS}")
            text = _padded(text, digits)
        return field.clean(text, warnings)

    return clean
