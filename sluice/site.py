from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path

APP_NAMES = {
    "intake": "Intake",
    "claims": "Claims",
    "dedupe": "Duplicates",
    "enrichment": "Enrichment",
    "revenue": "Revenue protection",
    "engine": "Engine",
    "auth": "Users and groups",
    "axes": "Sign-ins",
}
# Daily work comes before set-up. What is not named here comes last.
MODEL_ORDER = [
    *("IntakeFile", "IntakeRecord", "Member", "GroupCustomer", "IntakeProfile", "IntakeProfileDefinition"),
    *("ClaimFile", "N837", "Claim", "pended", "reached", "Remittance", "Plan", "Benefit", "Fee"),
    *("queue", "Unit", "Namespace"),
    *("Event", "Stream"),
    *("Finding", "TaskRun", "ImportFile", "ServicePoint", "TaskTemplate", "ReportView"),
    *("DroppedFile", "DropFolder"),
    *("Run", "InboxMessage", "OutboxMessage", "Job", "Schedule", "DecisionTable", "Node", "Alert", "AlertRecipient"),
    *("SystemSetting", "Company", "User"),
]
# Pages that are listed as if they were models, for whoever sees the model that they belong to.
WORK_LISTS = {"Claim": {"pended": "Pended claims", "reached": "Coverage changes"}, "Unit": {"queue": "Review queue"}}


def _work_lists(model: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"name": title, "object_name": name, "admin_url": f"{model['admin_url']}{name}/", "view_only": True}
        for name, title in WORK_LISTS.get(model["object_name"], {}).items()
    ]


def _place(name: str, order: list[str]) -> int:
    return order.index(name) if name in order else len(order)


class Site(admin.AdminSite):
    site_header = site_title = "Sluice"
    index_title = "Dashboard"
    index_template = "admin/dashboard/index.html"
    site_url = None

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        for label, verbose_name in APP_NAMES.items():
            apps.get_app_config(label).verbose_name = verbose_name

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        app_list = super().get_app_list(request, app_label)
        for app in app_list:
            app["models"] += [each for model in app["models"] for each in _work_lists(model)]
            app["models"].sort(key=lambda model: _place(model["object_name"], MODEL_ORDER))
        return sorted(app_list, key=lambda app: _place(app["app_label"], list(APP_NAMES)))

    def get_urls(self) -> list[URLPattern | URLResolver]:
        from sluice.dashboard.pages import search_page  # It imports the admins, which need the site.

        return [path("search/", self.admin_view(search_page), name="search"), *super().get_urls()]

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> TemplateResponse:
        from sluice.dashboard.pages import dashboard_context

        return super().index(request, dashboard_context(request))

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        response = super().login(request, extra_context)
        if not vars(request).pop("axes_locked_out", False):  # Left set, it has django-axes answer in bare text.
            return response
        minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
        text = f"Too many sign-ins failed for this user name. Wait {minutes} minutes, or ask a superuser to unlock it."
        return render(request, "admin/notice.html", {"title": "Locked out", "text": text}, status=429)
