"""Guards: version numbers, by key, that keep a batch from writing over data that changed after the batch read it."""

from collections.abc import Collection

from engine import bulk

CONTROL_NUMBERS = "x12 control numbers"  # One series for all the X12 that Sluice sends, of all companies.

_ADVANCE = """INSERT INTO engine_guard ("key", version) VALUES (%s, %s)
    ON CONFLICT ("key") DO UPDATE SET version = engine_guard.version + excluded.version"""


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
    bulk.execute_many(_ADVANCE, [(key, 1) for key in sorted(keys)])
    return versions(keys)


def reserve(key: str, count: int) -> int:
    """Use a guard as a counter: reserve `count` numbers, in commit order, and return the first."""
    [(last,)] = bulk.select(f"{_ADVANCE} RETURNING version", key, count)
    return int(last) - count + 1
