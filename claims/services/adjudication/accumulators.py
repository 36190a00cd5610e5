"""Reads the accumulators of members and their families from the ledger of entries."""

from collections.abc import Collection, Iterable

from claims.rules.adjudication.accumulators import Accumulators, Entry
from engine import bulk
from intake.services import covered


def read_accumulators(members: Collection[int], households: Collection[int]) -> Accumulators:
    relatives = covered.households_of_relatives(members)
    (in_list, member_ids), (_, household_ids) = bulk.one_of(relatives), bulk.one_of(households)
    rows = bulk.select(
        "SELECT member_id, household, plan, year, CAST(SUM(deductible) AS BIGINT), CAST(SUM(out_of_pocket) AS BIGINT)"
        f" FROM claims_balanceentry WHERE household {in_list} OR member_id {in_list} GROUP BY 1, 2, 3, 4",
        *(household_ids, member_ids),
    )
    entries = list(map(Entry._make, rows))
    accumulators = Accumulators(carried_over(((entry.member_id, entry.household) for entry in entries), relatives))
    for entry in entries:
        accumulators.add(entry)
    return accumulators


def carried_over(paid_in: Iterable[tuple[int, int]], relatives: dict[int, int]) -> dict[tuple[int, int], int]:
    """Map each (member, earlier household) to the member's present household, where the amounts paid carry over.

    They carry over only from a household with no subscriber, as when a dependent was loaded before the subscriber.
    """
    moved = {(member, then) for member, then in paid_in if relatives.get(member, then) != then}
    subscribers = covered.subscribers_among({then for _, then in moved}) if moved else set()
    return {(member, then): relatives[member] for member, then in moved if then not in subscribers}
