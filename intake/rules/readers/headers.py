"""What a file says about itself, held against its profile."""

from collections.abc import Mapping

from formats.errors import FormatError
from formats.values import Invalid
from intake.rules.readers.records import Header
from intake.rules.readers.unread import unknown_in_header
from intake.rules.schema import Field, Meaning, Schema, Severity

EXPECTED_COUNT = "ExpectedRecordCount"


def check_paths(header: Header, schema: Schema) -> None:
    for element, stated, meaning in [
        ("pathToMemberId", header.member_id_path, Meaning.MEMBER_ID),
        ("pathToRecordGroupId", header.family_path, Meaning.SUBSCRIBER_ID),
    ]:
        field = schema.by_meaning.get(meaning)
        if stated and (field is None or stated.text.strip("/").casefold() != field.path.casefold()):
            ours = f"has its {meaning} at {field.path}" if field else f"has no {meaning}"
            raise FormatError(f'{element} is "{stated.text}", but the profile\'s record schema {ours}.', stated.line)


def check_count(header: Header, records: int) -> None:
    for name, (text, line) in header.values.items():
        if name.casefold() == EXPECTED_COUNT.casefold() and text:
            digits = text.replace(",", "")
            if not (digits.isascii() and digits.isdigit() and len(digits) < 20):
                raise FormatError(f"{EXPECTED_COUNT} is not a whole number.", line)
            if int(digits) != records:
                raise FormatError(
                    f"{EXPECTED_COUNT} is {int(digits)}, but the file has {records} records. Ask for a new file.", line
                )


def header_values(header: Header, fields: Mapping[str, Field]) -> tuple[dict[str, str], list[str]]:
    """The values of the File definition's fields, and what staff should know about the header."""
    stated = {name.casefold(): value for name, value in header.values.items() if value.text}
    values, notices = {}, []
    for name, field in fields.items():
        if field.write_back:
            continue
        if found := stated.get(name.casefold()):
            warnings: list[str] = []
            try:
                values[name] = field.clean(found.text, warnings)
            except Invalid as invalid:
                raise FormatError(f"The value of the header field {name} {invalid}", found.line) from None
            notices += [f"The value of the header field {name} {warning}" for warning in warnings]
        elif field.default:
            values[name] = field.default
        elif field.required is Severity.ERROR:
            raise FormatError(f"The header lacks the field {name}, which the File definition requires.")
        elif field.required:
            notices.append(f"The header lacks the field {name}.")
    if unknown := _unknown_fields(header, fields):
        notices.append(f"Header fields that the File definition lacks were ignored: {', '.join(unknown)}.")
    return values, notices


def _unknown_fields(header: Header, fields: Mapping[str, Field]) -> list[str]:
    known = {name.casefold() for name in (*fields, EXPECTED_COUNT)}
    return [name for name in header.values if name.casefold() not in known]


def unread_parts(header: Header, fields: Mapping[str, Field]) -> list[str]:
    """The header's elements, attributes and fields that are neither used nor known to be harmless."""
    return unknown_in_header(dict.fromkeys([*header.unread, *_unknown_fields(header, fields)]))
