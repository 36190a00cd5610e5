"""Stored XML as schemas and fields."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from django.utils import timezone

from intake.models import DefinitionVersion, ProfileVersion
from intake.rules.definitions import read_file_definition, read_record_definition, read_schema
from intake.rules.schema import Field, Schema


def schema_of(version: ProfileVersion, today: date | None = None) -> Schema:
    return read_schema(version.schema_xml, today or timezone.localdate())


def schemas_by_group(group_ids: Iterable[int]) -> dict[int, list[Schema]]:
    """Every record schema that each group customer's profiles have had, newest first."""
    versions = ProfileVersion.objects.filter(profile__group__in=set(group_ids)).select_related("profile")
    schemas = defaultdict(list)
    for version in versions.order_by("-pk"):
        schemas[version.profile.group_id].append(schema_of(version))
    return schemas


def file_fields(version: DefinitionVersion) -> dict[str, Field]:
    return read_file_definition(version.file_xml, timezone.localdate())


def record_fields(version: DefinitionVersion) -> dict[str, Field]:
    return read_record_definition(version.record_xml, timezone.localdate())
