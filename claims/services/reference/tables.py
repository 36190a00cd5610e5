"""Replaces a company's reference tables with those of a folder, and sets its payer."""

from collections.abc import Collection
from pathlib import Path

from django.db import transaction

from claims.models import Benefit, Fee, Plan, Provider
from claims.rules.reference.limits import is_a_note
from claims.rules.reference.tables import COLUMNS, OPTIONAL_TABLES, ReferenceTables, columns_to_read
from claims.services.reference.reading import reference_guard
from engine import bulk, system_settings
from engine.errors import Refused, refusal
from engine.models import AccessEvent, Company
from engine.runs import guards
from engine.terminal import open_input
from formats.errors import FormatError
from formats.tables.reader import MOST_BYTES, SUFFIXES, Table, read_table
from intake.models import GroupCustomer

MOST_MISTAKES_LISTED = 200


def load_reference(company: Company, folder: Path, actor: str) -> dict[str, int]:
    """Load a folder's tables, and give the number of rows in each."""
    return replace_reference(company, read_folder(folder, company), actor)


def read_folder(folder: Path, company: Company | None) -> ReferenceTables:
    """Read and check a folder's tables, or refuse with all their mistakes. `company` is None if it is new."""
    try:
        files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise Refused(f"{folder} cannot be read: {error.strerror}. Name the folder of the tables.") from error
    reading = ReferenceTables(set(GroupCustomer.objects.filter(company=company).values_list("number", flat=True)))
    for name in COLUMNS:
        try:
            if path := _file_of(name, folder, files):
                reading.add(name, path.name, _table(name, path))
        except Refused as refused:
            reading.mistakes.append(str(refused))
    reading.mistakes += [
        f"{path.name} is not a table that Sluice reads. Name it {', '.join(COLUMNS)} or notes; or move it away."
        for path in files
        if path.suffix.lower() in SUFFIXES and path.stem.lower() not in COLUMNS and not is_a_note(path.stem)
    ]
    if reading.mistakes:
        unlisted = len(reading.mistakes) - MOST_MISTAKES_LISTED
        more = [f"And {unlisted:,} more."] if unlisted > 0 else []
        raise Refused("\n".join([*reading.mistakes[:MOST_MISTAKES_LISTED], *more, "Nothing was loaded."]))
    return reading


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


def _table(name: str, path: Path) -> Table:
    with open_input(path) as stream:
        try:
            return read_table(stream.read(MOST_BYTES + 1), columns_to_read(name), name)
        except FormatError as error:
            raise refusal(path.name, error) from error


@transaction.atomic
def replace_reference(company: Company, reading: ReferenceTables, actor: str) -> dict[str, int]:
    lock_reference([company.pk])
    plans = [{"code" if column == "plan" else column: row[column] for column in row} for row in reading.rows["plans"]]
    benefits = [row | {"position": place} for place, row in enumerate(reading.rows["benefits"], 1)]
    fees, providers = reading.rows["fees"], reading.rows.get("providers")
    for model, rows in ((Plan, plans), (Benefit, benefits), (Fee, fees), (Provider, providers)):
        if rows:
            bulk.execute(f"DELETE FROM {model._meta.db_table} WHERE company_id = %s", company.pk)
            bulk.insert(model, ["company_id", *rows[0]], [(company.pk, *row.values()) for row in rows])
    for row in reading.rows.get("payer", ()):
        system_settings.change(row["setting"], row["value"], actor, company)
    counts = {name: len(rows) for name, rows in reading.rows.items()}
    subject = f"Loaded reference data. {in_words(counts)}"
    AccessEvent.objects.create(company=company, actor=actor, action=AccessEvent.Action.LOAD, subject=subject)
    return counts


def lock_reference(company_ids: Collection[int]) -> None:
    """Lock the companies' reference data until the commit. A batch that read the older data is computed again."""
    guards.take([reference_guard(company_id) for company_id in company_ids])


def in_words(counts: dict[str, int]) -> str:
    return " ".join(f"{name.capitalize()}: {count:,}." for name, count in counts.items())
