"""The state of the database itself."""

import errno

from django.db import DatabaseError, Error, InterfaceError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from engine.errors import NO_ROOM

SQLITE_OUTAGES = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
# Connection, idle time-out, deadlock, resources, lock time-out, shutdown and system errors.
POSTGRES_OUTAGES = ("08", "25P03", "40", "53", "55P03", "57", "58")
DISK_FULL = ("SQLITE_FULL", "53100")
# SQLite reports a quota or a size limit so, and also a disk too full for the index of its write-ahead log.
FAILED_WRITES = tuple(f"SQLITE_IOERR_{step}" for step in ("WRITE", "TRUNCATE", "FSYNC", "SHMOPEN", "SHMSIZE"))


def is_outage(error: BaseException) -> bool:
    """Whether the database failed, rather than the work that was asked of it."""
    if not isinstance(error, Error):
        return False
    if name := getattr(error.__cause__, "sqlite_errorname", None):
        return bool(name.startswith(SQLITE_OUTAGES))
    if state := getattr(error.__cause__, "sqlstate", None):
        return bool(state.startswith(POSTGRES_OUTAGES))
    return isinstance(error, OperationalError | InterfaceError)


def lack_of_room(error: BaseException) -> str | None:
    """What to tell a person, if a database failed because its disk is full. `error` is Django's or the driver's."""
    driver_error = error.__cause__ if isinstance(error, Error) else error
    code = getattr(driver_error, "sqlite_errorname", None) or getattr(driver_error, "sqlstate", None)
    if code in DISK_FULL:
        return NO_ROOM[errno.ENOSPC]
    if code in FAILED_WRITES:
        return "The disk is full or faulty, or a quota or a limit on a file's size was reached. Check, and try again."
    return None


def unreadiness() -> str | None:
    """Why commands cannot use the database, if so."""
    try:
        executor = MigrationExecutor(connection)
        behind = executor.migration_plan(executor.loader.graph.leaf_nodes())
    except DatabaseError as error:
        return f"The database cannot be opened: {lack_of_room(error) or str(error).strip()}"
    return "The database needs creating or upgrading. Run `sluice migrate`." if behind else None
