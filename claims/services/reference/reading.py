"""Reads a company's reference data: the tables by which claims are adjudicated, and the payer in its settings."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from itertools import starmap
from typing import Any

from claims.rules.reference.benefits import Benefit, Fee, Modifier, Plan, Provider, Reference
from claims.rules.remittance.payer import SETTINGS, Payer
from claims.rules.x12.values import ClaimFields
from engine import bulk
from engine.errors import Refused
from engine.models import Company
from engine.system_settings import CompanySetting, Setting, of_company

PAYER = {field: CompanySetting(*setting) for field, setting in SETTINGS.items()}


class Dollars(Setting):
    """A whole number of dollars, which may be typed as 10,000.00."""

    def parse(self, text: str) -> int:
        return super().parse(re.sub(r",(?=[0-9]{3})|\.00$", "", text.strip()))


REVIEW_AMOUNT = Dollars(
    "ClaimReviewAmount", 10_000, 0, 10**9, "A claim whose allowed total is this many dollars or more pends."
)
_EFFECTIVE = "COALESCE(CAST(effective AS TEXT), '') AS effective"


def reference_guard(company_id: int) -> str:
    return f"reference of company {company_id}"


def read_reference(company_id: int, bills: Collection[ClaimFields]) -> Reference:
    """Read the company's plans and benefits, but only the fees and providers that these claims could need."""

    def rows(table: str, columns: Sequence[str], rest: str, *parameters: object) -> list[dict[str, Any]]:
        return bulk.select_named(f"{_select(table, columns)} {rest}", company_id, *parameters)

    billed = defaultdict[str, set[str]](set)  # The codes, by NPI.
    for bill in bills:
        billed[bill.provider.id].update([line.service for line in bill.lines])
    in_list, npis = bulk.one_of(billed)
    benefits = rows("claims_benefit", Benefit.__struct_fields__, "ORDER BY position, id")
    for row in benefits:
        row["coinsurance_percent"] = Decimal(row["coinsurance_percent"])
    listed = rows("claims_provider", Provider.__struct_fields__, f"AND npi {in_list}", npis)
    for row in listed:
        row["percent_of_charges"] = Decimal(row["percent_of_charges"]) if row["percent_of_charges"] else None
    providers = [Provider(**row) for row in listed]
    return Reference(
        [Plan(**row) for row in rows("claims_plan", Plan.__struct_fields__, "ORDER BY id")],
        [Benefit(**row) for row in benefits],
        _fees(company_id, billed, providers),
        providers,
        payer_as_set(company_id),
        REVIEW_AMOUNT.get() * 100,
        [Modifier(row["modifier"], Decimal(row["percent"])) for row in rows("claims_modifier", Modifier._fields, "")],
    )


def _select(table: str, columns: Sequence[str]) -> str:
    named = ", ".join(_EFFECTIVE if column == "effective" else f'"{column}"' for column in columns)
    return f"SELECT {named} FROM {table} WHERE company_id = %s"


def _fees(company_id: int, billed: dict[str, set[str]], providers: Sequence[Provider]) -> Iterator[Fee]:
    """The general fees of the billed codes, and each contract's fees for the codes that its own providers billed."""
    by_contract = defaultdict[str, set[str]](set, {"": set[str]().union(*billed.values())})
    for provider in providers:
        by_contract[provider.contract] |= billed[provider.npi]
    select = _select("claims_fee", Fee.__struct_fields__)
    for contract, needed in by_contract.items():
        in_list, codes = bulk.one_of(needed)
        rows = bulk.select(f"{select} AND contract = %s AND code {in_list} ORDER BY id", company_id, contract, codes)
        yield from starmap(Fee, rows)


def payer_as_set(company_id: int) -> Payer:
    """The company's payer, with "" for each setting that has no value."""
    values = of_company(company_id)
    return Payer(**{field: values.get(setting.name, "") for field, setting in PAYER.items()})


def complete_payer(company: Company) -> Payer:
    """The payer for an 835, which needs every part."""
    payer = payer_as_set(company.pk)
    if missing := [setting.name for field, setting in PAYER.items() if not getattr(payer, field)]:
        raise Refused(
            f"Nothing is remitted for {company} until its payer is set. Set {', '.join(missing)} under System "
            "settings or with “sluice setting”, or load payer.csv with the reference data."
        )
    return payer
