"""Reads the claims and the accumulators that adjudication needs, in bulk and without the ORM."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from operator import attrgetter
from typing import Any

import orjson

from claims import models
from claims.rules.adjudication.accumulators import Accumulators, Entry
from claims.rules.adjudication.pends import no_ruling
from claims.rules.adjudication.records import ClaimRecord, CurrentDecision
from claims.services.loading.editions import ARRIVED_AND_FIELDS, with_fields
from engine import bulk
from intake.services import covered

DECIDED = (models.Claim.Status.PAID.value, models.Claim.Status.DENIED.value)

# The columns are the first fields of a `ClaimRecord`.
_CLAIMS = f"""SELECT row_id, number, payee, names_claim, unpayable, status, received, member_id, household, original_id,
    sequence, paid, pend_reason, pend_detail, awaits_approval, hold IS NOT NULL AS held, ruling, {ARRIVED_AND_FIELDS}
    FROM claims_claim WHERE row_id"""
# The columns are the first fields of an `Entry`.
_OPENING_BALANCES = """SELECT member_id, household, plan, year, deductible, out_of_pocket, network, paid,
    CAST(date AS TEXT) FROM claims_openingbalance WHERE NOT replaced"""


def read_claims(condition: str, *parameters: Any) -> list[ClaimRecord]:
    """The claims whose rows meet an SQL condition, in order of receipt."""
    # In the order of their ids, rows that share a page are read together.
    in_order = bulk.each_in(f"SELECT row_id FROM claims_claim WHERE {condition}")
    claims = []
    for (*columns, ruling, arrived), bill in with_fields(bulk.select(f"{_CLAIMS} {in_order}", *parameters)):
        columns += orjson.loads(ruling) if ruling else no_ruling(), arrived, bill
        claims.append(ClaimRecord(*columns))
    _add_current_decisions({claim.row_id: claim for claim in claims if claim.status in DECIDED})
    return sorted(claims, key=attrgetter("number"))


def numbered(company_id: int, numbers: Collection[int]) -> list[ClaimRecord]:
    in_list, parameter = bulk.one_of(numbers)
    return read_claims(f"company_id = %s AND number {in_list}", company_id, parameter) if numbers else []


def _add_current_decisions(claims: dict[int, ClaimRecord]) -> None:
    if not claims:
        return
    in_list, ids = bulk.each_of(claims)

    def latest(table: str, columns: Iterable[str]) -> Iterator[tuple[int, list[Any]]]:
        rows = bulk.select(
            f"SELECT claim_id, sequence, {', '.join(columns)} FROM {table} WHERE claim_id {in_list}", ids
        )
        return ((pk, values) for pk, sequence, *values in rows if sequence == claims[pk].sequence)

    entries = defaultdict(list)
    for pk, values in latest("claims_balanceentry", Entry._fields):
        entries[pk].append(Entry(*values))
    for pk, (lines, member_id, coverage) in latest("claims_decision", ["lines", "member_id", "coverage"]):
        claims[pk].decision = CurrentDecision(orjson.loads(lines), member_id, orjson.loads(coverage), entries[pk])


def read_accumulators(members: Collection[int], households: Collection[int]) -> Accumulators:
    relatives = covered.households_of_relatives(members)
    (in_list, member_ids), (_, household_ids) = bulk.each_of(relatives), bulk.each_of(households)
    theirs = f"(household {in_list} OR member_id {in_list})"
    rows = bulk.select(
        f"SELECT {', '.join(Entry._fields)} FROM claims_balanceentry WHERE {theirs}", household_ids, member_ids
    )
    rows += bulk.select(f"{_OPENING_BALANCES} AND {theirs}", household_ids, member_ids)
    entries = [Entry(*row) for row in rows]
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
