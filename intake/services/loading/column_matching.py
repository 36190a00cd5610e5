"""An uploaded spreadsheet waits while staff match its columns to fields, and is then queued."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any, BinaryIO, NamedTuple

from django.db import transaction
from django.db.models import ProtectedError
from django.utils import timezone

from engine.errors import Refused, refusal
from engine.files import storage
from engine.files.file_types import Submission
from engine.models import Company, Run
from formats.errors import FormatError
from formats.quoting import printable
from formats.tables.reader import folded
from formats.text import MASK
from formats.values import DataType
from intake.models import IntakeFile, IntakeProfile, UnmatchedTable
from intake.rules.definitions import read_schema
from intake.rules.readers.registry import format_of
from intake.rules.readers.tables.column_aliases import with_aliases
from intake.rules.readers.tables.column_guesses import guesses
from intake.rules.readers.tables.columns import FIX_HEADING, OWN_HEADINGS, Sample, columns_of, sample
from intake.rules.readers.unread import looks_like_coverage
from intake.rules.schema import IDS, Field, Schema
from intake.services.definitions import ignoring
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import Outdated, add_version, current_of, locked
from intake.services.file_type import ENROLLMENT_FILES
from intake.services.masking import Mask

OPTIONS = ("independent", "dry_run", "full", "as_of", "date_order")  # Of `submit`.
KEPT_FOR = timedelta(days=7)
MOST_COLUMNS = 500  # Django refuses a form with more than 1,000 fields.


class Column(NamedTuple):
    heading: str
    values: list[str]
    known: Field | None
    guess: Field | None

    @property
    def looks_like_coverage(self) -> bool:
        return not self.known and looks_like_coverage(self.heading)


def needs_matching(stream: BinaryIO, name: str, profile: IntakeProfile, asked: bool) -> bool:
    try:
        if format_of(stream) != IntakeFile.Format.TABLE:
            return False
        found = sample(stream, schema_of(current_of(profile)))
    except FormatError as error:
        raise refusal(printable(name), error) from None
    tables = profile.files.filter(format=IntakeFile.Format.TABLE).exclude(run__status=Run.Status.REFUSED)
    is_first = FIX_HEADING not in found.headings and not tables.exists()
    unknown = {folded(column.heading) for column in _columns(found, {}) if not column.known}
    unseen = unknown - ignoring.ignored_by(profile.pk)
    if needed := bool(asked or is_first or unseen or not found.complete):
        _check_headings(found, printable(name))
    return needed


def _check_headings(found: Sample, name: str) -> None:
    """Refuse a file whose headings may be a person's row, since headings are shown unmasked and kept."""
    numbers = [heading for heading in found.headings if len(re.findall(r"\d", heading)) > 4]
    if not any(map(folded, found.headings)) or (numbers and sum(map(bool, found.matched)) < 2):
        raise Refused(f"{name}: It seems to have no row of headings. Add one above the first member.")
    if len(found.headings) > MOST_COLUMNS:
        raise Refused(f"{name}: It has more than {MOST_COLUMNS} columns, too many to match. Remove those not needed.")


def keep(stream: BinaryIO, name: str, profile: IntakeProfile, actor: str, **options: Any) -> UnmatchedTable:
    for forgotten in UnmatchedTable.objects.filter(at__lt=timezone.now() - KEPT_FOR):
        discard(forgotten)
    stored = storage.store(stream)
    return UnmatchedTable.objects.create(profile=profile, name=printable(name), stored=stored, actor=actor, **options)


@transaction.atomic
def discard(table: UnmatchedTable) -> None:
    table.delete()
    with suppress(ProtectedError):  # Another upload with the same content shares the stored file.
        table.stored.delete()


