"""The fields that processing writes back to a file and its records. They read accepted records only."""

from collections.abc import Callable, Iterable, Mapping
from decimal import MAX_PREC, Context, Decimal

from intake.rules.members import as_rows, differences
from intake.rules.planning import ADDED, CHANGED, UNCHANGED, Entry
from intake.rules.records import Data
from intake.rules.schema import DataType, Field, Schema

EXACT = Context(prec=MAX_PREC)


def values_at(values: Data, field: Field) -> list[str]:
    """What a record says for a field: one value for each instance of a repeating entity."""
    holders = [values]
    for name in field.entities:
        holders = [row for holder in holders for row in as_rows(holder.get(name))]
    return [value for holder in holders if (value := holder.get(field.name))]


def record_writer(schema: Schema, fields: Mapping[str, Field]) -> Callable[[Entry], dict[str, str]]:
    def getter(function: str, path: str) -> Callable[[Entry], str]:
        if function == "WarningCount":
            return lambda entry: str(len(entry.read_problems) + len(entry.problems))
        if function == "ChangedFields":
            return lambda entry: _changed_fields(schema, entry) if entry.outcome == CHANGED else ""
        source = schema.fields.get(path)  # A profile may have dropped it.
        return lambda entry: ", ".join(values_at(entry.incoming["values"], source)) if source else ""

    getters = [
        (name, getter(field.write_back.function, field.write_back.argument))
        for name, field in fields.items()
        if field.write_back
    ]
    defaults = {name: field.default for name, field in fields.items() if field.default}
    return lambda entry: defaults | {name: value for name, get in getters if (value := get(entry))}


def _changed_fields(schema: Schema, entry: Entry) -> str:
    changed = differences(schema.root, entry.before, entry.after or {})
    return ", ".join(dict.fromkeys(difference.field.path for difference in changed))


def totals(schema: Schema, fields: Mapping[str, Field], accepted: list[Data]) -> dict[str, Decimal]:
    """For each path that the file sums, its sum over these records' values."""
    paths = {field.write_back.argument for field in fields.values() if field.write_back}
    sources = [schema.fields[path] for path in paths if path in schema.fields]
    return {
        source.path: _sum(Decimal(value) for values in accepted for value in values_at(values, source))
        for source in sources
        if source.type not in (DataType.TEXT, DataType.DATE)  # A profile may have changed its type.
    }


def added_up(so_far: Mapping[str, str], more: Mapping[str, Decimal]) -> dict[str, str]:
    return {**so_far, **{path: f"{_sum([Decimal(so_far.get(path, 0)), part]):f}" for path, part in more.items()}}


def _sum(numbers: Iterable[Decimal]) -> Decimal:
    total = Decimal()
    for number in numbers:
        total = EXACT.add(total, number)
    return total


def file_values(fields: Mapping[str, Field], counts: Mapping[str, int], sums: Mapping[str, str]) -> dict[str, str]:
    accepted = sum(counts.get(outcome, 0) for outcome in (ADDED, CHANGED, UNCHANGED))
    counts = {**counts, "records": sum(counts.values()), "accepted": accepted}
    written = {}
    for name, field in fields.items():
        if back := field.write_back:
            number = Decimal(counts.get(back.argument, 0) if back.function == "Count" else sums.get(back.argument, 0))
            written[name] = f"{number:.2f}" if field.type is DataType.MONEY else f"{number.normalize(EXACT):f}"
    return written
