"""Claims as adjudication reads them: in bulk, and without the ORM."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from claims import models
from claims.rules import membership
from claims.rules.adjudication import Line
from claims.rules.balances import Balances, Entry
from claims.rules.decisions import LineDecision, Pend
from claims.rules.reference import Benefit, Fee, Plan, Reference
from engine import bulk
from intake.services.covered import families_named

VOID, REPLACEMENT = "8", "7"
ENTRY_COLUMNS = list(Entry._fields)


class Standing(NamedTuple):
    """A decision that has not been reversed."""

    lines: list[LineDecision]
    member_id: int | None
    coverage: list[list[str]]
    entries: list[Entry]


@dataclass(slots=True, eq=False)
class Case:
    row_id: int
    number: int
    payee: str
    frequency: str
    names_claim: int | None
    others_paid: int
    unpayable: str
    # Those that adjudication changes.
    status: str
    received: date
    member_id: int | None
    household: int | None
    original_id: int | None
    sequence: int
    paid: int
    pend_reason: str
    pend_detail: str

    lines: list[Line] = field(default_factory=list)
    standing: Standing | None = None


CHANGING = Case.__slots__[Case.__slots__.index("status") : Case.__slots__.index("lines")]
_COLUMNS = ", ".join(Case.__slots__[: Case.__slots__.index("lines")])


def read_cases(condition: str, *parameters: Any) -> list[Case]:
    """In order of receipt."""
    rows = bulk.select(f"SELECT {_COLUMNS} FROM claims_claim WHERE {condition}", *parameters)
    cases = {row[0]: Case(*row) for row in rows}
    among, ids = bulk.one_of(cases)
    for claim_id, code, revenue_code, *rest in bulk.select(
        "SELECT claim_id, code, revenue_code, modifiers, units, charged, COALESCE(CAST(date AS TEXT), ''), others_paid"
        f" FROM claims_serviceline WHERE claim_id {among} ORDER BY claim_id, number",
        ids,
    ):
        cases[claim_id].lines.append(Line((code or revenue_code).upper(), *rest))
    for case in cases.values():
        if case.status in (models.Claim.Status.PAID, models.Claim.Status.DENIED):
            case.standing = _standing(case)
    return sorted(cases.values(), key=lambda case: case.number)


def numbered(company_id: int, numbers: Collection[int]) -> list[Case]:
    among, parameter = bulk.one_of(numbers)
    return read_cases(f"company_id = %s AND number {among}", company_id, parameter) if numbers else []


def _standing(case: Case) -> Standing:
    latest = {"claim": case.row_id, "sequence": case.sequence}
    lines, member, coverage = models.Decision.objects.values_list("lines", "member", "coverage").get(**latest)
    entries = models.BalanceEntry.objects.filter(**latest).values_list(*ENTRY_COLUMNS)
    return Standing(lines, member, coverage, list(map(Entry._make, entries)))


def read_balances(members: Collection[int], households: Collection[int]) -> Balances:
    (among, member_ids), (_, household_ids) = bulk.one_of(members), bulk.one_of(households)
    balances = Balances()
    for row in bulk.select(
        "SELECT member_id, household, plan, year, CAST(SUM(deductible) AS BIGINT), CAST(SUM(out_of_pocket) AS BIGINT)"
        f" FROM claims_balanceentry WHERE household {among} OR member_id {among} GROUP BY 1, 2, 3, 4",
        *(household_ids, member_ids),
    ):
        balances.add(Entry._make(row))
    return balances


def reference_guard(company_id: int) -> str:
    return f"reference of company {company_id}"


def read_reference(company_id: int, cases: Iterable[Case]) -> Reference:
    """With only the fees that these claims could need."""
    effective = "COALESCE(CAST(effective AS TEXT), '')"
    among, codes = bulk.one_of({line.code for case in cases for line in case.lines})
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
        f"SELECT code, {effective}, amount FROM claims_fee WHERE company_id = %s AND code {among}", company_id, codes
    )
    return Reference(
        map(Plan._make, plans),
        (Benefit._make([*row, Decimal(percent), bool(applies)]) for *row, percent, applies in benefits),
        map(Fee._make, fees),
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
