"""The state of the database itself."""

from django.db import DatabaseError, Error, InterfaceError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from engine.errors import lack_of_room

SQLITE_OUTAGES = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
# Connection, idle time-out, deadlock, resources, lock time-out, shutdown and system errors.
POSTGRES_OUTAGES = ("08", "25P03", "40", "53", "55P03", "57", "58")


def is_outage(error: BaseException) -> bool:
    """Whether the database failed, rather than the work that was asked of it."""
    if not isinstance(error, Error):
        return False
    if name := getattr(error.__cause__, "sqlite_errorname", None):
        return bool(name.startswith(SQLITE_OUTAGES))
    if state := getattr(error.__cause__, "sqlstate", None):
        return bool(state.startswith(POSTGRES_OUTAGES))
    return isinstance(error, OperationalError | InterfaceError)


def unreadiness() -> str | None:
    """Why commands cannot use the database, if so."""
    try:
        executor = MigrationExecutor(connection)
        behind = executor.migration_plan(executor.loader.graph.leaf_nodes())
    except DatabaseError as error:
        return f"The database cannot be opened: {lack_of_room(error) or str(error).strip()}"
    return "The database needs creating or upgrading. Run `sluice migrate`." if behind else None
