"""Loads a company's reference tables from files. Only the rows that differ are written."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from django.db import transaction

from claims.models import Benefit
from claims.rules.reference.changes import Comparison, compare
from claims.rules.reference.headings import is_a_note
from claims.rules.reference.loading import ReferenceTables
from claims.rules.reference.tables import COLUMNS, OPTIONAL_TABLES, Values, columns_of, key_of
from claims.services.reference import providers
from claims.services.reference.reading import reference_guard
from claims.services.reference.stored import MODELS, field_of, rows_of, stored_values, values_of
from engine import bulk, system_settings
from engine.access import log
from engine.errors import Refused, refusal
from engine.models import AccessEvent, Company
from engine.runs import guards
from engine.terminal import open_input
from formats.errors import FormatError
from formats.tables.reader import MOST_BYTES, SUFFIXES, Table, read_table
from intake.models import GroupCustomer

MOST_MISTAKES_LISTED = 200


class Source(NamedTuple):
    """The file of one table."""

    name: str
    open: Callable[[], BinaryIO]


def load_reference(company: Company, folder: Path, actor: str) -> dict[str, int]:
    """Load a folder's tables, and give the number of rows in each."""
    return replace_reference(company, read_folder(folder, company), actor)


def read_folder(folder: Path, company: Company | None) -> ReferenceTables:
    """Read and check a folder's tables, or refuse with all their mistakes. `company` is None if it is new."""
    try:
        files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise Refused(f"{folder} cannot be read: {error.strerror}. Name the folder of the tables.") from error
    sources, mistakes = {}, []
    for name in COLUMNS:
        try:
            if path := _file_of(name, folder, files):
                sources[name] = Source(path.name, partial(open_input, path))
        except Refused as refused:
            mistakes.append(str(refused))
    mistakes += [
        f"{path.name} is not a table that Sluice reads. Name it {', '.join(COLUMNS)} or notes; or move it away."
        for path in files
        if path.suffix.lower() in SUFFIXES and path.stem.lower() not in COLUMNS and not is_a_note(path.stem)
    ]
    return read_tables(sources, company.pk if company else None, mistakes)


def read_tables(
    sources: Mapping[str, Source], company_id: int | None, mistakes: Collection[str] = ()
) -> ReferenceTables:
    """Read and check some tables against each other and those that stay, or refuse with all their mistakes."""
    reading = ReferenceTables(groups_of(company_id), lambda name: stored_values(name, company_id), mistakes=[*mistakes])
    for name in filter(sources.__contains__, COLUMNS):
        try:
            reading.add(name, sources[name].name, _table(name, sources[name]))
        except Refused as refused:
            reading.mistakes.append(str(refused))
    reading.finish()
    refuse_mistakes(reading.mistakes)
    return reading


def refuse_mistakes(mistakes: list[str]) -> None:
    if mistakes:
        unlisted = len(mistakes) - MOST_MISTAKES_LISTED
        more = [f"And {unlisted:,} more."] if unlisted > 0 else []
        raise Refused("\n".join([*mistakes[:MOST_MISTAKES_LISTED], *more, "Nothing was loaded."]))


def groups_of(company_id: int | None) -> set[str]:
    return set(GroupCustomer.objects.filter(company=company_id).values_list("number", flat=True))


def _file_of(name: str, folder: Path, files: Collection[Path]) -> Path | None:
    named = [path for path in files if path.name.lower().partition(".")[0] == name and path.is_file()]
    found = [path for path in named if path.stem.lower() == name and path.suffix.lower() in SUFFIXES]
    if named and not found:
        raise Refused(f"{named[0].name} is not read. Save it as {name}.csv (or {', '.join(SUFFIXES[1:])}).")
    if not found and name not in OPTIONAL_TABLES:
        raise Refused(f"{folder} has no table of {name}. Add {name}.csv (or {', '.join(SUFFIXES[1:])}).")
    if len(found) > 1:
        raise Refused(f"{folder} has several tables of {name}: {', '.join(path.name for path in found)}. Keep one.")
    return found[0] if found else None


def _table(name: str, source: Source) -> Table:
    with source.open() as stream:
        try:
            return read_table(stream.read(MOST_BYTES + 1), COLUMNS[name], name)
        except FormatError as error:
            raise refusal(source.name, error) from error


def comparisons(company: Company, reading: ReferenceTables) -> dict[str, Comparison]:
    """What a load would change in each of its tables. A payer's setting that it does not list stays."""
    found = {
        name: compare(name, values_of(name, rows_of(name, company.pk)), rows) for name, rows in reading.rows.items()
    }
    if payer := found.get("payer"):
        found["payer"] = payer._replace(changes=[change for change in payer.changes if change.new])
    return found


@transaction.atomic
def replace_reference(
    company: Company,
    reading: ReferenceTables,
    actor: str,
    check: Callable[[dict[str, Comparison]], None] = lambda compared: None,
) -> dict[str, int]:
    """Store the tables that were read. `check` sees the changes under the lock, and may refuse them."""
    lock_reference([company.pk])
    compared = comparisons(company, reading)
    check(compared)
    if "providers" in compared:
        providers.record_load(company, reading.rows["providers"], actor)
    for name, comparison in compared.items():
        if name == "payer":
            for change in comparison.changes:
                system_settings.change(change.row["setting"], change.row["value"], actor, company)
        else:
            _store(name, company, reading.rows[name], comparison)
    counts = {name: len(rows) for name, rows in reading.rows.items()}
    subject = f"Loaded reference data. {in_words(counts)}"
    log.record(AccessEvent.Action.LOAD, subject, company, actor)
    return counts


def _store(name: str, company: Company, rows: list[Values], comparison: Comparison) -> None:
    """A row that differs gets a new id, so an edit in a stored row's history is one that no load has replaced."""
    model, fields = MODELS[name], [field_of(name, column) for column in columns_of(name)]
    added = [change.new for change in comparison.changes if change.new]
    if gone := [change.stored_id for change in comparison.changes if change.stored_id]:
        in_list, ids = bulk.one_of(gone)
        bulk.execute(f"DELETE FROM {model._meta.db_table} WHERE id {in_list}", ids)
    if model is Benefit:
        places = {key_of(name, row): place for place, row in enumerate(rows, 1)}
        bulk.update(Benefit, ["position"], [(places[key], stored_id) for key, stored_id in comparison.kept.items()])
        fields.append("position")
        added = [row | {"position": places[key_of(name, row)]} for row in added]
    bulk.insert(model, ["company_id", *fields], [(company.pk, *row.values()) for row in added])
    if added:
        bulk.refresh_statistics(model)


def lock_reference(company_ids: Collection[int]) -> None:
    """Lock the companies' reference data until the commit. A batch that read the older data is computed again."""
    guards.take([reference_guard(company_id) for company_id in company_ids])


def in_words(counts: dict[str, int]) -> str:
    return " ".join(f"{name.capitalize()}: {count:,}." for name, count in counts.items())
