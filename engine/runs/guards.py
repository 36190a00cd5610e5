"""Versions that keep work from being written over newer work."""

from collections.abc import Collection

from engine import bulk

_MOVE = """INSERT INTO engine_guard ("key", version) VALUES (%s, %s)
    ON CONFLICT ("key") DO UPDATE SET version = engine_guard.version + excluded.version"""


def version(key: str) -> int:
    return versions([key])[key]


def versions(keys: Collection[str]) -> dict[str, int]:
    in_list, names = bulk.one_of(keys)
    return dict.fromkeys(keys, 0) | dict(
        bulk.select(f'SELECT "key", version FROM engine_guard WHERE "key" {in_list}', names)
    )


def take(keys: Collection[str]) -> dict[str, int]:
    """Lock guards until the transaction ends, and move each on by one. Gives their new versions.

    Everyone locks in sorted order, so that no two transactions wait for each other.
    """
    if not keys:
        return {}
    bulk.execute_many(_MOVE, [(key, 1) for key in sorted(keys)])
    return versions(keys)


def reserve(key: str, count: int) -> int:
    """Use a guard as a counter: the first of `count` numbers that nobody else will get, in commit order."""
    [(last,)] = bulk.select(f"{_MOVE} RETURNING version", key, count)
    return int(last) - count + 1
