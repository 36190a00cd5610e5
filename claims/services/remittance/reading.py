"""Reads what an 835 says of each decision."""

from collections.abc import Collection, Iterable, Iterator

import orjson
from django.db.models import Exists, OuterRef, Q

from claims.models import Claim, Decision
from claims.rules.remittance.claim_payments import ClaimToRemit
from claims.services.loading.editions import ARRIVED_AND_FIELDS, with_fields
from engine import bulk
from formats.batching import batched
from intake.services import covered

DECISIONS_PER_READ = 500

_DECISIONS = """SELECT id, claim_id, outcome, paid, lines, coverage, member_id,
    (SELECT number FROM intake_groupcustomer WHERE id = group_id) FROM claims_decision WHERE id"""
_CLAIMS = f"""SELECT row_id, original_id, number, patient_control, unpayable, {ARRIVED_AND_FIELDS}
    FROM claims_claim WHERE row_id"""


def claims_to_remit(decision_ids: Iterable[int]) -> Iterator[ClaimToRemit]:
    """The decisions in the order given. One read may serve many payees."""
    for some in batched(decision_ids, DECISIONS_PER_READ):
        in_list, ids = bulk.each_of(some)
        decisions = {pk: rest for pk, *rest in bulk.select(f"{_DECISIONS} {in_list}", ids)}
        _, claim_ids = bulk.each_of({claim_id for claim_id, *_ in decisions.values()})
        found = with_fields(bulk.select(f"{_CLAIMS} {in_list}", claim_ids))
        claims = {pk: (columns, fields) for (pk, *columns), fields in found}
        members = covered.people({member_id for *_, member_id, _ in decisions.values() if member_id})
        corrected = _remitted_as({original_id for (original_id, *_), _ in claims.values()} - {None})
        for claim_id, outcome, paid, lines, coverage, member_id, group_number in map(decisions.__getitem__, some):
            (original_id, number, patient_control, unpayable, arrived), fields = claims[claim_id]
            member = members.get(member_id)
            yield ClaimToRemit(
                outcome=outcome,
                paid=paid,
                lines=orjson.loads(lines),
                coverage=orjson.loads(coverage),
                group_number=group_number,
                enrolled_name=(member.last_name, member.first_name) if member else ("", ""),
                corrects=corrected.get(original_id),
                fields=fields,
                number=number,
                patient_control=patient_control,
                unpayable=unpayable,
                arrived=arrived,
            )


def _remitted_as(replaced_ids: Collection[int]) -> dict[int, int]:
    """For each replaced claim, the number under which the provider last saw the service in an 835.

    That is the claim's own number, unless it is itself a replacement and was replaced before it was remitted.
    """
    in_an_835 = Decision.objects.filter(Q(to_remit=True) | Q(remittance__isnull=False), claim=OuterRef("pk"))
    claims = Claim.objects.annotate(seen=Exists(in_an_835)).values_list("pk", "number", "original_id", "seen")
    numbers: dict[int, int] = {}
    reached = [(pk, pk) for pk in replaced_ids]  # Each replaced claim, and how far back its originals have been read.
    while reached:
        rows = {row[0]: row for row in claims.filter(pk__in=[pk for _, pk in reached])}
        further = []
        for replaced, pk in reached:
            _, numbers[replaced], original, seen = rows[pk]
            if original and not seen:
                further.append((replaced, original))
        reached = further
    return numbers
