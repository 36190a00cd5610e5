"""Which decisions have an explanation of benefits, and what each says. Many are read in a few queries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db.models import Q

from claims.models import Claim, Decision, PaymentRun
from claims.rules.explanations.amounts import Amounts, Breakdown, break_down, total_of
from claims.services.explanations.patients import Patient, as_billed, patients
from claims.services.loading.editions import with_fields
from engine import bulk
from formats.batching import batched

AT_ONCE = 200
Status, REVERSED = Claim.Status, Decision.Outcome.REVERSED


class Explanation(NamedTuple):
    decision: Decision
    patient: Patient
    provider: str
    breakdown: Breakdown  # For a reversal, that of the decision which it takes back.
    corrects: Decision | None  # The same patient's last decision on this claim, or on the one that it replaces.

    @property
    def is_reversal(self) -> bool:
        return self.decision.outcome == REVERSED

    @property
    def is_latest(self) -> bool:
        return self.decision.sequence == self.decision.claim.sequence

    @property
    def before(self) -> Amounts | None:
        """The amounts that are corrected, if the provider was told of them."""
        return total_of(self.corrects.lines) if self.corrects and self.corrects.remittance_id else None


def why_none(claim: Claim) -> str:
    """Why the claim as it stands has no explanation, or "" if it has one."""
    if claim.unpayable:
        return "This claim does not ask for payment, so it has no explanation of benefits."
    if claim.status in (Status.NEW, Status.PENDED):
        return "This claim has no explanation of benefits yet, because it is not decided."
    if not claim.sequence:
        return "This claim was never decided, so it has no explanation of benefits."
    if claim.status in (Status.PAID, Status.DENIED) and (claim.hold or claim.awaits_approval):
        waits = "it is held" if claim.hold else "its payment waits for a second person"
        return f"This claim has no explanation of benefits yet, because {waits}."
    return ""


def can_be_explained(decision: Decision, claim: Claim) -> bool:
    """A decision that was remitted can always be printed again. Any other must be the one that stands."""
    if decision.remittance_id:
        return not claim.unpayable
    return decision.sequence == claim.sequence and not why_none(claim)


def of_run(run: PaymentRun) -> Iterator[Explanation]:
    """The explanations of a run's 835s, unmasked. A reversal has none if the same patient gets its correction."""
    remitted = Decision.objects.filter(remittance__payment_run=run, claim__unpayable="")
    corrections = remitted.exclude(outcome=REVERSED).filter(Q(sequence__gt=1) | Q(claim__original__isnull=False))
    corrected = {
        (claim, member)
        for member, *claims in corrections.values_list("member", "claim", "claim__original")
        for claim in claims
    }
    rows = remitted.order_by("pk").values_list("pk", "outcome", "claim", "member").iterator()
    ids = (pk for pk, outcome, claim, member in rows if outcome != REVERSED or (claim, member) not in corrected)
    for some in batched(ids, AT_ONCE):
        yield from explanations(some, revealed=True)


def explanations(decision_ids: Sequence[int], revealed: bool) -> Iterator[Explanation]:
    decisions = list(Decision.objects.filter(pk__in=decision_ids).select_related("claim").order_by("pk"))
    in_list, row_ids = bulk.each_of({each.claim_id for each in decisions})
    stored = bulk.select(f'SELECT id, fields FROM "N837" WHERE id {in_list}', row_ids)
    bills = {row_id: bill for (row_id,), bill in with_fields(stored)}
    members = patients({each.member_id for each in decisions if each.member_id}, revealed)
    history = _history(decisions)
    for decision in decisions:
        bill = bills[decision.claim_id]
        earlier = [
            other
            for claim in (decision.claim.original_id, decision.claim_id)
            for other in history[claim]
            if other.pk < decision.pk and other.member_id == decision.member_id
        ]
        yield Explanation(
            decision,
            members[decision.member_id] if decision.member_id else as_billed(bill.patient),
            f"{bill.provider.first} {bill.provider.last}".strip(),
            break_down(bill.lines, decision.lines),
            max(earlier, key=lambda other: (bool(other.remittance_id), other.pk), default=None),
        )


def _history(decisions: Sequence[Decision]) -> dict[int | None, list[Decision]]:
    """By claim, the decisions that these may correct."""
    claims = {each.claim_id for each in decisions if each.sequence > 1}
    claims |= {each.claim.original_id for each in decisions if each.claim.original_id}
    history = defaultdict[int | None, list[Decision]](list)
    for decision in Decision.objects.filter(claim__in=claims).exclude(outcome=REVERSED).select_related("claim"):
        history[decision.claim_id].append(decision)
    return history
