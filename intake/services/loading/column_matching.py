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
from intake.models import IntakeFile, IntakeProfile, ProfileVersion, UnmatchedTable
from intake.rules.definitions import read_schema
from intake.rules.members.ids import canonical_id
from intake.rules.readers.registry import format_of
from intake.rules.readers.tables.column_aliases import with_aliases
from intake.rules.readers.tables.column_uses import NAMES, YES_OR_NO, Layout, Use, coverage_parts, may_be_headings
from intake.rules.readers.tables.columns import FIX_HEADING, OWN_HEADINGS, Sample, columns_of, sample
from intake.rules.readers.tables.value_guesses import Match, guessed
from intake.rules.readers.unread import looks_like_coverage
from intake.rules.schema import IDS, Field, Meaning, Schema
from intake.services.definitions import ignoring
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import Outdated, add_version, current_of, locked
from intake.services.file_type import ENROLLMENT_FILES
from intake.services.loading.trial import Trial, try_out
from intake.services.masking import ID_ENDING, Mask

OPTIONS = ("independent", "dry_run", "full", "as_of", "date_order")  # Of `submit`.
KEPT_FOR = timedelta(days=7)
VALUES_SHOWN = 5
MOST_COLUMNS = 500  # Django refuses a form with more than 1,000 fields.


class Column(NamedTuple):
    heading: str
    values: list[str]
    known: Match | None
    guess: Match | None

    @property
    def looks_like_coverage(self) -> bool:
        return not self.known and looks_like_coverage(self.heading)


class Sheet(NamedTuple):
    name: str
    columns: list[Column]
    may_have_second_headings: bool
    has_second_headings: bool  # As the profile says, or as it seems.


class Wanted(NamedTuple):
    """A match as staff chose it."""

    columns: Mapping[str, Match | None]  # By heading. None is to ignore the column.
    second_headings: bool

    @property
    def paths(self) -> dict[str, str]:
        """For the columns that are one field or none, the field's path or ""."""
        plain = {heading: each for heading, each in self.columns.items() if not isinstance(each, Use)}
        return {heading: field.path if field else "" for heading, field in plain.items()}


def layout_of(profile: IntakeProfile) -> Layout:
    return Layout(profile.column_uses, ignoring.ignored_by(profile.pk), profile.second_headings)


def needs_matching(stream: BinaryIO, name: str, profile: IntakeProfile, asked: bool) -> bool:
    try:
        if format_of(stream) != IntakeFile.Format.TABLE:
            return False
        found = sample(stream, schema := schema_of(current_of(profile)))
    except FormatError as error:
        raise refusal(printable(name), error) from None
    tables = profile.files.filter(format=IntakeFile.Format.TABLE).exclude(run__status=Run.Status.REFUSED)
    is_first = FIX_HEADING not in found.headings and not tables.exists()
    layout = layout_of(profile)
    unknown = {folded(column.heading) for column in _columns(found, schema, layout) if not column.known}
    unseen = unknown.difference(layout.ignored)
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


def sheet_of(table: UnmatchedTable, schema: Schema) -> Sheet:
    """The columns, with guesses. Those that staff have given a use, or left with no field, before get no guess."""
    try:
        found = sample(storage.open_stored(table.stored), schema)
    except FormatError as error:
        raise refusal(table.name, error) from None
    layout = layout_of(table.profile)
    may_skip = bool(found.rows) and may_be_headings(found.rows[0])
    skips = may_skip and (layout.second_headings or not all(map(may_be_headings, found.rows[1:2])))
    columns = _columns(found, schema, layout)
    seen = {*layout.uses, *layout.ignored}
    guesses = guessed(
        schema,
        [column.heading for column in columns],
        [column.values[skips:] for column in columns],
        [column.known for column in columns],
        {place for place, column in enumerate(columns) if folded(column.heading) in seen},
    )
    columns = [column._replace(guess=guesses.get(place)) for place, column in enumerate(columns)]
    return Sheet(found.sheet, columns, may_skip, skips)


def _columns(found: Sample, schema: Schema, layout: Layout) -> list[Column]:
    return [
        Column(heading, [row[place] for row in found.rows], layout.use_of(schema, heading, field) or field, None)
        for place, (heading, field) in enumerate(zip(found.headings, found.matched, strict=True))
        if folded(heading) not in ("", *map(folded, OWN_HEADINGS))
    ]


def shown_values(column: Column, schema: Schema, mask: Mask) -> list[str]:
    """A column's first values, masked. A guess unmasks nothing, since it may be wrong."""
    hidden = _is_secret(column.known, schema, mask) if column.known else _could_be_sensitive(column, mask)
    return [_shape(value) if hidden and value else value for value in column.values[:VALUES_SHOWN]]


