"""A block: some consecutive records as they were read, compressed. It is how every record of a file is kept.

The first line says whom the records are about, which is all that finding their families needs. Each other line is one
record, so a record can be had without parsing its neighbors.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import orjson
import zstandard

from intake.rules.loading.entries import Entry, identities
from intake.rules.readers.records import Problem, Record
from intake.rules.schema import Schema

MOST_RECORDS = 100  # Fewer would compress less well, and more would slow a file whose families are scattered.

# A record in a block: its id, one item of each of `Names`, and its line of the block.
Kept = tuple[int, str, str, bool, str, bytes]


class Names(NamedTuple):
    """For each of some records, its `identity` and the id that its NM1*70 calls incorrect."""

    members: list[str]
    families: list[str]
    says_self: list[bool]
    incorrect: list[str]


def written(schema: Schema, records: Sequence[Record]) -> bytes:
    incorrect = [each.incoming["incorrect"]["id"] if "incorrect" in each.incoming else "" for each in records]
    names = [*identities(schema, records), incorrect]
    lines = [orjson.dumps(record[:3], default=list) for record in records]
    return zstandard.compress(b"\n".join([orjson.dumps(names), *lines]), 1)


def names_in(blocks: Sequence[bytes]) -> Names:
    columns: list[list[Any]] = [[] for _ in Names._fields]
    for block in blocks:
        text = zstandard.decompress(block)
        for column, more in zip(columns, orjson.loads(text[: text.index(b"\n")]), strict=True):
            column.extend(more)
    return Names(*columns)


def records_in(block: bytes, first_id: int) -> list[Kept]:
    names, *lines = zstandard.decompress(block).split(b"\n")
    return list(zip(count(first_id), *orjson.loads(names), lines))


def entry_of(kept: Kept, number: int, family_group: str) -> Entry:
    pk, member, family, says_self, _, text = kept
    line, incoming, problems = orjson.loads(text)
    if problems:
        problems = [Problem(*each) for each in problems]
    return Entry(incoming, problems, pk, number, line, family_group, member, family, says_self)
