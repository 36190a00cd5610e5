"""The tables that take a meter file's rows, and which of two rows for one time stands."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Model

from engine import bulk
from revenue.models import ImportFile, MeterEvent, Reading, ReceivedRead, ReceivedReading, RegisterRead
from revenue.services.importing import registers
from revenue.services.importing.registers import Columns

TEXTS = ("type", "meter")  # The stored columns that are not numbers.


class Target(NamedTuple):
    model: type[Model]
    key: Sequence[str]
    values: Sequence[str]
    rank: Sequence[str]  # Of two rows with one key, the higher stands, whichever is written first.


READING_ROWS = Target(
    Reading,
    ["point_id", "day", "at"],
    ["energy", "quality", "line", "multiplier", "file_id"],
    ["{0}.energy IS NOT NULL", "{0}.file_id", "{0}.line"],
)
REGISTER_ROWS = Target(
    RegisterRead,
    ["point_id", "day", "at", "meter"],
    ["total", "quality", "line", "multiplier", "file_id"],
    ["{0}.file_id", "{0}.line"],
)
RECEIVED_ROWS: dict[type[Model], Target] = {
    Reading: READING_ROWS._replace(model=ReceivedReading),
    RegisterRead: REGISTER_ROWS._replace(model=ReceivedRead),
}
EVENT_ROWS = Target(MeterEvent, ["point_id", "day", "at", "type"], ["line", "file_id"], ["{0}.file_id", "{0}.line"])


def target_of(file: ImportFile) -> Target:
    """The table of the file's events, or of its energy delivered."""
    if file.contents != ImportFile.Contents.READINGS:
        return EVENT_ROWS
    return REGISTER_ROWS if registers.has_totals(file) else READING_ROWS


def in_spans(spans: list[list[int]], model: type[Model], columns: str, condition: str, *parameters: Any) -> list[Any]:
    """A model's rows on the days of `spans`, each of which is a point, a first day and a last."""
    point, first, last = (f"CAST(span.value ->> {place} AS bigint)" for place in range(3))
    rows = f'"{model._meta.db_table}" WHERE point_id = {point} AND "day" BETWEEN {first} AND {last} AND {condition}'
    source = f"json_each(%s) span CROSS JOIN {rows}"
    if connection.vendor == "postgresql":  # Each form makes its database seek every span, whatever its statistics say.
        source = f"jsonb_array_elements(%s::jsonb) span, LATERAL (SELECT * FROM {rows} OFFSET 0) found"
    return bulk.select(f"SELECT {columns} FROM {source}", bulk.as_json(spans), *parameters)


def upsert(target: Target, by_column: Columns, spans: list[list[int]]) -> None:
    """Write rows whose points are locked. `spans` are their days."""
    table, columns, key = target.model._meta.db_table, [*target.key, *target.values], ", ".join(target.key)
    rank = ", ".join(target.rank)
    insert = f"INSERT INTO {table} ({', '.join(columns)})"
    conflict = (
        f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in target.values)}"
        f" WHERE ({rank.format('excluded')}) > ({rank.format(table)})"
    )
    if connection.vendor != "postgresql":
        bulk.write_to_sqlite(f"{insert} VALUES {{rows}} {conflict}", len(columns), list(zip(*by_column, strict=True)))
        return
    if not in_spans(spans, target.model, "1", "TRUE LIMIT 1"):
        conflict = ""  # Watching for a conflict doubles the cost of a row.
    # PostgreSQL refuses a statement that writes a row twice, so DISTINCT ON picks the row that stands.
    unnested = (f"unnest(%s::{'text' if name in TEXTS else 'bigint'}[]) AS {name}" for name in columns)
    best_first = ", ".join(f"{each} DESC" for each in target.rank).format("given")
    bulk.execute(
        f"{insert} SELECT DISTINCT ON ({key}) * FROM (SELECT {', '.join(unnested)}) given"
        f" ORDER BY {key}, {best_first} {conflict}",
        *(list(values) if name in TEXTS else _array(values) for name, values in zip(columns, by_column, strict=True)),
    )


def _array(numbers: Sequence[int | None]) -> str:
    """Numbers as a PostgreSQL array, which is their JSON in braces. psycopg takes far longer to write a list."""
    return f"{{{bulk.as_json(numbers)[1:-1]}}}"
