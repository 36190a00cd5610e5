"""The rows of the tests' database as they are stored, to put back later. Each kind of database has its own class."""

import sqlite3
from contextlib import closing, contextmanager
from functools import cache

from django.db import connection


def _execute(statement, *parameters):
    """On the driver's own connection, so that no test counts the statement."""
    connection.ensure_connection()
    return connection.connection.execute(statement, *parameters)


class _Snapshots:
    def sizes(self):
        return _execute("SELECT " + ", ".join(f"(SELECT count(*) FROM {table})" for table in self.tables)).fetchone()


class _SQLite(_Snapshots):
    def __init__(self):
        self.tables = {}  # Each with its columns.
        for table, column in _execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"
        ):
            self.tables.setdefault(table, []).append(f'"{column}"')
        self._first = sqlite3.connect("")
        connection.connection.backup(self._first)

    def restore(self):
        connection.close()
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as database:
            self._first.backup(database)

    def restart_ids(self):
        """A rollback has done that."""

    def last_ids(self):
        return tuple(_execute("SELECT * FROM sqlite_sequence ORDER BY name"))

    def rows(self):
        """A plus sign keeps the driver from converting a column."""
        return {
            table: _execute(f"SELECT +{', +'.join(columns)} FROM {table}").fetchall()
            for table, columns in self.tables.items()
        }

    def write(self, rows, last_ids):
        """SQLite takes the last ids from the rows."""
        for table, values in rows.items():
            columns, places = ", ".join(self.tables[table]), ", ".join("?" * len(self.tables[table]))
            connection.connection.executemany(f"INSERT OR REPLACE INTO {table} ({columns}) VALUES ({places})", values)


class _PostgreSQL(_Snapshots):
    def __init__(self):
        self.tables = dict(  # Each with its primary key.
            _execute(
                "SELECT conrelid::regclass::text, substring(pg_get_constraintdef(oid) FROM '\\(.*\\)')"
                " FROM pg_constraint WHERE contype = 'p' AND connamespace = 'public'::regnamespace"
            )
        )
        self._first = {table: rows for table, rows in self.rows().items() if rows}
        # Tables begin at different ids, so that taking one table's id for another's shows.
        self._first_ids = [(name, last + place) for place, (name, last) in enumerate(self.last_ids(), 1)]
        self.restart_ids()

    def restore(self):
        connection.close()
        with self._without_triggers():
            _execute("; ".join(f"DELETE FROM {table}" for table in self.tables))
        self.write(self._first, self._first_ids)

    def restart_ids(self):
        self._set(self._first_ids)

    def last_ids(self):
        return tuple(_execute("SELECT quote_ident(sequencename), coalesce(last_value, 0) FROM pg_sequences ORDER BY 1"))

    def rows(self):
        each = ", ".join(f"ARRAY(SELECT whole::text FROM {table} whole)" for table in self.tables)
        return dict(zip(self.tables, _execute(f"SELECT {each}").fetchone(), strict=True))

    def write(self, rows, last_ids):
        with self._without_triggers():
            for table, values in rows.items():
                key = self.tables[table]
                _execute(
                    f"DELETE FROM {table} WHERE {key} IN (SELECT {key[1:-1]} FROM unnest(%(rows)s::{table}[]));"
                    f"INSERT INTO {table} SELECT * FROM unnest(%(rows)s::{table}[])",
                    {"rows": values},
                )
        self._set(last_ids)

    def _set(self, last_ids):
        names, values = map(list, zip(*last_ids, strict=True))
        _execute("SELECT setval(name, id) FROM unnest(%s::text[], %s::bigint[]) AS last (name, id)", [names, values])

    @contextmanager
    def _without_triggers(self):
        """Without those of foreign keys, and the access log's, which refuses a DELETE."""
        _execute("SET session_replication_role = replica")
        yield
        _execute("RESET session_replication_role")


@cache
def snapshots():
    """`restore` puts back the database as it is at the first call."""
    return _SQLite() if connection.vendor == "sqlite" else _PostgreSQL()
