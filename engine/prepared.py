"""Prepared statements on PostgreSQL, which takes longer to plan the few that every batch sends than to run them.

A kept plan serves any parameters, so prepare only what has one right plan: an insert, a look-up by a unique key, or a
walk along one index. No plan reads a whole table, even if the table is tiny when the plan is made. A parameter takes
the type of the column or argument that it meets.
"""

import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper

# Which index is best can change as a table grows, so no plan is kept for longer than this.
PLAN_SECONDS = 20


class _Statement:
    """One prepared statement, which stands in for a cursor of the driver. Django's wrappers still see its SQL."""

    def __init__(self, session: Any, sql: str, places: int, settings_off: Sequence[str]) -> None:
        self._cursor, self._results_before = session.cursor(), len(settings_off)
        name = f"sluice_{uuid.uuid4().hex}"
        self._cursor.execute(f"PREPARE {name} AS {sql % tuple(f'${n + 1}' for n in range(places))}")
        call = f"EXECUTE {name}" + f"({', '.join(['%s'] * places)})" * bool(places)
        before, after = [f"SET {each} = off" for each in settings_off], [f"RESET {each}" for each in settings_off]
        self._call = "; ".join([*before, call, *after])

    def execute(self, sql: str, parameters: Sequence[Any]) -> None:
        self._cursor.execute(self._call, parameters)
        for _ in range(self._results_before):
            self._cursor.nextset()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)


class _Prepared:
    """What one session has prepared."""

    def __init__(self, session: Any) -> None:
        self.session, self._planned = session, time.monotonic()
        self._statements: dict[str, _Statement] = {}

    def statement(self, sql: str, places: int, settings_off: Sequence[str]) -> _Statement:
        if time.monotonic() - self._planned > PLAN_SECONDS:
            self.session.execute("DISCARD PLANS")
            self._planned = time.monotonic()
        if sql not in self._statements:  # A rollback does not undo PREPARE.
            self._statements[sql] = _Statement(self.session, sql, places, settings_off)
        return self._statements[sql]


def select(database: BaseDatabaseWrapper, sql: str, parameters: Sequence[Any], off: Sequence[str]) -> list[Any]:
    """Run a statement that gives rows, with the planner's settings `off` for its duration."""
    database.close_if_health_check_failed()
    database.ensure_connection()
    database.validate_no_broken_transaction()
    prepared = vars(database).get("prepared")
    if prepared is None or prepared.session is not database.connection:
        prepared = vars(database)["prepared"] = _Prepared(database.connection)
    wrap: Callable[[Any], Any] = database.make_debug_cursor if database.queries_logged else database.make_cursor
    with database.wrap_database_errors:
        statement = prepared.statement(sql, len(parameters), ("enable_seqscan", *off))
        wrap(statement).execute(sql, parameters)
        return list(statement.fetchall())
