"""Gives conversion, adjudication and remittance the same fields for a claim, whenever the claim was loaded."""

from claims.models import N837
from claims.rules.x12.fields import EDITION, read_fields
from claims.rules.x12.values import ClaimFields
from formats.batching import batched


def update_fields(by_row_id: dict[int, ClaimFields]) -> None:
    """Complete, in place, the fields that an earlier edition of the reader stored, by reading the segments again."""
    for ids in batched([pk for pk, fields in by_row_id.items() if fields.get("edition") != EDITION], 500):
        rows = N837.objects.filter(pk__in=ids)
        for pk, blocks, envelope, interchange in rows.values_list(
            "pk", "blocks", "set__envelope", "set__group__interchange__envelope"
        ):
            purpose = envelope.get("transaction_type", "")
            by_row_id[pk].update(read_fields(envelope["claim_type"], blocks, interchange["delimiters"], purpose))
