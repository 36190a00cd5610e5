"""Versions that keep work from being written over newer work."""

from collections.abc import Collection

from engine import bulk
from engine.models import Guard


def version(key: str) -> int:
    return Guard.objects.filter(key=key).values_list("version", flat=True).first() or 0


def take(keys: Collection[str]) -> dict[str, int]:
    """Lock guards until the transaction ends, and move each on by one. Gives their new versions.

    Everyone locks in sorted order, so that no two transactions wait for each other.
    """
    return {key: reserve(key, 1) for key in sorted(keys)}


def reserve(key: str, count: int) -> int:
    """Use a guard as a counter: the first of `count` numbers that nobody else will get, in commit order."""
    [(last,)] = bulk.select(
        'INSERT INTO engine_guard ("key", version) VALUES (%s, %s)'
        ' ON CONFLICT ("key") DO UPDATE SET version = engine_guard.version + excluded.version RETURNING version',
        *(key, count),
    )
    return int(last) - count + 1
