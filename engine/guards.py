"""Versions that keep work from being written over newer work."""

from collections.abc import Collection

from django.db import connection

from engine.models import Guard


def version(key: str) -> int:
    return Guard.objects.filter(key=key).values_list("version", flat=True).first() or 0


def take(keys: Collection[str]) -> dict[str, int]:
    """Lock guards until the transaction ends, and move each on by one. Gives their new versions.

    Everyone locks in sorted order, so that no two transactions wait for each other.
    """
    versions = {}
    with connection.cursor() as cursor:
        for key in sorted(keys):
            cursor.execute(
                'INSERT INTO engine_guard ("key", version) VALUES (%s, 1)'
                ' ON CONFLICT ("key") DO UPDATE SET version = engine_guard.version + 1 RETURNING version',
                [key],
            )
            [(versions[key],)] = cursor.fetchall()
    return versions
