"""Finding a report's view, and keeping the presets in the database."""

from typing import Any

from django.apps import apps as installed
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Q

from engine.errors import Refused
from engine.models import Company
from revenue.models import ReportView
from revenue.rules.reports import PRESETS


def named(company: Company, name: str) -> ReportView:
    """Find a view by name, in any letter case: a preset, or one of the company's own."""
    views = list(ReportView.objects.filter(Q(company=company) | Q(company=None)))
    for view in views:
        if view.name.casefold() == name.strip().casefold():
            return view
    raise Refused(f'There is no view "{name}". Choose from: {", ".join(sorted(view.name for view in views))}.')


def add_presets(apps: Any = installed, using: str = DEFAULT_DB_ALIAS, **signal: Any) -> None:
    try:
        views = apps.get_model("revenue", "ReportView").objects.using(using)
    except LookupError:  # The database was migrated to a state without it.
        return
    for name, (rows, columns) in PRESETS.items():
        views.update_or_create(company=None, name=name, defaults={"rows": rows, "columns": columns.split()})
