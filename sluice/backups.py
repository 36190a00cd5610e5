"""A copy of the SQLite database as of one moment, made while others write to it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from engine.errors import Refused


def back_up(path: Path) -> None:
    if connection.vendor != "sqlite":
        raise Refused("The database is PostgreSQL. Back it up with `pg_dump --format=custom`.")
    if not MigrationRecorder(connection).has_table():
        raise Refused(f"{connection.settings_dict['NAME']} holds no data. Check SLUICE_HOME.")
    try:
        if path.exists():
            raise Refused(f"{path} exists. Name a new file.")
        with tempfile.TemporaryDirectory(prefix=".sluice-backup-", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            _copy_to(draft)
            draft.rename(path)
        _flush(path.parent)
    except OSError as error:
        raise Refused(f"{path} cannot be written: {error.strerror}.") from error
    except sqlite3.Error as error:
        raise Refused(f"{path} was not written: {error}.") from error


def _copy_to(draft: Path) -> None:
    with closing(sqlite3.connect(draft)) as copy:
        connection.connection.backup(copy)  # In one step, since a write between steps would make it start over.
        copy.execute("PRAGMA journal_mode=DELETE")  # So that reading the backup leaves no files beside it.
        if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise Refused("The database is damaged, so no backup was written. Keep the earlier ones.")
    _flush(draft)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
