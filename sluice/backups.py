"""`sluice backup`: a consistent copy of the SQLite database, made while Sluice may be writing to it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from engine.errors import Refused, full_disk_message
from engine.files.disk import drafting


def back_up(path: Path) -> None:
    if connection.vendor != "sqlite":
        raise Refused("The database is PostgreSQL. Back it up with `pg_dump --format=custom`.")
    if not MigrationRecorder(connection).has_table():
        raise Refused(f"{connection.settings_dict['NAME']} holds no data. Check SLUICE_HOME.")
    try:
        with drafting(path, replace=False) as draft:
            _copy_to(draft)
    except sqlite3.Error as error:
        raise Refused(f"{path} was not written: {full_disk_message(error) or f'{error}.'}") from error


def _copy_to(draft: Path) -> None:
    with closing(sqlite3.connect(draft)) as copy:
        copy.execute("PRAGMA journal_mode=OFF")  # A failed draft is deleted, and must leave no journal behind.
        connection.connection.backup(copy)  # In one step, since a write between steps restarts the copy.
        copy.execute("PRAGMA journal_mode=DELETE")  # So that reading the backup leaves no files beside it.
        if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise Refused("The database is damaged, so no backup was written. Keep your earlier backups.")
