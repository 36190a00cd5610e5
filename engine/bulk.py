"""Rows in bulk, for the hot paths where the ORM's cost per row is too high."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import orjson
from django.db import connection
from django.db.models import Model

Row = Sequence[Any]

# For a type with no adapter, sqlite3 first tries and fails in two other ways. That costs more than the rest of the row.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), lambda nothing: nothing)


def as_json(value: object) -> str:
    return orjson.dumps(value, default=list).decode()


def _columns(model: type[Model], names: Sequence[str]) -> list[str]:
    """The column for each name, which differs where a field has a `db_column`."""
    renamed = {field.attname: field.db_column for field in model._meta.concrete_fields}
    return [renamed.get(name) or name for name in names]


def insert(model: type[Model], columns: Sequence[str], rows: Iterable[Row]) -> None:
    quote, columns = connection.ops.quote_name, _columns(model, columns)
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", list(rows))


def update(model: type[Model], columns: Sequence[str], rows: Sequence[Row]) -> None:
    """Each row has the values of `columns`, then its id."""
    quote, columns = connection.ops.quote_name, _columns(model, columns)
    table, names = quote(model._meta.db_table), [quote(column) for column in columns]
    pk = model._meta.pk.column
    if connection.vendor != "postgresql":
        execute_many(f"UPDATE {table} SET {', '.join(f'{name} = %s' for name in names)} WHERE {pk} = %s", rows)
    elif rows:  # One statement, since a round trip costs more than a row.
        types = {field.column: field.db_type(connection) for field in model._meta.concrete_fields}
        values = (f"{names[at]} = (new ->> {at})::{types[column]}" for at, column in enumerate(columns))
        execute(
            f"UPDATE {table} SET {', '.join(values)} FROM jsonb_array_elements(%s::jsonb) AS new"
            f" WHERE {pk} = (new ->> {len(columns)})::bigint",
            as_json(rows),
        )


def one_of(values: Collection[str] | Collection[int]) -> tuple[str, object]:
    """SQL to follow a column, and its one parameter. Unlike `IN (…)`, it takes any number of values."""
    if connection.vendor == "postgresql":
        return "= ANY(%s)", list(values)
    return "IN (SELECT value FROM json_each(%s))", as_json(list(values))


def locking() -> str:
    """SQL to end a SELECT with, so that its rows stay as they are. On SQLite, the transaction sees to that."""
    return " FOR NO KEY UPDATE" if connection.vendor == "postgresql" else ""


def select(sql: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


def select_named(sql: str, *parameters: Any) -> list[dict[str, Any]]:
    """Each row by its columns' names."""
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def execute(sql: str, *parameters: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)


def execute_many(sql: str, rows: Iterable[Row]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(sql, list(rows))


def refresh_statistics(*models: type[Model]) -> None:
    """After a large insert. Until PostgreSQL has seen the new rows, it may read all of them for every batch."""
    if connection.vendor == "postgresql":
        execute(f"ANALYZE (SKIP_LOCKED) {', '.join(connection.ops.quote_name(each._meta.db_table) for each in models)}")
