"""The admin's first page, and the results of its search box.

Searches go through each model's own admin, so a user's rights and masks are the same as in the lists.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters

from engine.admin.access.scoping import company_ids
from engine.admin.dashboard import FIGURES, NOTICES, SEARCHES, Search
from engine.admin.ledgers import at_most, capped
from engine.admin.pages import url_of
from engine.admin.typed import search_text
from engine.models import Run
from engine.nodes import heartbeats
from sluice.dashboard import first_steps, running
from sluice.dashboard.throughput import throughput
from sluice.dashboard.tiles import tiles

MATCHES_SHOWN = 20


class Matches(NamedTuple):
    title: str
    rows: list[tuple[str, list[object]]]
    has_more: bool


def dashboard_context(request: HttpRequest) -> dict[str, Any]:
    counted, has_node = list(tiles(request)), heartbeats.alive().exists()
    context = {
        "tiles": [tile for tile in counted if tile.number],
        "own_tiles": [tile for tile in counted if tile.number and not tile.left_to],
        "others_tiles": [tile for tile in counted if tile.left_to],
        "clear": [tile.label[0].lower() + tile.label[1:] for tile in counted if not tile.number],
        "notices": [notice for source in NOTICES if (notice := source(request))],
        "checklists": first_steps.unfinished(request),
        "figures": [figure for source in FIGURES if (figure := source(request))],
        "has_node": has_node,
        "has_company": request.user.is_superuser or bool(company_ids(request)),
        "searchable": _searchable(request),
    }
    run_admin = admin.site.get_model_admin(Run)
    if not run_admin.has_view_permission(request):
        return context
    runs = run_admin.get_queryset(request)
    count = at_most(running.running(runs))
    return context | {
        "running": running.rows(runs, has_node),
        "all_running": capped(count) if count > running.SHOWN else "",
        "throughput": throughput(runs),
    }


@sensitive_post_parameters("q")
def search_page(request: HttpRequest) -> HttpResponse:
    """What was typed may be a member's id, so it is read only from a POST, and is not shown again."""
    typed = request.POST.get("q", "")
    context = {
        "title": "Search",
        "searchable": _searchable(request),
        "searched": _searchable(request) if typed.strip() else [],
        "results": list(_find(request, typed)),
    }
    return TemplateResponse(request, "admin/dashboard/search.html", admin.site.each_context(request) | context)


def _searches(request: HttpRequest) -> list[Search]:
    return [search for search in SEARCHES if admin.site.get_model_admin(search.model).has_view_permission(request)]


def _searchable(request: HttpRequest) -> list[str]:
    return [search.title.lower() for search in _searches(request)]


def _find(request: HttpRequest, typed: str) -> Iterator[Matches]:
    if not (text := search_text(typed)):
        return
    for title, model, narrow, cells in _searches(request):
        pages: Any = admin.site.get_model_admin(model)
        matches = narrow(request, pages.get_queryset(request), text).select_related(*pages.list_select_related or ())
        if rows := list(matches.order_by("-pk")[: MATCHES_SHOWN + 1]):
            pages.prepare_rows(request, rows)
            shown = [(url_of(row), cells(pages, row)) for row in rows[:MATCHES_SHOWN]]
            yield Matches(title, shown, len(rows) > MATCHES_SHOWN)
