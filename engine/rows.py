"""Writing the few rows that every batch and file needs. The ORM takes longer to build a statement than to run it.

These functions send no signals, and the only expression that a field may hold is `Now()`.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Field, Model
from django.db.models.expressions import DatabaseDefault
from django.db.models.functions import Now

from engine import bulk

M = TypeVar("M", bound=Model)
Fields = Sequence["Field[Any, Any]"]


def add(*new: Model) -> None:
    """Insert objects of one model, and give them their ids and whatever else the database filled in."""
    meta = new[0]._meta
    by_default = [
        field for field in meta.concrete_fields if isinstance(getattr(new[0], field.attname), DatabaseDefault)
    ]
    given = [field for field in meta.concrete_fields if not field.primary_key and field not in by_default]
    parameters: list[Any] = []
    values = ", ".join(f"({', '.join(_values(each, given, parameters))})" for each in new)
    sql = f'INSERT INTO "{meta.db_table}" ({_columns(given)}) VALUES {values}'
    _write(sql, parameters, new, [meta.pk, *by_default])


def save(instance: Model, names: Iterable[str] | None = None) -> None:
    """Update an object's row, or only the fields `names`. A field that held `Now()` gets the database's time."""
    meta, parameters = instance._meta, list[Any]()
    fields: list[Any] = list(map(meta.get_field, names)) if names else list(meta.concrete_fields)
    fields = [field for field in fields if not field.primary_key]
    values = _values(instance, fields, parameters)
    changes = ", ".join(f'"{field.column}" = {value}' for field, value in zip(fields, values, strict=True))
    sql = f'UPDATE "{meta.db_table}" SET {changes} WHERE "{meta.pk.column}" = %s'
    times = [field for field in fields if isinstance(getattr(instance, field.attname), Now)]
    _write(sql, [*parameters, instance.pk], [instance], [meta.pk, *times])


def updated(model: type[M], clauses: str, *parameters: Any, also: str = "NULL") -> list[M]:
    """Run an UPDATE by a unique key from its `clauses`, "SET … WHERE …", and return the changed object, if any.

    `also` is an SQL expression that is evaluated for the changed row.
    """
    sql = f'UPDATE "{model._meta.db_table}" {clauses} RETURNING {_columns(model._meta.concrete_fields)}, {also}'
    return bulk.as_objects(model, [row[:-1] for row in bulk.select_often(sql, *parameters)])


def from_now(seconds: float) -> str:
    """The SQL for a time to come, by the database's clock."""
    if connection.vendor == "postgresql":
        return f"{bulk.now()} + INTERVAL '{seconds} seconds'"
    return f"STRFTIME('%%Y-%%m-%%d %%H:%%M:%%f', 'NOW', '{seconds} seconds')"


def _columns(fields: Fields) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)


def _values(instance: Model, fields: Fields, parameters: list[Any]) -> list[str]:
    """The SQL for each field's value. What the SQL's placeholders stand for is added to `parameters`."""
    database, values = connections[DEFAULT_DB_ALIAS], []
    for field in fields:
        if isinstance(value := getattr(instance, field.attname), Now):
            values.append(bulk.now())
        else:
            values.append("%s")
            parameters.append(field.get_db_prep_save(value, database))
    return values


def _write(sql: str, parameters: list[Any], instances: Sequence[Model], returned: Fields) -> None:
    select = bulk.select_often if len(instances) == 1 else bulk.select  # Each number of rows is another statement.
    found = select(f"{sql} RETURNING {_columns(returned)}", *parameters)
    names = tuple(field.attname for field in returned)
    for instance, row in zip(instances, found, strict=True):
        vars(instance).update(zip(names, bulk.as_values(type(instance), names, row), strict=True))
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
