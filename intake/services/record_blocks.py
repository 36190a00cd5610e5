"""Reading a file's records back from their blocks."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from engine import bulk
from intake.rules.loading import blocks
from intake.rules.loading.blocks import Kept, Names
from intake.rules.loading.family_groups import stretches

BLOCKS_AT_ONCE = 40
FROM = "SELECT first, size, data FROM intake_recordblock WHERE file_id = %s AND first >= %s ORDER BY first LIMIT %s"
AROUND = """SELECT id, first, data FROM intake_recordblock WHERE file_id = %s AND first <= %s
    AND first >= COALESCE((SELECT MAX(first) FROM intake_recordblock WHERE file_id = %s AND first <= %s), 0)"""


def names_of(file_id: int) -> Iterator[tuple[int, Names]]:
    """Whom all the file's records are about, some thousands at a time, after the number of the first of these."""
    first = 1
    while found := bulk.select(FROM, file_id, first, BLOCKS_AT_ONCE):
        yield found[0][0], blocks.names_in([data for _, _, data in found])
        if len(found) < BLOCKS_AT_ONCE:
            return
        first = found[-1][0] + found[-1][1]


def read(file_id: int, numbers: Iterable[int]) -> dict[int, Kept]:
    """By number, those of the records that have been read from the file."""
    wanted, kept = sorted(numbers), dict[int, Kept]()
    for start, end in stretches(wanted, blocks.MOST_RECORDS):
        for pk, first, data in bulk.select(AROUND, file_id, end, file_id, start):
            found = blocks.records_in(data, pk)
            for number in wanted[bisect_left(wanted, first) : bisect_left(wanted, first + len(found))]:
                kept[number] = found[number - first]
    return kept
