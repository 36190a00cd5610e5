"""Guards: version numbers, by key, that keep a batch from writing over data that changed after the batch read it."""

from collections.abc import Collection

from django.db import connection

from engine import bulk

CONTROL_NUMBERS = "x12 control numbers"  # One series for all the X12 that Sluice sends, of all companies.

_ADVANCE = """INSERT INTO engine_guard ("key", version) {}
    ON CONFLICT ("key") DO UPDATE SET version = engine_guard.version + excluded.version RETURNING "key", version"""


def version(key: str) -> int:
    return versions([key])[key]


def versions(keys: Collection[str]) -> dict[str, int]:
    in_list, names = bulk.one_of(keys)
    return dict.fromkeys(keys, 0) | dict(
        bulk.select(f'SELECT "key", version FROM engine_guard WHERE "key" {in_list}', names)
    )


def take(keys: Collection[str]) -> dict[str, int]:
    """Lock guards until the transaction ends, add one to each version, and return the new versions.

    Keys are always locked in sorted order, so that two transactions cannot deadlock.
    """
    if not keys:
        return {}
    each = "json_array_elements_text" if connection.vendor == "postgresql" else "json_each"
    rows = f"SELECT value, 1 FROM {each}(%s) WHERE TRUE"  # Without a WHERE, SQLite would take ON for a join's.
    return dict(bulk.select_often(_ADVANCE.format(rows), bulk.as_json(sorted(set(keys)))))


def reserve(key: str, count: int) -> int:
    """Use a guard as a counter: reserve `count` numbers, in commit order, and return the first."""
    [(_, last)] = bulk.select_often(_ADVANCE.format("VALUES (%s, %s)"), key, count)
    return int(last) - count + 1
