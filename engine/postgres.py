"""The settings of a connection to PostgreSQL. They are set once it is open, as PgBouncer refuses them at start-up."""

from contextlib import closing, suppress
from select import select
from typing import Any

from django.db import DEFAULT_DB_ALIAS, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper

SETTINGS = {
    # These two are below the shortest lease, or a frozen node would block the others.
    "lock_timeout": "20s",
    "idle_in_transaction_session_timeout": "25s",
    # At the default, which suits a spinning disk, PostgreSQL reads a whole table to find one batch's members.
    "random_page_cost": "1.1",
    # A statement of one batch is over sooner than the server could compile it.
    "jit": "off",
}
WHERE_POSSIBLE = {
    # Ends a query whose process has died. A server whose system cannot tell, such as Windows, refuses the setting.
    "client_connection_check_interval": "2s",
    # The default method takes longer to compress a claim's row than to store it. A server may be built without LZ4.
    "default_toast_compression": "lz4",
}
SHARED_SESSION = (
    "The connection pooler shares sessions between clients, which would lose Sluice's time-outs."
    " In PgBouncer, set pool_mode=session for this database."
)

# A setting that came from the client is among the `options` of DATABASE_URL, and stays.
_SET = """
    SELECT set_config(name, wanted, false) FROM unnest(%s::text[], %s::text[]) AS ours (name, wanted)
    JOIN pg_settings USING (name) WHERE source <> 'client'
"""
_WHICH_SESSION = "SELECT pg_backend_pid()"


def set_up_session(connection: BaseDatabaseWrapper, **signal: Any) -> None:
    """Give a new connection its settings, or close it."""
    if connection.vendor != "postgresql":
        return
    from psycopg.errors import InvalidParameterValue  # Commands on SQLite need not wait for it.

    try:
        if _shares_its_session(connection):
            raise OperationalError(SHARED_SESSION)
        connection.connection.execute(_SET, [list(SETTINGS), list(SETTINGS.values())])
        for name, value in WHERE_POSSIBLE.items():
            with suppress(InvalidParameterValue):
                connection.connection.execute(_SET, [[name], [value]])
    except BaseException:
        connection.close()
        raise


def not_waiting_for_disk() -> str:
    """An SQL expression that lets its transaction commit at once. A crash of the server may then undo all of it."""
    is_postgresql = connections[DEFAULT_DB_ALIAS].vendor == "postgresql"
    return "set_config('synchronous_commit', 'off', true)" if is_postgresql else "NULL"


def _shares_its_session(connection: BaseDatabaseWrapper) -> bool:
    """Whether a pooler moves this client between sessions, or lends its session to a second client.

    A pooler does not tell its clients how it pools, so this watches what it does.
    """
    import psycopg

    ours = connection.connection
    (session,) = ours.execute(_WHICH_SESSION).fetchone()
    if session == ours.info.backend_pid:  # The server itself greeted this client.
        return False
    with closing(psycopg.connect(**connection.get_connection_params())) as second:
        for _ in range(3):  # In a busy pool, other clients can hide the sharing once.
            second.pgconn.send_query(_WHICH_SESSION.encode())
            if not select([second], [], [], 1)[0]:  # The pool is full, and still did not lend our idle session.
                return False
            theirs = [result.get_value(0, 0) for result in iter(second.pgconn.get_result, None) if result.ntuples]
            if str(session).encode() in theirs or ours.execute(_WHICH_SESSION).fetchone() != (session,):
                return True
    return False
