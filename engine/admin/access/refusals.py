"""Refusals that name the right that the user lacks, and who can give it."""

from copy import copy
from http import HTTPStatus
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from engine.access import lacking
from engine.access.per_request import forget_answers
from engine.models import Company


class Lacks(PermissionDenied):
    """The refusal of a user who does not meet these needs. With none, it refuses what nobody may do."""

    def __init__(self, *needs: str) -> None:
        self.needs = needs

    def __str__(self) -> str:
        return (
            f"This takes {lacking.in_words(self.needs)}" if self.needs else "Nobody can do this, whatever their rights."
        )


def require(request: HttpRequest, *needs: str, on: Company | None = None) -> None:
    """Refuse a user who lacks one of these permissions, or one of these rights on the company `on`."""
    if missing := lacking.missing(request.user, needs, on):
        raise Lacks(*missing)


def require_to(request: HttpRequest, action: str, model: type[Model], obj: Model | None = None) -> None:
    """Refuse a user whom the model's admin does not let "view", "add", "change" or "delete"."""
    model_admin = admin.site.get_model_admin(model)
    if not _lets(model_admin, request, action, obj):
        raise _refusal(model_admin, request, action, obj)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    """The page of a refusal. Django's own views give no cause, so theirs is worked out from the address."""
    refusal = exception if isinstance(exception, Lacks) else _refusal_by_django(request)
    return render(request, "403.html", {"cause": str(refusal)}, status=HTTPStatus.FORBIDDEN)


def _refusal_by_django(request: HttpRequest) -> Lacks:
    match = request.resolver_match
    model_admin = getattr(match.func, "model_admin", None) if match else None
    if match is None or model_admin is None:
        return Lacks(lacking.SUPERUSER)
    action = (match.url_name or "").rpartition("_")[2]
    if action == "changelist" and request.POST.get("action") == "delete_selected":
        action = "delete"
    if action not in ("add", "delete"):
        action = "change" if request.method == "POST" and model_admin.has_view_permission(request) else "view"
    try:
        obj = model_admin.get_object(request, match.kwargs["object_id"]) if "object_id" in match.kwargs else None
    except Lacks as refusal:
        return refusal
    return _refusal(model_admin, request, action, obj)


def _lets(model_admin: Any, request: HttpRequest, action: str, obj: Model | None) -> bool:
    return bool(getattr(model_admin, f"has_{action}_permission")(request, *([] if action == "add" else [obj])))


def _refusal(model_admin: Any, request: HttpRequest, action: str, obj: Model | None) -> Lacks:
    as_superuser = copy(request)
    as_superuser.user = User(is_superuser=True)
    forget_answers(as_superuser)
    if not _lets(model_admin, as_superuser, action, obj):
        return Lacks()
    needs = model_admin.needs(request, action, obj) if hasattr(model_admin, "needs") else []
    return Lacks(*lacking.missing(request.user, needs) or [lacking.SUPERUSER])
