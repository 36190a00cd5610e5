"""A set of ids that may be as long as a file, and so waits in a scratch database instead of in memory."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import orjson

from formats.batching import batched

AT_ONCE = 10_000
ROWS_PER_STATEMENT = 100
CACHE_KB = 8000
_LISTED = "SELECT value FROM json_each(?)"


def scratch_database() -> sqlite3.Connection:
    """A private database, which spills into a temporary file and is gone once it is closed or let go of."""
    database = sqlite3.connect("")
    database.executescript(f"PRAGMA page_size = 16384; PRAGMA cache_size = -{CACHE_KB}; PRAGMA journal_mode = OFF")
    return database


def insert(database: sqlite3.Connection, table: str, rows: Iterable[Sequence[object]]) -> None:
    """Insert many rows with each statement, since starting a statement costs more than a row."""
    for some in batched(rows, ROWS_PER_STATEMENT):
        row = f"({', '.join('?' * len(some[0]))})"
        values = list(chain.from_iterable(some))
        database.execute(f"INSERT OR FAIL INTO {table} VALUES {', '.join([row] * len(some))}", values)


class ScratchSet:
    def __init__(self, items: Iterable[object]) -> None:
        self._db = scratch_database()
        self._db.execute("CREATE TABLE items (item PRIMARY KEY) WITHOUT ROWID")
        self._db.executemany(f"INSERT OR IGNORE INTO items {_LISTED}", _as_lists(items))

    def __bool__(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM items LIMIT 1").fetchone())

    def __iter__(self) -> Iterator[object]:
        return (item for (item,) in self._db.execute("SELECT item FROM items ORDER BY 1"))

    def remove(self, items: Iterable[object]) -> None:
        if self:
            self._db.executemany(f"DELETE FROM items WHERE item IN ({_LISTED})", _as_lists(items))

    def has_any(self, items: Iterable[object]) -> bool:
        sql = f"SELECT 1 FROM items WHERE item IN ({_LISTED}) LIMIT 1"
        return bool(self) and any(self._db.execute(sql, some).fetchone() for some in _as_lists(items))


def _as_lists(items: Iterable[object]) -> Iterator[list[str]]:
    return ([orjson.dumps(some).decode()] for some in batched(items, AT_ONCE))
