"""The dashboard's tiles. Each is counted through its model's own admin, so it holds only what the list would."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.text import get_text_list

from engine.access.per_request import once_per_request
from engine.access.roles import groups_by_permission
from engine.admin.access.scoping import CompanyScoped, company_ids, has_every_company, has_right_on_some
from engine.admin.dashboard import NEEDS, Need, address_in
from engine.admin.ledgers import at_most, capped


class Tile(NamedTuple):
    label: str
    tone: str
    number: str  # Empty if nothing waits.
    url: str
    left_to: str  # Who can resolve the rows, if the user cannot.


def tiles(request: HttpRequest) -> Iterator[Tile]:
    """A tile for each list that the user may see."""
    admins = {need.model: admin.site.get_model_admin(need.model) for need in NEEDS}
    lists = {model: each.get_queryset(request) for model, each in admins.items() if each.has_view_permission(request)}
    for need in NEEDS:
        if need.model in lists:
            yield from _tiles_of(request, need, lists[need.model])


def _tiles_of(request: HttpRequest, need: Need, listed: QuerySet[Any]) -> Iterator[Tile]:
    rows = listed.filter(need.condition if isinstance(need.condition, Q) else need.condition(company_ids(request)))
    if need.own and (own := need.own(request)):
        url, others = address_in(need.model, f"{need.address}?own"), who_has(request, need.permission)
        label = f"Your {need.label.lower()}"
        yield Tile(label, need.tone, capped(at_most(rows.filter(own))), url, f"Another {others}")
        rows = rows.exclude(own)
    yield _tile(request, need, rows)


def _tile(request: HttpRequest, need: Need, rows: QuerySet[Any]) -> Tile:
    if not (count := at_most(rows)):
        return Tile(need.label, need.tone, "", "", "")
    ids = ",".join(map(str, rows.values_list("pk", flat=True))) if "{ids}" in need.address else ""
    left_to = _left_to(request, need)
    return Tile(need.label, need.tone, capped(count), address_in(need.model, need.address.format(ids=ids)), left_to)


def _left_to(request: HttpRequest, need: Need) -> str:
    """A right on one object, such as reviewing a namespace, counts as much as the permission."""
    pages = admin.site.get_model_admin(need.model)
    may = not need.permission or request.user.has_perm(need.permission)
    if isinstance(pages, CompanyScoped):
        return "" if may or has_right_on_some(request, pages) else who_has(request, need.permission)
    return "" if may and has_every_company(request) else f"{who_has(request, need.permission)}, for every company"


def who_has(request: HttpRequest, permission: str) -> str:
    """The ready-made groups that have a permission, in words."""
    return str(get_text_list(list(_groups(request).get(permission, [])))) or "Superuser"


@once_per_request
def _groups(request: HttpRequest) -> dict[str, list[str]]:
    return groups_by_permission()
