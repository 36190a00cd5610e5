"""The values that processing writes back to a file and its records. Only accepted records count."""

from collections.abc import Iterable, Mapping
from decimal import MAX_PREC, Context, Decimal
from functools import reduce

from formats.values import DataType
from intake.rules.loading.entries import ADDED, CHANGED, UNCHANGED, Entry
from intake.rules.members.data import differences, value_of
from intake.rules.readers.records import Data
from intake.rules.schema import Field, Schema, WriteBack

EXACT = Context(prec=MAX_PREC)


def _all_values(holders: list[Data], field: Field) -> list[str]:
    """What records say for a field: one value for each instance of a repeating entity."""
    for name in field.entities:
        parts = [holder[name] for holder in holders if name in holder]
        holders = [row for part in parts for row in part] if parts and type(parts[0]) is list else parts
    return [value for holder in holders if (value := holder.get(field.name))]


def record_values(schema: Schema, fields: Mapping[str, Field], accepted: list[Entry]) -> list[dict[str, str]]:
    defaults = {name: field.default for name, field in fields.items() if field.default}
    records = [defaults.copy() for _ in accepted]
    for name, field in fields.items():
        if field.write_back:
            for record, value in zip(records, _column(schema, field.write_back, accepted), strict=True):
                if value:
                    record[name] = value
    return records


def _column(schema: Schema, write_back: WriteBack, entries: list[Entry]) -> list[str]:
    if write_back.function == "WarningCount":
        return [str(len(entry.read_problems) + len(entry.problems)) for entry in entries]
    if write_back.function == "ChangedFields":
        return [_changed_fields(schema, entry) if entry.outcome == CHANGED else "" for entry in entries]
    source = schema.fields.get(write_back.argument)  # A profile may have dropped it.
    if source and schema.repeats(source):
        return [", ".join(_all_values([entry.incoming["values"]], source)) for entry in entries]
    return [value_of(entry.incoming["values"], source) for entry in entries]


def _changed_fields(schema: Schema, entry: Entry) -> str:
    changed = differences(schema.root, entry.before, entry.after or {})
    return ", ".join(dict.fromkeys(difference.field.path for difference in changed))


def totals(schema: Schema, fields: Mapping[str, Field], accepted: list[Data]) -> dict[str, Decimal]:
    """For each path that the file sums, its sum over these records' values."""
    paths = {field.write_back.argument for field in fields.values() if field.write_back}
    sources = [schema.fields[path] for path in paths if path in schema.fields]
    return {
        source.path: _sum(map(Decimal, _all_values(accepted, source)))
        for source in sources
        if source.type.is_numeric  # A profile may have changed its type.
    }


def added_up(so_far: Mapping[str, str], more: Mapping[str, Decimal | str]) -> dict[str, str]:
    return {
        **so_far,
        **{path: f"{_sum([Decimal(so_far.get(path, 0)), Decimal(part)]):f}" for path, part in more.items()},
    }


def _sum(numbers: Iterable[Decimal]) -> Decimal:
    return reduce(EXACT.add, numbers, Decimal())


def file_values(fields: Mapping[str, Field], counts: Mapping[str, int], sums: Mapping[str, str]) -> dict[str, str]:
    accepted = sum(counts.get(outcome, 0) for outcome in (ADDED, CHANGED, UNCHANGED))
    counts = {**counts, "records": sum(counts.values()), "accepted": accepted}
    written = {}
    for name, field in fields.items():
        if back := field.write_back:
            number = Decimal(counts.get(back.argument, 0) if back.function == "Count" else sums.get(back.argument, 0))
            written[name] = f"{number:.2f}" if field.type is DataType.MONEY else f"{number.normalize(EXACT):f}"
    return written
