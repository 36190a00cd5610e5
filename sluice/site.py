"""The admin site: its first page, its menu, and the page for a user who is locked out."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, cast

from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path
from django.utils.cache import add_never_cache_headers

from engine.access import changes
from sluice.sign_in import factor, sessions

LIBRARY_APP_NAMES = {"auth": "Users and groups", "axes": "Sign-ins"}


class Site(admin.AdminSite):
    site_header = site_title = "Sluice"
    site_url = None

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        for label, verbose_name in LIBRARY_APP_NAMES.items():
            apps.get_app_config(label).verbose_name = verbose_name

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        from sluice.dashboard.menu import apps_of  # The admins need the site to exist.

        return [app for app in apps_of(request) if app_label in (None, app["app_label"])]

    def has_permission(self, request: HttpRequest) -> bool:
        return super().has_permission(request) and factor.has_passed(request)

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        guarded = super().admin_view(view, cacheable)

        @wraps(guarded)
        def admit(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if self.has_permission(request):
                return guarded(request, *args, **kwargs)
            if view == self.logout:  # Someone who cannot give a code can still leave.
                response = view(request) if request.method == "POST" else redirect("admin:index")
            else:
                response = sessions.lead_on(request, sessions.way_back(request))
            add_never_cache_headers(response)
            return response

        return admit

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from sluice.dashboard.menu import menu

        context = super().each_context(request)
        return context | {
            "sign_in": sessions.for_scripts(request) if context["has_permission"] else None,
            "site_menu": partial(menu, request, context["available_apps"]),
        }

    def get_urls(self) -> list[URLPattern | URLResolver]:
        from sluice.dashboard.menu import other_work_page
        from sluice.dashboard.pages import search_page
        from sluice.sign_in import pages as sign_in_pages

        return [
            path("search/", self.admin_view(search_page), name="search"),
            *sign_in_pages.urls(self),
            path("other-work/", self.admin_view(other_work_page), name="other_work"),
            *super().get_urls(),
        ]

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> TemplateResponse:
        from sluice.dashboard.pages import dashboard_context

        context = self.each_context(request) | dashboard_context(request)
        return TemplateResponse(request, "admin/dashboard/index.html", context | {"title": "Dashboard"})

    def password_change(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        response = super().password_change(request, extra_context)
        if isinstance(response, HttpResponseRedirect):  # A form with a mistake is shown again instead.
            changes.log_password(cast(User, request.user), request.user.get_username())
        return response

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if request.method == "GET" and super().has_permission(request):
            return HttpResponseRedirect(sessions.next_page(request))  # Which leads to the second factor, if it is due.
        response = super().login(request, {"offers_single_sign_on": bool(settings.SINGLE_SIGN_ON)})
        if not vars(request).pop("axes_locked_out", False):  # If the flag stays, django-axes answers in bare text.
            return response
        minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
        text = f"Too many sign-ins failed for this user name. Wait {minutes} minutes, or ask a superuser to unlock it."
        return render(request, "admin/notice.html", {"title": "Locked out", "text": text}, status=429)
