"""Claims as adjudication reads them: in bulk, and without the ORM."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import orjson

from claims import models
from claims.rules.adjudication import membership
from claims.rules.adjudication.accumulators import Entry
from claims.rules.adjudication.decisions import LineDecision
from claims.rules.adjudication.pends import Pend, Ruling, no_ruling
from claims.rules.reference.benefits import Benefit, Fee, Plan, Provider, Reference
from claims.rules.x12.fields import EDITION, read_fields
from claims.rules.x12.values import ClaimFields
from claims.services.reference.payer import payer_as_set
from engine import bulk
from engine.system_settings import Setting
from formats.batching import batched
from intake.services.covered import families_named


class Dollars(Setting):
    """A whole number of dollars, which may be typed as 10,000.00."""

    def parse(self, text: str) -> int:
        return super().parse(re.sub(r",(?=[0-9]{3})|\.00$", "", text.strip()))


REVIEW_AMOUNT = Dollars(
    "ClaimReviewAmount", 10_000, 0, 10**9, "A claim whose allowed total is this many dollars or more pends."
)
DECIDED = (models.Claim.Status.PAID.value, models.Claim.Status.DENIED.value)


class CurrentDecision(NamedTuple):
    """A decision that has not been reversed."""

    lines: list[LineDecision]
    member_id: int | None
    coverage: list[list[str]]
    entries: list[Entry]


@dataclass(slots=True, eq=False)
class ClaimRecord:
    """A claim: what was billed, and how far adjudication has come with it."""

    row_id: int
    number: int
    payee: str
    names_claim: int | None
    unpayable: str
    status: str
    received: date  # For a replacement that has taken effect, that of its original.
    member_id: int | None
    household: int | None
    original_id: int | None
    sequence: int
    paid: int
    pend_reason: str
    pend_detail: str
    arrived: date  # The day on which its own file was received.
    ruling: Ruling
    bill: ClaimFields
    decision: CurrentDecision | None = None


# CROSS JOIN keeps SQLite from starting with the files, whatever its statistics say.
_CASES = """SELECT c.row_id, c.number, c.payee, c.names_claim, c.unpayable, c.status, c.received, c.member_id,
        c.household, c.original_id, c.sequence, c.paid, c.pend_reason, c.pend_detail,
        f.received AS arrived, c.ruling, r.fields AS bill
    FROM (SELECT * FROM claims_claim WHERE {condition}) AS c
    CROSS JOIN "N837" r CROSS JOIN claims_claimfile f WHERE r.id = c.row_id AND f.id = r.file_id"""


def read_claims(condition: str, *parameters: Any) -> list[ClaimRecord]:
    """In order of receipt."""
    claims = {}
    for row in bulk.select_named(_CASES.format(condition=condition), *parameters):
        row["bill"] = orjson.loads(row["bill"])
        row["ruling"] = orjson.loads(row["ruling"]) if row["ruling"] else no_ruling()
        claims[row["row_id"]] = ClaimRecord(**row)
    _read_again({pk: claim for pk, claim in claims.items() if claim.bill.get("edition") != EDITION})
    _add_current_decisions({pk: claim for pk, claim in claims.items() if claim.status in DECIDED})
    return sorted(claims.values(), key=lambda claim: claim.number)


def numbered(company_id: int, numbers: Collection[int]) -> list[ClaimRecord]:
    in_list, parameter = bulk.one_of(numbers)
    return read_claims(f"company_id = %s AND number {in_list}", company_id, parameter) if numbers else []


def _read_again(claims: dict[int, ClaimRecord]) -> None:
    """A row that an earlier edition of the reader stored lacks fields, but has the segments that they come from."""
    for ids in batched(claims, 500):
        rows = models.N837.objects.filter(pk__in=ids)
        for pk, blocks, found, interchange in rows.values_list(
            "pk", "blocks", "set__envelope", "set__group__interchange__envelope"
        ):
            purpose = found.get("transaction_type", "")
            claims[pk].bill = read_fields(found["claim_type"], blocks, interchange["delimiters"], purpose)


def _add_current_decisions(claims: dict[int, ClaimRecord]) -> None:
    if not claims:
        return
    in_list, ids = bulk.one_of(claims)
    latest = f"JOIN claims_claim c ON c.row_id = x.claim_id AND c.sequence = x.sequence WHERE x.claim_id {in_list}"
    entries = defaultdict(list)
    for row in bulk.select_named(
        "SELECT x.claim_id, x.member_id, x.household, x.plan, x.year, x.deductible, x.out_of_pocket"
        f" FROM claims_balanceentry x {latest}",
        ids,
    ):
        entries[row.pop("claim_id")].append(Entry(**row))
    for pk, lines, member_id, coverage in bulk.select(
        f"SELECT x.claim_id, x.lines, x.member_id, x.coverage FROM claims_decision x {latest}", ids
    ):
        claims[pk].decision = CurrentDecision(orjson.loads(lines), member_id, orjson.loads(coverage), entries[pk])


def reference_guard(company_id: int) -> str:
    return f"reference of company {company_id}"


def read_reference(company_id: int, claims: Collection[ClaimRecord]) -> Reference:
    """With only the fees and providers that these claims could need."""
    effective = "COALESCE(CAST(effective AS TEXT), '')"
    in_list, codes = bulk.one_of({line["service"] for claim in claims for line in claim.bill["lines"]})
    plans = bulk.select(
        f'SELECT code, "group", {effective}, deductible, family_deductible, out_of_pocket_max, filing_days'
        " FROM claims_plan WHERE company_id = %s ORDER BY id",
        company_id,
    )
    benefits = bulk.select(
        f'SELECT plan, "group", {effective}, code_from, code_to, copay, coinsurance_percent, deductible_applies'
        " FROM claims_benefit WHERE company_id = %s ORDER BY position, id",
        company_id,
    )
    fees = bulk.select(
        f"SELECT code, {effective}, amount FROM claims_fee WHERE company_id = %s AND code {in_list}", company_id, codes
    )
    in_list, npis = bulk.one_of({claim.bill["provider"]["id"] for claim in claims})
    providers = bulk.select(
        f"SELECT npi, tax_id, {effective}, in_network FROM claims_provider WHERE company_id = %s AND npi {in_list}",
        *(company_id, npis),
    )
    lists_providers = providers or models.Provider.objects.filter(company=company_id).exists()
    return Reference(
        map(Plan._make, plans),
        (Benefit._make([*row, Decimal(percent), bool(applies)]) for *row, percent, applies in benefits),
        map(Fee._make, fees),
        map(Provider._make, providers) if lists_providers else None,
        payer_as_set(company_id),
        REVIEW_AMOUNT.get() * 100,
    )


class Match(NamedTuple):
    member_id: int | None
    household: int | None
    pend_reason: str


def find_members(company_id: int, claims: Sequence[bulk.Row]) -> list[Match]:
    """Each row has a claim's id, insured, birth_date, first_name and group_number."""
    families, matches = families_named(company_id, {row[1] for row in claims}), []
    for claim_id, insured, birth_date, first_name, group in claims:
        found = membership.candidates(families[insured], birth_date, first_name, group, partial(_days, claim_id))
        if len(found) == 1:
            matches.append(Match(found[0].id, found[0].household, ""))
        else:
            matches.append(Match(None, None, Pend.SEVERAL_MEMBERS.value if found else Pend.NO_MEMBER.value))
    return matches


def _days(claim_id: int) -> list[str]:
    return [str(day) for day in models.ServiceLine.objects.filter(claim=claim_id).values_list("date", flat=True) if day]
