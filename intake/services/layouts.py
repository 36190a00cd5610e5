"""Stored XML as schemas and fields."""

from datetime import date

from django.utils import timezone

from intake.models import DefinitionVersion, ProfileVersion
from intake.rules.definitions import read_file_definition, read_record_definition, read_schema
from intake.rules.schema import Field, Schema


def schema_of(version: ProfileVersion, today: date | None = None) -> Schema:
    return read_schema(version.schema_xml, today or timezone.localdate())


def file_fields(version: DefinitionVersion) -> dict[str, Field]:
    return read_file_definition(version.file_xml, timezone.localdate())


def record_fields(version: DefinitionVersion) -> dict[str, Field]:
    return read_record_definition(version.record_xml, timezone.localdate())
