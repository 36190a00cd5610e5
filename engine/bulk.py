"""Rows in bulk, for the hot paths where the ORM's cost per row is too high."""

import sqlite3
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

import orjson
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model

from engine import prepared

Row = Sequence[Any]
NamedRow = dict[str, Any]
M = TypeVar("M", bound=Model)

VALUES_PER_STATEMENT = 500  # On SQLite. More would gain nothing.

# These adapters are for speed. Without one, sqlite3 tries two other ways per value, which costs more than the row.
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
    if connection.vendor != "postgresql":
        write_to_sqlite(f"INSERT OR FAIL INTO {target} VALUES {{rows}}", len(columns), list(rows))
        return
    with connection.cursor() as cursor, connection.wrap_database_errors:  # noqa: SIM117
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def write_to_sqlite(sql: str, width: int, rows: Sequence[Row]) -> None:
    """Run `sql` with many rows at a time in place of {rows}, since starting a statement costs more than a row.

    OR FAIL spares SQLite a journal for each statement. After an error, the transaction's rollback undoes the rows.
    """
    at_once, row = VALUES_PER_STATEMENT // width, f"({', '.join('?' * width)})"
    whole = len(rows) - len(rows) % at_once
    statements = [list(chain.from_iterable(rows[start : start + at_once])) for start in range(0, whole, at_once)]
    if statements:
        execute_many(sql.format(rows=", ".join([row] * at_once)), statements)
    execute_many(sql.format(rows=row), rows[whole:])


def insert_named(model: type[Model], rows: Sequence[NamedRow]) -> None:
    """Insert rows that all have the same two or more fields, by name."""
    if rows:
        insert(model, list(rows[0]), map(itemgetter(*rows[0]), rows))


def update(model: type[Model], columns: Sequence[str], rows: Sequence[Row]) -> None:
    """Update many rows by id. Each row gives the values of `columns`, and then its id."""
    quote, columns = connection.ops.quote_name, _columns(model, columns)
    table, names = quote(model._meta.db_table), [quote(column) for column in columns]
    pk = model._meta.pk.column
    if connection.vendor != "postgresql":
        width = len(columns) + 1
        changes = ", ".join(f"{name} = new.column{n}" for n, name in enumerate(names, 1))
        sql = f"UPDATE OR FAIL {table} SET {changes} FROM (VALUES {{rows}}) AS new WHERE {pk} = new.column{width}"
        write_to_sqlite(sql, width, rows)
    elif rows:  # One statement, since a round trip costs more than a row.
        types = {field.column: field.db_type(connection) for field in model._meta.concrete_fields}
        values = (f"{names[n]} = (new ->> {n})::{types[column]}" for n, column in enumerate(columns))
        execute(  # PostgreSQL expects few rows of an array that it cannot see, so it finds each by its id.
            f"UPDATE {table} SET {', '.join(values)} FROM unnest(ARRAY(SELECT jsonb_array_elements(%s::jsonb))) AS new"
            f" WHERE {pk} = (new ->> {len(columns)})::bigint",
            as_json(rows),
        )


def one_of(values: Collection[str] | Collection[int]) -> tuple[str, object]:
    """The SQL for `IN (…)` over any number of values, and its one parameter. The SQL follows a column's name."""
    if connection.vendor == "postgresql":
        return "= ANY(%s)", list(values)
    return "IN (SELECT value FROM json_each(%s))", as_json(list(values))


def each_of(ids: Collection[int]) -> tuple[str, object]:
    """As `one_of`, for a table that may have no statistics. Told the list's length, PostgreSQL would read every row."""
    if connection.vendor == "postgresql":
        return each_in("SELECT unnest(%s::bigint[])"), list(ids)
    return one_of(ids)


def each_text(texts: Collection[str]) -> tuple[str, object]:
    """As `each_of`, for texts. Shown thousands of them, PostgreSQL would take longer to plan than to look them up."""
    if connection.vendor == "postgresql":
        return each_in("SELECT json_array_elements_text(%s::json)"), as_json(list(texts))
    return one_of(texts)


def each_in(subquery: str) -> str:
    """The SQL for `IN (subquery)` that looks each value up. PostgreSQL might else join them to the whole table."""
    return f"= ANY(ARRAY({subquery}))" if connection.vendor == "postgresql" else f"IN ({subquery})"


def locking() -> str:
    """The clause that locks a SELECT's rows. SQLite needs none, since a transaction there shuts out other writers."""
    return " FOR NO KEY UPDATE" if connection.vendor == "postgresql" else ""


