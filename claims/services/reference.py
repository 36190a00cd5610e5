"""Replaces a company's plans, benefits and fees."""

import csv
from decimal import Decimal
from pathlib import Path

from django.db import transaction

from claims.models import Benefit, Fee, Plan
from engine import guards
from engine.models import Company

AMOUNTS = {"deductible", "family_deductible", "out_of_pocket_max", "copay", "amount"}


@transaction.atomic
def load_reference(company: Company, folder: Path, actor: str) -> dict[str, int]:
    guards.take([f"reference of company {company.pk}"])
    counts = {}
    for name, model in (("plans", Plan), ("benefits", Benefit), ("fees", Fee)):
        rows = list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))
        for place, row in enumerate(rows, 1):
            row.update({column: int(Decimal(row[column]) * 100) for column in AMOUNTS & row.keys()})
            row["effective"] = row.get("effective") or None
            if model is Plan:
                row["code"] = row.pop("plan")
            if model is Benefit:
                row.update(position=place, deductible_applies=row["deductible_applies"] == "yes")
        model.objects.filter(company=company).delete()
        counts[name] = len(model.objects.bulk_create(model(company=company, **row) for row in rows))
    return counts