def _shape(text: str) -> str:
    """A value with no letter or digit showing, but for the last four of what may be a Social Security number."""
    if not any(map(str.isdigit, text)):
        return MASK
    shown = ID_ENDING if re.fullmatch(r"[0-9]{9}", canonical_id(text)) else 0
    return re.sub(r"[^\s/.,:$()-]", MASK[0], text[: len(text) - shown]) + text[len(text) - shown :]


def _is_secret(match: Match | None, schema: Schema, mask: Mask) -> bool:
    if not isinstance(match, Use):
        return bool(match and mask.hides(match.path))
    if match.line:
        fields = [coverage_parts(schema).get(Meaning.PLAN_CODE if match.part == YES_OR_NO else match.part)]
    else:
        fields = [schema.by_meaning.get(meaning) for meaning in NAMES]
    return any(field and mask.hides(field.path) for field in fields)


def _could_be_sensitive(column: Column, mask: Mask) -> bool:
    """Whether an unmatched column may hold sensitive values. An id, a date or a number always has a digit."""
    secrets = [field for schema in mask.schemas for field in schema.fields.values() if mask.hides(field.path)]
    if any(field.type is DataType.TEXT and field.meaning not in IDS for field in secrets):
        return True
    return bool(secrets) and (column.guess in secrets or any(map(str.isdigit, "".join(column.values))))


def trial(table: UnmatchedTable, sheet: Sheet, wanted: Wanted, mask: Mask, may_edit: bool) -> Trial:
    """What the file would do with this match. Raises Refused or DefinitionError if the match cannot work."""
    profile = table.profile
    schema = schema_of(version := current_of(profile))
    # Matching a sensitive column to another field must not be a way to read it.
    hide_all = any(
        _is_secret(column.guess or column.known, schema, mask) and chosen and not _is_secret(chosen, schema, mask)
        for column in sheet.columns
        for chosen in [wanted.columns[column.heading]]
    )
    layout = _layout_with(profile, wanted) if may_edit else layout_of(profile)
    if may_edit and (xml := _schema_with(version, wanted.paths)):
        schema = read_schema(xml, timezone.localdate())
    try:
        return try_out(table, schema, layout, mask, hide_all)
    except FormatError as error:
        raise refusal(table.name, error) from None


def _layout_with(profile: IntakeProfile, wanted: Wanted) -> Layout:
    old, chosen = layout_of(profile), {folded(heading): each for heading, each in wanted.columns.items()}
    uses = {heading: use for heading, use in old.uses.items() if heading not in chosen}
    uses |= {heading: list(each) for heading, each in chosen.items() if isinstance(each, Use)}
    ignored = set(old.ignored).difference(chosen) | {heading for heading, each in chosen.items() if not each}
    return Layout(uses, ignored, wanted.second_headings)


@transaction.atomic
def queue(table: UnmatchedTable, wanted: Wanted, seen: int, actor: str, may_edit: bool) -> Submission[IntakeFile]:
    """`seen` is the number of the profile's version that was shown.

    The match is kept for later files only if the actor may edit the profile.
    """
    profile = locked(table.profile)
    if not UnmatchedTable.objects.filter(pk=table.pk).delete()[0]:
        raise Refused(f"{table} has been queued or discarded already.")
    if current_of(profile).number != seen:
        raise Outdated(f"Meanwhile {current_of(profile).actor} changed the profile. Check the match again.")
    if may_edit:
        if xml := _schema_with(current_of(profile), wanted.paths):
            add_version(profile, xml, actor, f"Matched the columns of {table}.")
        layout = _layout_with(profile, wanted)
        profile.column_uses, profile.second_headings = dict(layout.uses), layout.second_headings
        profile.save(update_fields=["column_uses", "second_headings"])
        ignoring.change(profile.pk, ignore=layout.ignored, heed=wanted.columns)
    options = {name: getattr(table, name) for name in OPTIONS}
    companies = Company.objects.filter(pk=profile.group.company_id)
    stream = storage.open_stored(table.stored)
    return ENROLLMENT_FILES.submit_from_page(
        stream, table.name, actor=actor, companies=companies, profile=profile, **options
    )


def _schema_with(version: ProfileVersion, wanted: Mapping[str, str]) -> str:
    """The record schema with the aliases that give each heading its path, or "" if it has them already."""
    schema = schema_of(version)
    if not (owners := _other_owners(wanted, schema)):
        return ""
    for heading, field in owners.items():
        if field and folded(heading) in map(folded, (field.name, field.display)):
            raise _own_name(heading, field)
    xml = with_aliases(version.schema_xml, schema, {heading: wanted[heading] for heading in owners})
    for heading, field in _other_owners(wanted, read_schema(xml, timezone.localdate())).items():
        if field:  # Such as "Address City", which needs no alias.
            raise _own_name(heading, field)
    return xml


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
