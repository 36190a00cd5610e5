"""The list of users, and the one page that adds or changes a user with groups, companies and rights."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html_join
from django.utils.text import get_text_list

from engine.access import changes, rights
from engine.access.holders import IN_BRIEF, by_company, rights_of
from engine.access.roles import ROLES
from engine.admin.access.accounts import Holders
from engine.admin.access.user_forms import RIGHT_FIELDS, NewUserForm, UserForm
from engine.admin.pages import badge

PERSON = ["first_name", "last_name", "email"]
WORK: Any = ("What the user does", {"fields": ["groups"]})
FURTHER: Any = ("Further permissions", {"fields": ["is_superuser", "user_permissions"], "classes": ["collapse"]})


class UserList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        held = rights_of(self.result_list)
        for user in self.result_list:
            vars(user)["held"] = held[user.pk]


@admin.register(User)
class UserPages(Holders, UserAdmin):  # type: ignore[type-arg]
    add_form, form = NewUserForm, UserForm
    add_form_template = "admin/auth/user/new.html"
    add_fieldsets = [
        (None, {"fields": ["username", *PERSON, "usable_password", "password1", "password2", "is_staff"]}),
        WORK,
        ("Where", {"fields": [*RIGHT_FIELDS.values()]}),
        FURTHER,
    ]
    fieldsets = [
        (None, {"fields": ["username", *PERSON, "password", "is_staff", "is_active", "last_login"]}),
        WORK,
        ("Where", {"fields": [*RIGHT_FIELDS.values(), "through_groups"]}),
        FURTHER,
    ]
    readonly_fields = ["last_login", "through_groups"]
    filter_horizontal = ["user_permissions"]
    list_display = ["username", "name", "status", "in_groups", "companies_and_rights", "last_login"]
    list_filter = ["groups", "is_active", "is_superuser"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return UserList

    @admin.display(ordering="last_name")
    def name(self, user: User) -> str:
        return user.get_full_name()

    def status(self, user: User) -> str:
        return badge("alive" if user.is_active else "off", standing(user))

    @admin.display(description="groups")
    def in_groups(self, user: User) -> str:
        return "Superuser" if user.is_superuser else ", ".join(sorted(group.name for group in user.groups.all()))

    def companies_and_rights(self, user: User) -> str:
        if user.is_superuser:
            return "Every right in every company"
        return format_html_join("", "<div>{}: {}</div>", by_company(vars(user)["held"]).items()) or "None"

    @admin.display(description="Rights through groups")
    def through_groups(self, user: User) -> str:
        held = rights_of([user])[user.pk]
        rows = [(each.company, IN_BRIEF[each.right], each.through) for each in held if each.through]
        return format_html_join("", "<div>{}: {}, through {}</div>", rows) or "None"

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        form.save_rights(request.user.get_username())

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        for gap in _gaps(form.instance):
            messages.warning(request, gap)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        before = self.get_object(request, id)
        response = super().user_change_password(request, id, form_url)
        if before and (after := User.objects.get(pk=before.pk)).password != before.password:
            changes.log_password(after, request.user.get_username())
        return response

    def response_add(self, request: HttpRequest, obj: User, post_url_continue: str | None = None) -> HttpResponse:
        """Go to the list. Django would open a second page, for what this one has already asked."""
        return admin.ModelAdmin.response_add(self, request, obj, post_url_continue)


def standing(user: User) -> str:
    return ("Active" if user.is_staff else "Tokens only") if user.is_active else "Not active"


def _gaps(user: User) -> list[str]:
    """What keeps the user from the work of the user's groups."""
    if user.is_superuser or not user.is_active:
        return []
    held = {(each.company, each.right) for each in rights_of([user])[user.pk]}
    companies = sorted((company for company, right in held if right == rights.ACCESS), key=str)
    gaps = [] if companies else [f"{user} has no company, and so sees no company's data."]
    if not (user.groups.exists() or user.user_permissions.exists()):
        gaps.append(f"{user} is in no group, and so has no work to do.")
    for role in filter(None, (ROLES.get(group.name) for group in user.groups.all())):
        if role.right and (lacking := [str(each) for each in companies if (each, role.right) not in held]):
            where = get_text_list(list(lacking), "and")
            gaps.append(f"Without the right to {IN_BRIEF[role.right]} in {where}, {user} cannot {role.purpose}.")
    return gaps
