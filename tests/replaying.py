"""Slow set-ups that many tests share. On SQLite a set-up runs once, and later tests get the rows that it wrote."""

from django.db import connection

_written = {}


def _columns():
    found = connection.connection.execute(
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        " WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"
    )
    columns = {}
    for table, column in found:
        columns.setdefault(table, []).append(f'"{column}"')
    return columns


def _rows(columns):
    """Each table's rows as they are stored: a plus sign keeps the driver from converting a column."""
    select = connection.connection.execute
    return {table: select(f"SELECT +{', +'.join(names)} FROM {table}").fetchall() for table, names in columns.items()}


def _sizes(rows):
    return tuple(map(len, rows.values()))


def replayed(name, set_up):
    """Leave the database as `set_up()` would. A set-up may add and change rows, and must do nothing else.

    Rows can be replayed only where ids start afresh in each test, which is not so on PostgreSQL or in tests that
    commit. Fixtures that ran earlier are told apart by how many rows they made.
    """
    if connection.vendor != "sqlite" or not connection.in_atomic_block:
        set_up()
        return
    columns = _columns()
    before = _rows(columns)
    key = name, _sizes(before), *connection.connection.execute("SELECT * FROM sqlite_sequence ORDER BY name")
    if key not in _written:
        set_up()
        after, old = _rows(columns), {table: set(rows) for table, rows in before.items()}
        new = {table: [row for row in rows if row not in old[table]] for table, rows in after.items()}
        _written[key] = new, _sizes(after)
        return
    new, sizes = _written[key]
    for table, rows in new.items():
        names, places = ", ".join(columns[table]), ", ".join("?" * len(columns[table]))
        connection.connection.executemany(f"INSERT OR REPLACE INTO {table} ({names}) VALUES ({places})", rows)
    assert _sizes(_rows(columns)) == sizes, f"The set-up {name} deletes rows, so it cannot be replayed."
