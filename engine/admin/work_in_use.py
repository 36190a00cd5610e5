"""Which kinds of work the user's companies use."""

from functools import lru_cache
from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from engine import bulk
from engine.access.per_request import once_per_request
from engine.admin.access.scoping import CompanyScoped, company_ids
from engine.admin.dashboard import WORK, Step


@once_per_request
def in_use(request: HttpRequest) -> set[str]:
    """The apps whose work the user's companies have begun."""
    companies = None if request.user.is_superuser else tuple(company_ids(request))
    if companies == ():
        return set()
    [begun] = bulk.select(*_query(companies))
    return {work.app for work, is_begun in zip(WORK, begun, strict=True) if is_begun}


@lru_cache
def _query(companies: tuple[int, ...] | None) -> tuple[Any, ...]:
    """SQL with a column for each kind of work, and then its parameters. `companies` is None for all of them.

    Every page's menu asks, and building this query takes far longer than running it.
    """
    columns, parameters = [], list[Any]()
    for work in WORK:
        steps = [_rows_of(step, companies) for step in work.own_steps]
        columns.append(" OR ".join(f"EXISTS ({sql})" for sql, _ in steps))
        parameters += [value for _, values in steps for value in values]
    return f"SELECT {', '.join(columns)}", *parameters


def _rows_of(step: Step, companies: tuple[int, ...] | None) -> tuple[str, tuple[Any, ...]]:
    pages = admin.site.get_model_admin(step.model)
    assert isinstance(pages, CompanyScoped)
    own = {} if companies is None else {f"{pages.company_path}__in": companies}
    return step.model._default_manager.filter(step.condition, **own).order_by().values("pk").query.sql_with_params()
