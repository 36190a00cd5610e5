"""The admin's first page, and the results of its search box."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters

from engine.admin.access.scoping import company_ids
from engine.admin.ledgers import at_most, capped
from engine.models import Run
from engine.nodes import heartbeats
from sluice.dashboard import needs, running, search
from sluice.dashboard.throughput import throughput


def dashboard_context(request: HttpRequest) -> dict[str, Any]:
    tiles, has_node = list(needs.tiles(request)), heartbeats.alive().exists()
    context = {
        "tiles": [tile for tile in tiles if tile.number],
        "clear": [tile.label.lower() for tile in tiles if not tile.number],
        "has_node": has_node,
        "has_company": request.user.is_superuser or bool(company_ids(request)),
        "may_search": bool(search.sources(request)),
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
        "searched": [source.title.lower() for source in search.sources(request)] if typed.strip() else [],
        "results": list(search.find(request, typed)),
    }
    return TemplateResponse(request, "admin/dashboard/search.html", admin.site.each_context(request) | context)