def keeping() -> str:
    """The clause that keeps a SELECT's rows from changing until commit, and leaves out those being changed now."""
    return " FOR SHARE SKIP LOCKED" if connection.vendor == "postgresql" else ""


def now() -> str:
    """The SQL of Django's `Now()`: the database's clock."""
    return (
        "STATEMENT_TIMESTAMP()" if connection.vendor == "postgresql" else "STRFTIME('%%Y-%%m-%%d %%H:%%M:%%f', 'NOW')"
    )


def objects(model: type[M], clauses: str, *parameters: Any) -> list[M]:
    """The model's objects that `clauses` select, such as "WHERE id = %s". Building a query costs more than its row."""
    return as_objects(model, select(f"{_selecting(model)} {clauses}", *parameters))


def by_key(model: type[M], value: object, column: str = "id", *, lock: bool = False) -> list[M]:
    """The object, if there is one, that has this value in a unique column."""
    sql = f'{_selecting(model)} WHERE "{column}" = %s{locking() if lock else ""}'
    return as_objects(model, select_often(sql, value))


def as_objects(model: type[M], rows: Iterable[Row]) -> list[M]:
    """Objects made of rows that have all of the model's columns, in order."""
    names = _names(model)
    return [model.from_db(DEFAULT_DB_ALIAS, names, as_values(model, names, row)) for row in rows]


def as_values(model: type[Model], names: tuple[str, ...], row: Row) -> list[Any]:
    """Python's values for a row of the named fields, as the ORM would give them."""
    database, values = connections[DEFAULT_DB_ALIAS], list(row)
    for place, column, convert in _converters(model, names):
        values[place] = convert(values[place], column, database)
    return values


def follow(instance: Model, name: str, *further: str) -> None:
    """Fetch what a foreign key refers to, if anything, and then what that object's `further` keys lead to."""
    field: Any = instance._meta.get_field(name)
    if (pk := getattr(instance, field.attname)) is not None:
        for related in by_key(field.related_model, pk):
            setattr(instance, name, related)
            if further:
                follow(related, *further)


@cache
def _selecting(model: type[Model]) -> str:
    return model._base_manager.order_by().query.sql_with_params()[0]


@cache
def _names(model: type[Model]) -> tuple[str, ...]:
    return tuple(field.attname for field in model._meta.concrete_fields)


@cache
def _converters(model: type[Model], names: tuple[str, ...]) -> list[tuple[int, Any, Any]]:
    fields: list[Any] = list(map(model._meta.get_field, names))
    columns = [field.get_col(model._meta.db_table) for field in fields]
    return [
        (place, column, convert)
        for place, column in enumerate(columns)
        for convert in [*connection.ops.get_db_converters(column), *column.get_db_converters(connection)]
    ]


def select(sql: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


def select_often(sql: str, *parameters: Any, off: Sequence[str] = ()) -> list[Any]:
    """As `select`, for a statement that every batch sends. `engine.prepared` says which statements qualify."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "postgresql":
        return select(sql, *parameters)
    return prepared.select(database, sql, parameters, off)


def select_in_index_order(sql: str, *parameters: Any) -> list[Any]:
    """As `select_often`, where each ORDER BY is the order of the index that must be used.

    Statistics seldom know today's rows. Expecting one row, PostgreSQL takes any index, reads all that it has, and
    sorts. So it is told not to sort, in the same round trip.
    """
    return select_often(sql, *parameters, off=("enable_sort", "enable_incremental_sort"))


def stream(sql: str, *parameters: Any) -> Iterator[Any]:
    """As `select`, for more rows than memory should hold at once."""
    with connection.chunked_cursor() if connection.in_atomic_block else connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        while rows := cursor.fetchmany(2000):
            yield from rows


def select_named(sql: str, *parameters: Any) -> list[dict[str, Any]]:
    """Run a query, and return each row as a dict by column name."""
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        names = [sys.intern(column[0]) for column in cursor.description]  # As keywords, they then match at once.
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def execute(sql: str, *parameters: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)


def execute_many(sql: str, rows: Iterable[Row]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(sql, list(rows))


def refresh_statistics(model: type[Model], *columns: str) -> None:
    """Run ANALYZE after a large insert. With stale statistics, PostgreSQL may scan a whole table for every batch.

    It takes time for each column, so name those that the coming queries test.
    """
    if connection.vendor == "postgresql":
        execute(f'ANALYZE (SKIP_LOCKED) "{model._meta.db_table}"' + f" ({', '.join(columns)})" * bool(columns))
