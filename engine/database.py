"""The state of the database itself."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, Error, InterfaceError, OperationalError, connection

from engine import bulk
from engine.errors import full_disk_message

SQLITE_OUTAGES = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
# Connection, idle time-out, deadlock, resources, lock time-out, shutdown and system errors.
POSTGRES_OUTAGES = ("08", "25P03", "40", "53", "55P03", "57", "58")
logger = logging.getLogger(__name__)

Result = TypeVar("Result")


def is_outage(error: BaseException) -> bool:
    """Whether the database failed, rather than the query."""
    if not isinstance(error, Error):
        return False
    if name := getattr(error.__cause__, "sqlite_errorname", None):
        return bool(name.startswith(SQLITE_OUTAGES))
    if state := getattr(error.__cause__, "sqlstate", None):
        return bool(state.startswith(POSTGRES_OUTAGES))
    return isinstance(error, OperationalError | InterfaceError)


def why_not_ready() -> str | None:
    """Why commands cannot use the database, or None if they can."""
    try:
        is_created = "django_migrations" in connection.introspection.table_names()
        applied = set(bulk.select("SELECT app, name FROM django_migrations")) if is_created else set()
    except DatabaseError as error:
        return f"The database cannot be opened: {full_disk_message(error) or str(error).strip()}"
    return None if applied >= _migrations() else "The database needs creating or upgrading. Run `sluice migrate`."


def _migrations() -> set[tuple[str, str]]:
    """Each migration's app and name. They are not imported, which would be a tenth of a small command's time."""
    installed = [app for app in apps.get_app_configs() if app.label not in settings.MIGRATION_MODULES]
    return {(app.label, file.stem) for app in installed for file in Path(app.path, "migrations").glob("[!_]*.py")}


@contextmanager
def riding_out_outages(*, until_full: bool = False) -> Iterator[None]:
    """For the body of a loop: if the database is away or locked, pause and skip the rest of the block.

    With `until_full`, a full disk raises its error instead.
    """
    try:
        yield
    except Exception as error:
        if not is_outage(error) or (until_full and full_disk_message(error)):
            raise
        logger.warning("Waiting for the database. %s", full_disk_message(error) or "It does not answer.")
        connection.close()
        time.sleep(1)


def unless_outage(step: Callable[[], Result]) -> Result | None:
    """Return what `step` returns or, after a pause, None if the database is away or locked."""
    try:
        return step()
    except Exception as error:
        if not is_outage(error):
            raise
        connection.close()
        time.sleep(0.5)
        return None


def despite_outage(step: Callable[[], object]) -> None:
    """Try `step` until the database answers."""

    def succeeds() -> bool:
        step()
        return True

    while not unless_outage(succeeds):
        pass
