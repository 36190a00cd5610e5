from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

APP_NAMES = {
    "intake": "Intake",
    "claims": "Claims",
    "dedupe": "Duplicates",
    "engine": "Engine",
    "auth": "Users and groups",
    "axes": "Sign-ins",
}
# Daily work comes before set-up. What is not named here comes last.
MODEL_ORDER = [
    *("IntakeFile", "IntakeRecord", "Member", "GroupCustomer", "IntakeProfile", "IntakeProfileDefinition"),
    *("ClaimFile", "N837", "Claim"),
    *("ReviewQueue", "Unit", "Namespace"),
    *("Run", "InboxMessage", "OutboxMessage", "Job", "DecisionTable", "Node", "SystemSetting", "Company", "User"),
]


def _place(name: str, order: list[str]) -> int:
    return order.index(name) if name in order else len(order)


def _review_queue(units: dict[str, Any]) -> dict[str, Any]:
    """Whoever may see units may see their queue."""
    url = reverse("admin:dedupe_unit_queue")
    return units | {"name": "Review queue", "object_name": "ReviewQueue", "admin_url": url}


class Site(admin.AdminSite):
    site_header = site_title = "Sluice"
    index_title = "Home"
    site_url = None

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        for label, verbose_name in APP_NAMES.items():
            apps.get_app_config(label).verbose_name = verbose_name

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        app_list = super().get_app_list(request, app_label)
        for app in app_list:
            app["models"] += [_review_queue(model) for model in app["models"] if model["object_name"] == "Unit"]
            app["models"].sort(key=lambda model: _place(model["object_name"], MODEL_ORDER))
        return sorted(app_list, key=lambda app: _place(app["app_label"], list(APP_NAMES)))

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        response = super().login(request, extra_context)
        if not vars(request).pop("axes_locked_out", False):  # Left set, it has django-axes answer in bare text.
            return response
        minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
        text = f"Too many sign-ins failed for this user name. Wait {minutes} minutes, or ask a superuser to unlock it."
        return render(request, "admin/notice.html", {"title": "Locked out", "text": text}, status=429)
