"""Members who are probably one person, for staff to merge."""

from collections.abc import Iterable, Iterator
from itertools import combinations, groupby
from operator import itemgetter

import orjson

from engine import bulk
from intake.rules.members.covered import Meanings
from intake.services.definitions.layouts import schemas_by_group

NAMESAKES = """SELECT search_name, id, data FROM intake_member WHERE group_id = %s AND active AND search_name IN (
        SELECT search_name FROM intake_member WHERE group_id = %s AND active AND search_name <> ''
        GROUP BY search_name HAVING COUNT(*) > 1)
    ORDER BY search_name, id"""


def likely_pairs(group_ids: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The members of one group customer who have the same name and birth date, in pairs with the earlier first."""
    for group_id, schemas in sorted(schemas_by_group(group_ids).items()):
        meanings = Meanings(schemas)
        for _, rows in groupby(bulk.select(NAMESAKES, group_id, group_id), itemgetter(0)):
            by_birth = sorted((meanings.read(orjson.loads(data))[0], pk) for _, pk, data in rows)
            for born, alike in groupby(by_birth, itemgetter(0)):
                if born:
                    yield from combinations([pk for _, pk in alike], 2)
