"""Stores a claim's fields, and gives every later step the same ones, whenever the claim was loaded."""

from collections.abc import Iterable, Iterator

import msgspec

from claims.models import N837
from claims.rules.x12.fields import EDITION, read_fields
from claims.rules.x12.values import ClaimFields
from engine.bulk import Row
from formats.batching import batched

ROWS_AT_ONCE = 50  # Few enough that the parsed fields are still in the processor's cache when they are used.
# What is read with a row of claims_claim. Unlike joins, subqueries go by the keys whatever the statistics say.
ARRIVED_AND_FIELDS = """
    (SELECT received FROM claims_claimfile WHERE id = (SELECT file_id FROM "N837" WHERE id = row_id)) AS arrived,
    (SELECT fields FROM "N837" WHERE id = row_id) AS fields"""

_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder(ClaimFields).decode


def as_stored(fields: ClaimFields) -> str:
    return _encode(fields).decode()


def with_fields(rows: Iterable[Row]) -> Iterator[tuple[Row, ClaimFields]]:
    """Parse the JSON in each query row's last column, and give the other columns. The first is the N837 row's id.

    Fields that an earlier edition of the reader stored are read again from the claim's segments.
    """
    for some in batched(rows, ROWS_AT_ONCE):
        parsed = [(row[:-1], _if_current(row[-1])) for row in some]
        outdated = [row[0] for row, fields in parsed if fields is None]
        again = dict(_read_again(outdated)) if outdated else {}
        yield from [(row, fields or again[row[0]]) for row, fields in parsed]


def _if_current(stored: str) -> ClaimFields | None:
    try:
        fields = _decode(stored)
    except msgspec.ValidationError:
        return None
    return fields if fields.edition == EDITION else None


def _read_again(row_ids: list[int]) -> Iterator[tuple[int, ClaimFields]]:
    columns = ("pk", "blocks", "set__envelope", "set__group__interchange__envelope")
    for pk, blocks, envelope, interchange in N837.objects.filter(pk__in=row_ids).values_list(*columns):
        purpose = envelope.get("transaction_type", "")
        yield pk, read_fields(envelope["claim_type"], blocks, interchange["delimiters"], purpose)
