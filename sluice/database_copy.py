"""`sluice copy-database`: copies every table from SQLite to PostgreSQL, in one transaction on each side."""

import re
import select
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import environ
import psycopg
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import DurationField, Model
from django.db.utils import ConnectionHandler

from engine import bulk
from engine.access import log
from engine.errors import Refused
from engine.models import Node
from engine.nodes import heartbeats
from engine.terminal import actor

Target = psycopg.Connection[Any]
# Why a connection failed. The driver's own message is hidden, since a mistyped URL makes it quote the password.
CAUSES = {
    "authentication failed": "the user or the password is wrong",
    "no password supplied": "it needs a password",
    "does not exist": "there is no such database or user",
    "pg_hba.conf": "its pg_hba.conf does not admit this machine",
    "Connection refused": "no server answers there",
    "timeout": "no server answers there",
}
# The rows that `migrate` puts in a new database. Other tables start empty. A test compares this with a new database.
ROWS_WHEN_NEW = {
    "auth_group": 8,
    "auth_group_permissions": 209,
    "auth_permission": 218,
    "django_content_type": 136,
    "django_q_schedule": 1,
    "engine_decisiontable": 2,
    "engine_job": 10,
    "engine_schedule": 7,
    "engine_systemsetting": 17,
    "intake_definitiontype": 3,
    "revenue_reportview": 4,
}
quote = connection.ops.quote_name


def copy_database(url: str, say: Callable[[str], None]) -> int:
    """Copy all data to the PostgreSQL database at `url`, and return the number of rows."""
    if connection.vendor != "sqlite":
        raise Refused("DATABASE_URL already names PostgreSQL. Unset DATABASE_URL: the copy is made from SQLite.")
    models = [
        model for model in apps.get_models(include_auto_created=True) if model._meta.managed and not model._meta.proxy
    ]
    # The transaction on SQLite keeps all writers out, so nothing changes between one table and the next.
    with closing(_connect(url)) as target, transaction.atomic(), _refusing("The copy"), target.transaction():
        _check_stopped()
        _check_migrated(target)
        _clear(target, models)
        log.export_of_everything("A copy of the database, to PostgreSQL", actor())  # Both databases get the entries.
        with _without_foreign_keys(target, models):
            total = sum(_copy(target, model, say) for model in models)
        _continue_ids(target, models)
        target.execute(f"ANALYZE {_tables(models)}")
    return total


def _connect(url: str) -> Target:
    form = "such as postgres://user:password@host/sluice, with any @ : / ? # or % in the password percent-encoded"
    if not url.startswith(("postgres://", "postgresql://")):
        raise Refused(f"The URL must have a form {form}.")
    try:
        wrapper = ConnectionHandler({"default": environ.Env.db_url_config(url)})["default"]
        parameters: dict[str, Any] = {"connect_timeout": 10} | wrapper.get_connection_params()
        target: Target = psycopg.connect(**parameters, autocommit=True)
    except (ImproperlyConfigured, ValueError, psycopg.Error) as error:
        causes = (cause for sign, cause in CAUSES.items() if sign in str(error))
        raise Refused(f"The new database cannot be opened: {next(causes, f'check the URL, {form}')}.") from None
    target.execute("SET TIME ZONE 'UTC'; SET lock_timeout = '20s'")  # SQLite's times are in UTC, and do not say so.
    return target


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    """Turn a PostgreSQL error into a refusal that gives its kind and place, but not the value that was rejected."""
    try:
        yield
    except psycopg.Error as error:
        place = re.search(r"^COPY \w+, line (\d+)(, column \w+)?", error.diag.context or "", re.MULTILINE)
        where = f" at row {place[1]}{place[2] or ''}" if place else ""
        kind = ", ".join(filter(None, [type(error).__name__, error.diag.constraint_name]))
        if isinstance(error, psycopg.DataError):
            kind += ": PostgreSQL cannot hold that value, so correct it in SQLite"
        raise Refused(f"{what} failed{where} ({kind}). Nothing was copied.") from None


def _check_stopped() -> None:
    heartbeats.mark_dead()
    if node := Node.objects.filter(status__in=heartbeats.PRESENT).first():
        raise Refused(f"The node {node} (process {node.pid}) is running, and its later work would be lost. Stop it.")


def _check_migrated(target: Target) -> None:
    loader = MigrationLoader(connection)
    has_table = _value(target, "SELECT to_regclass('django_migrations')")
    applied = set(target.execute("SELECT app, name FROM django_migrations")) if has_table else set()
    if not applied >= set(loader.graph.nodes):
        raise Refused("The new database needs its tables. Run `sluice migrate` with its URL as DATABASE_URL.")
    if not applied <= {*loader.graph.nodes, *loader.applied_migrations}:
        raise Refused("The new database was migrated by a later Sluice. Upgrade this installation first.")


def _clear(target: Target, models: list[type[Model]]) -> None:
    """Empty the new database of the rows that `migrate` made, whose ids differ from the source's. Refuse other data."""
    target.execute(f"LOCK TABLE {_tables(models)}")
    for model in models:
        rows = ROWS_WHEN_NEW.get(model._meta.db_table, 0)
        if _value(target, f"SELECT EXISTS (SELECT FROM {_tables([model])} OFFSET {rows})"):
            raise Refused(f"The new database already has data, in {model._meta.db_table}. Create an empty one.")
    target.execute(f"TRUNCATE {_tables(models)} RESTART IDENTITY")


@contextmanager
def _without_foreign_keys(target: Target, models: list[type[Model]]) -> Iterator[None]:
    """Drop the foreign keys during the copy. A deferred key holds every new row in the server's memory until commit."""
    keys = target.execute(
        "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint"
        " WHERE contype = 'f' AND conrelid = ANY(%s::regclass[])",
        [[_tables([model]) for model in models]],
    ).fetchall()
    for table, name, _ in keys:
        target.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
    yield
    for table, name, definition in keys:
        target.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


def _copy(target: Target, model: type[Model], say: Callable[[str], None]) -> int:
    """Copy one table and check its count. The ORM is bypassed, since it would confuse JSON's null with SQL's."""
    name, table = model._meta.db_table, _tables([model])
    fields = {quote(str(field.column)): field for field in model._meta.local_concrete_fields}
    values = [f"{key} || ' microseconds'" if isinstance(field, DurationField) else key for key, field in fields.items()]
    with _refusing(f"Copying {name}"), connection.cursor() as rows:
        rows.execute(f"SELECT {', '.join(values)} FROM {table}")
        with target.cursor().copy(f"COPY {table} ({', '.join(fields)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
                while target.pgconn.flush():  # Otherwise libpq buffers all that a slow server has yet to take.
                    select.select([], [target], [], 1)
    counting = f"SELECT count(*) FROM {table}"
    here, there = bulk.select(counting)[0][0], _value(target, counting)
    if here != there:
        raise Refused(f"{name} has {here:,} rows, but {there:,} arrived. Nothing was copied.")
    if here:
        say(f"{name}: {here:,}")
    return int(here)


def _continue_ids(target: Target, models: list[type[Model]]) -> None:
    """Start each sequence after the highest id ever given, so no new row inherits a deleted row's rights or history."""
    highest = dict(bulk.select("SELECT name, seq FROM sqlite_sequence"))
    for model in models:
        if (field := model._meta.auto_field) and (last := highest.get(model._meta.db_table)):
            target.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [_tables([model]), field.column, last])


def _tables(models: list[type[Model]]) -> str:
    return ", ".join(quote(model._meta.db_table) for model in models)


def _value(target: Target, sql: str) -> Any:
    return target.execute(sql).fetchall()[0][0]
