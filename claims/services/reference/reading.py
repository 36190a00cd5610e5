"""Reads the reference data by which a batch of claims is adjudicated."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any

from claims import models
from claims.rules.reference.benefits import Benefit, Fee, Plan, Provider, Reference
from claims.rules.x12.values import ClaimFields
from claims.services.reference.payer import payer_as_set
from engine import bulk
from engine.system_settings import Setting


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
        named = ", ".join(_EFFECTIVE if column == "effective" else f'"{column}"' for column in columns)
        return bulk.select_named(f"SELECT {named} FROM {table} WHERE company_id = %s {rest}", company_id, *parameters)

    in_list, codes = bulk.one_of({line["service"] for bill in bills for line in bill["lines"]})
    _, npis = bulk.one_of({bill["provider"]["id"] for bill in bills})
    benefits = rows("claims_benefit", Benefit._fields, "ORDER BY position, id")
    for row in benefits:
        row.update(
            coinsurance_percent=Decimal(row["coinsurance_percent"]), deductible_applies=bool(row["deductible_applies"])
        )
    providers = [Provider(**row) for row in rows("claims_provider", Provider._fields, f"AND npi {in_list}", npis)]
    return Reference(
        [Plan(**row) for row in rows("claims_plan", Plan._fields, "ORDER BY id")],
        [Benefit(**row) for row in benefits],
        [Fee(**row) for row in rows("claims_fee", Fee._fields, f"AND code {in_list}", codes)],
        providers if providers or models.Provider.objects.filter(company=company_id).exists() else None,
        payer_as_set(company_id),
        REVIEW_AMOUNT.get() * 100,
    )
