"""Slow set-ups that many tests share. A set-up runs once, and later tests get the rows that it wrote."""

from django.db import transaction

from tests.snapshots import snapshots

_written = {}


def replayed(name, set_up):
    """Leave the database as `set_up()` would. A set-up may add and change rows, and must do nothing else.

    Fixtures that ran earlier are told apart by how many rows they made.
    """
    database = snapshots()
    key = name, database.sizes(), database.last_ids()
    if key not in _written:
        before = {table: set(rows) for table, rows in database.rows().items()}
        set_up()
        new = {table: [row for row in rows if row not in before[table]] for table, rows in database.rows().items()}
        _written[key] = {table: rows for table, rows in new.items() if rows}, database.last_ids(), database.sizes()
        return
    new, last_ids, sizes = _written[key]
    with transaction.atomic():
        database.write(new, last_ids)
    assert database.sizes() == sizes, f"The set-up {name} deletes rows, so it cannot be replayed."
