"""Changing a profile's translations, and setting going the files that were held for them."""

from collections.abc import Iterable
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from engine.errors import Refused
from engine.models import Run
from formats.values import Invalid
from intake.models import IntakeFile, IntakeProfile
from intake.rules.definitions.translations import Answer, is_translatable, key_of, translated, with_answers
from intake.rules.loading.holds import UNKNOWN_VALUES
from intake.rules.loading.unknown_values import UnknownValue
from intake.rules.schema import Field, Schema
from intake.services import loads
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import current_of, locked
from intake.services.loading.unknown_values import unknown_values
from intake.services.masking import mask_of


def translatable_fields(profile: IntakeProfile) -> dict[str, Field]:
    fields, hidden = schema_of(current_of(profile)).fields, mask_of(profile.group_id).sensitive
    return {path: field for path, field in fields.items() if is_translatable(field) and path not in hidden}


def stored(profile: IntakeProfile) -> list[tuple[Field, str, str]]:
    """Each translation's field, the sender's value and ours."""
    return [
        (field, theirs, ours)
        for path, field in translatable_fields(profile).items()
        for theirs, ours in sorted(profile.translations.get(path, {}).items())
    ]


def held_files(profile: IntakeProfile) -> QuerySet[IntakeFile]:
    return profile.files.filter(run__status=Run.Status.HELD, holds__has_key=UNKNOWN_VALUES).order_by("run__receipt")


def questions(profile: IntakeProfile) -> list[UnknownValue]:
    """The values in the profile's held files that it still does not know."""
    found: dict[tuple[str, str], UnknownValue] = {}
    for file in held_files(profile):
        for value in unknown_values(file, _reading_schema(profile)):
            key = value.field.path, key_of(value.text)
            found[key] = max(value, found.get(key, value), key=lambda each: each.records)
    return sorted(found.values(), key=lambda each: -each.records)


def save(profile: IntakeProfile, answers: Iterable[Answer], actor: str) -> list[IntakeFile]:
    """Save the answers, all or none. Returns the held files that have no question left, and so are read again."""
    with transaction.atomic():
        current = locked(profile)
        try:
            translations = with_answers(schema_of(current_of(current)), current.translations, answers)
        except Invalid as error:
            raise Refused(str(error)) from None
        IntakeProfile.objects.filter(pk=profile.pk).update(translations=translations)
    profile.refresh_from_db()
    going = []
    for file in held_files(profile):
        if not any(each.holds_file for each in unknown_values(file, _reading_schema(profile))):
            with suppress(Refused):  # Someone has released or discarded the file meanwhile, or the profile has ended.
                loads.read_again(file, actor)
                going.append(file)
    return going


def _reading_schema(profile: IntakeProfile) -> Schema:
    """The schema by which a file that arrived now would be read: the current one, with the profile's translations."""
    return translated(schema_of(current_of(profile)), profile.translations)
