from django.contrib import admin
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest

from engine.admin.pages import badge
from engine.models import Node
from engine.nodes import alive


@admin.register(Node)
class NodeAdmin(admin.ModelAdmin[Node]):
    fields = ["name", "state", "host", "pid", "workers", "temporary", "started_at", "heartbeat_at"]
    list_display = ["name", "state", "host", "workers", "started_at", "heartbeat_at"]
    list_filter = ["status", "temporary"]
    ordering = ["-id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Node]:
        return super().get_queryset(request).annotate(answers=Exists(alive().filter(pk=OuterRef("pk"))))

    @admin.display(description="status")
    def state(self, node: Node) -> str:
        return badge("silent" if node.status == Node.Status.ALIVE and not vars(node)["answers"] else node.status)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Node | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Node | None = None) -> bool:
        return False
