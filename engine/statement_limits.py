"""Limits on the time of one statement, so that a runaway query does not outlive its lease.

PostgreSQL's server applies a limit by itself, even if the process is frozen. What the server leaves out, and all of
SQLite, is left to `watching`.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Timer
from typing import Any

from django.db import Error, connection

# Storing a batch and running a job keep their leases for as long as they take, and may have a whole file to write.
LEASES_FOR_LONG_WORK = 10
STEPS_PER_CHECK = 5_000_000  # Of SQLite's virtual machine: a fraction of a second.

Execute = Callable[..., Any]


def for_session(seconds: float) -> str:
    """An SQL expression that limits the session's later statements, unless a rollback undoes it.

    It goes inside a statement that is sent anyway, to spare a round trip.
    """
    return f"set_config('statement_timeout', '{seconds}s', false)" if connection.vendor == "postgresql" else "NULL"


def until_commit(seconds: float) -> str:
    """As `for_session`, for the rest of the transaction. After the commit, the session has no limit."""
    if connection.vendor != "postgresql":
        return "NULL"
    return f"set_config('statement_timeout', NULL, false), set_config('statement_timeout', '{seconds}s', true)"


def lift() -> None:
    if connection.vendor == "postgresql":
        with suppress(Error), connection.cursor() as cursor:  # A broken connection takes its limit with it.
            cursor.execute("RESET statement_timeout")


@contextmanager
def limited(seconds: float) -> Iterator[None]:
    """Limit the block's statements, on either database."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {for_session(seconds)}")
    try:
        with watching(seconds):
            yield
    finally:
        lift()


@contextmanager
def watching(seconds: float) -> Iterator[None]:
    """Stop the block's overdue statements that no server would stop. These blocks must not be nested."""
    watch = _timing_held_cursors if connection.vendor == "postgresql" else _timing_sqlite
    with watch(seconds) as execute, connection.execute_wrapper(execute):
        yield


@contextmanager
def _timing_held_cursors(seconds: float) -> Iterator[Execute]:
    """Outside a transaction, the server works out all of an `iterator()`'s rows as it commits, with no time-out."""

    def execute(proceed: Execute, sql: str, parameters: Any, many: bool, context: dict[str, Any]) -> Any:
        if not getattr(context["cursor"].cursor, "withhold", False):
            return proceed(sql, parameters, many, context)
        timer = Timer(seconds, context["connection"].connection.cancel)
        timer.start()
        try:
            return proceed(sql, parameters, many, context)
        finally:
            timer.cancel()

    yield execute


@contextmanager
def _timing_sqlite(seconds: float) -> Iterator[Execute]:
    """SQLite works as its rows are fetched, so the time counts from the start of the latest statement."""
    started = time.monotonic()

    def execute(proceed: Execute, *statement: Any) -> Any:
        nonlocal started
        started = time.monotonic()
        return proceed(*statement)

    connection.ensure_connection()
    connection.connection.set_progress_handler(lambda: time.monotonic() - started > seconds, STEPS_PER_CHECK)
    try:
        yield execute
    finally:
        if connection.connection:
            connection.connection.set_progress_handler(None, 0)


def was_cancelled(error: BaseException) -> bool:
    """Whether a statement on PostgreSQL ran out of time, or an administrator cancelled it."""
    return getattr(error.__cause__, "sqlstate", None) == "57014"
