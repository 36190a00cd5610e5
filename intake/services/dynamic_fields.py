"""The dynamic fields of a file or a record, and staff's edits to them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from django.db import transaction

from intake.models import DefinitionVersion, IntakeFile, IntakeRecord, RecordEdit
from intake.rules.schema import Field
from intake.services.definitions.layouts import file_fields, record_fields
from intake.services.masking import Mask


class Annotation(NamedTuple):
    field: Field
    value: str
    sensitive: bool


def of_file(file: IntakeFile, mask: Mask) -> list[Annotation]:
    return _annotations(file.definition_version, file_fields, file.values, mask)


def of_record(record: IntakeRecord, mask: Mask) -> list[Annotation]:
    edit = RecordEdit.objects.filter(file=record.file_id, number=record.number).first()
    values = (record.values or {}) | (edit.values if edit else {})
    return _annotations(record.file.definition_version, record_fields, values, mask)


def _annotations(
    version: DefinitionVersion,
    fields_of: Callable[[DefinitionVersion], Mapping[str, Field]],
    values: Mapping[str, str],
    mask: Mask,
) -> list[Annotation]:
    versions = DefinitionVersion.objects.filter(definition=version.definition_id).defer("schema_xml")
    marked = {name for each in versions for name, field in fields_of(each).items() if field.sensitive}
    return [
        Annotation(
            field,
            values.get(name, field.default),
            name in marked or (field.write_back is not None and field.write_back.argument in mask.sensitive),
        )
        for name, field in fields_of(version).items()
    ]


@transaction.atomic
def edit_file(file: IntakeFile, changes: Mapping[str, str]) -> None:
    """Save staff's edits to a file's fields. The row is locked, since workers write other keys of that column."""
    locked = IntakeFile.objects.select_for_update(no_key=True).get(pk=file.pk)
    locked.values |= changes
    locked.save(update_fields=["values"])


@transaction.atomic
def edit_record(record: IntakeRecord, changes: Mapping[str, str]) -> None:
    edit, _ = RecordEdit.objects.select_for_update().get_or_create(file_id=record.file_id, number=record.number)
    edit.values |= changes
    edit.save(update_fields=["values"])
