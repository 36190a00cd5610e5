from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from engine.admin.access.scoping import NoAddOrDelete, has_every_company
from engine.admin.pages import badge, url_of
from engine.models import Node
from engine.nodes.heartbeats import alive, dismiss, lost


@admin.register(Node)
class NodeAdmin(NoAddOrDelete[Node]):
    fields = ["name", "state", "host", "pid", "workers", "temporary", "started_at", "heartbeat_at"]
    list_display = ["name", "state", "host", "workers", "started_at", "heartbeat_at"]
    list_filter = ["status", "temporary"]
    ordering = ["-id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Node]:
        return super().get_queryset(request).annotate(answers=Exists(alive().filter(pk=OuterRef("pk"))))

    @admin.display(description="status")
    def state(self, node: Node) -> str:
        return badge("silent" if node.status == Node.Status.ALIVE and not vars(node)["answers"] else node.status)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.dismiss_view))
        return [path("<int:object_id>/dismiss/", view, name="engine_node_dismiss"), *super().get_urls()]

    def may_dismiss(self, request: HttpRequest) -> bool:
        return (
            self.has_view_permission(request)
            and request.user.has_perm("engine.change_job")
            and has_every_company(request)
        )

    def dismiss_view(self, request: HttpRequest, object_id: int) -> HttpResponse:
        if not self.may_dismiss(request):
            raise PermissionDenied
        node = get_object_or_404(Node, pk=object_id)
        if dismiss(node):
            self.log_change(request, node, "Dismissed the dead node.")
            messages.success(request, "The node is dismissed, and counts as stopped.")
        else:
            messages.error(request, "The node is alive, stopped or replaced, so there is nothing to dismiss.")
        return HttpResponseRedirect(url_of(node))

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if self.may_dismiss(request) and lost().filter(pk=context["original"].pk).exists():
            context["dismiss_url"] = url_of(context["original"], "dismiss")
        return super().render_change_form(request, context, *args, **kwargs)

    def has_change_permission(self, request: HttpRequest, obj: Node | None = None) -> bool:
        return False