def columns_in(table: UnmatchedTable, schema: Schema) -> tuple[str, list[Column]]:
    """The sheet's name, and its columns. Those that staff have left with no field before get no guess."""
    try:
        found = sample(storage.open_stored(table.stored), schema)
    except FormatError as error:
        raise refusal(table.name, error) from None
    ignored = ignoring.ignored_by(table.profile_id)
    unseen = ["" if folded(heading) in ignored else heading for heading in found.headings]
    return found.sheet, _columns(found, guesses(unseen, found.matched, schema))


def _columns(found: Sample, guessed: Mapping[int, Field]) -> list[Column]:
    return [
        Column(heading, [row[place] for row in found.rows], known, guessed.get(place))
        for place, (heading, known) in enumerate(zip(found.headings, found.matched, strict=True))
        if folded(heading) not in ("", *map(folded, OWN_HEADINGS))
    ]


def shown_values(column: Column, mask: Mask) -> list[str]:
    """A column's sample values, masked. A guessed field unmasks nothing, since the guess may be wrong."""
    hidden = mask.hides(column.known.path) if column.known else _could_be_sensitive(column, mask)
    return [MASK if hidden and value else value for value in column.values]


def _could_be_sensitive(column: Column, mask: Mask) -> bool:
    """Whether an unmatched column may hold sensitive values. An id, a date or a number always has a digit."""
    secrets = [field for schema in mask.schemas for field in schema.fields.values() if mask.hides(field.path)]
    if any(field.type is DataType.TEXT and field.meaning not in IDS for field in secrets):
        return True
    return bool(secrets) and (column.guess in secrets or any(map(str.isdigit, "".join(column.values))))


@transaction.atomic
def queue(
    table: UnmatchedTable, wanted: Mapping[str, str], seen: int, actor: str, may_edit: bool
) -> Submission[IntakeFile]:
    """`wanted` has a field's path, or "", by heading. `seen` is the number of the profile's version that was shown.

    The match is kept for later files only if the actor may edit the profile.
    """
    profile = locked(table.profile)
    if not UnmatchedTable.objects.filter(pk=table.pk).delete()[0]:
        raise Refused(f"{table} has been queued or discarded already.")
    if current_of(profile).number != seen:
        raise Outdated(f"Meanwhile {current_of(profile).actor} changed the profile. Check the match again.")
    if may_edit:
        _save_aliases(profile, wanted, actor, f"Matched the columns of {table}.")
        ignoring.change(profile.pk, ignore=(heading for heading, path in wanted.items() if not path), heed=wanted)
    options = {name: getattr(table, name) for name in OPTIONS}
    companies = Company.objects.filter(pk=profile.group.company_id)
    stream = storage.open_stored(table.stored)
    return ENROLLMENT_FILES.submit(stream, table.name, actor=actor, companies=companies, profile=profile, **options)


def _save_aliases(profile: IntakeProfile, wanted: Mapping[str, str], actor: str, comment: str) -> None:
    version = current_of(profile)
    schema = schema_of(version)
    if not (owners := _other_owners(wanted, schema)):
        return
    for heading, field in owners.items():
        if field and folded(heading) in map(folded, (field.name, field.display)):
            raise _own_name(heading, field)
    xml = with_aliases(version.schema_xml, schema, {heading: wanted[heading] for heading in owners})
    for heading, field in _other_owners(wanted, read_schema(xml, timezone.localdate())).items():
        if field:  # Such as "Address City", which needs no alias.
            raise _own_name(heading, field)
    add_version(profile, xml, actor, comment)


def _other_owners(wanted: Mapping[str, str], schema: Schema) -> dict[str, Field | None]:
    """The headings that do not mean what is wanted, with what they mean."""
    known = columns_of(schema).by_spelling()
    paths = {heading: known.get(folded(heading), "") for heading in wanted}
    return {heading: schema.fields.get(path) for heading, path in paths.items() if path != wanted[heading]}


def _own_name(heading: str, field: Field) -> Refused:
    return Refused(
        f'"{heading}" is the own name of the field {field.path}, so it cannot be ignored or mean another. '
        "Rename the column in the file, or the field in the profile."
    )
