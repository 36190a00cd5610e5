"""Whether two decisions of a claim come to the same, and by how much they differ."""

from collections import Counter

from claims.rules.adjudication.decisions import owed_by_patient
from claims.rules.adjudication.pends import Difference
from claims.rules.adjudication.records import ClaimRecord, CurrentDecision


def difference(before: CurrentDecision, claim: ClaimRecord) -> Difference | None:
    """Compare a claim that has just been decided anew with its decision `before`. None means the same result."""
    after = claim.decision
    if after and _result(after) == _result(before):
        return None
    return {
        "status": claim.status,
        "pend_reason": claim.pend_reason,
        "paid": claim.paid - sum(line["paid"] for line in before.lines),
        "owed": owed_by_patient(after.lines if after else []) - owed_by_patient(before.lines),
    }


def _result(decision: CurrentDecision) -> object:
    """The deductible is compared by itself, since a secondary claim credits more of it than its lines show."""
    deductibles = Counter[str]()
    for entry in decision.entries:
        deductibles[entry.plan.casefold()] += entry.deductible
    return decision.member_id, [(line["paid"], line["adjustments"]) for line in decision.lines], +deductibles
