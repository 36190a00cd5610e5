"""The one place that keeps each company's data from other companies' staff."""

import re
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.contrib.admin.utils import get_fields_from_path, unquote
from django.contrib.admin.views.main import ChangeList
from django.db.models import PROTECT, ForeignObjectRel, Model, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.urls import URLPattern, path
from django.utils.text import capfirst
from django.views.decorators.http import require_POST

from engine.access import rights
from engine.access.lacking import EVERY_COMPANY
from engine.access.per_request import once_per_request
from engine.admin.access import recording
from engine.admin.access.refusals import require, require_to
from engine.admin.access.rights import rights_page
from engine.admin.confirming import Question, ask_first
from engine.admin.pages import url_of
from engine.errors import Refused
from engine.models import Company

M = TypeVar("M", bound=Model)
View = Callable[..., HttpResponseBase]


@once_per_request
def company_ids(request: HttpRequest) -> list[int]:
    """The user's companies."""
    return list(rights.companies_of(request.user).values_list("pk", flat=True))


@once_per_request
def has_every_company(request: HttpRequest) -> bool:
    return rights.has_every_company(request.user)


@once_per_request
def has_right_on_some(request: HttpRequest, pages: "CompanyScoped[Any]") -> bool:
    """Whether a right on one object opens these pages to the user."""
    return pages.is_opened_by_a_right(request)


def choices_for(request: HttpRequest, model: type[M]) -> QuerySet[M]:
    """The rows of a model that a drop-down or a filter may offer to the user."""
    objects = model._default_manager.all()
    owner = admin.site.get_model_admin(model) if admin.site.is_registered(model) else None
    return objects.filter(owner.in_reach(request)) if isinstance(owner, CompanyScoped) else objects


def only_company(request: HttpRequest) -> int | None:
    """The id of the user's company, or None unless the user has exactly one."""
    ids = company_ids(request)
    return ids[0] if len(ids) == 1 else None


class ScopedFilter(admin.RelatedFieldListFilter):
    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> list[tuple[Any, Any]]:
        return [(choice.pk, str(choice)) for choice in choices_for(request, field.related_model).select_related()]


class PlainlyTitled(admin.ModelAdmin[M]):
    """An admin whose list has the name that the menu gives it, and not "Select … to change"."""

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        changelist = super().get_changelist_instance(request)
        changelist.title = capfirst(str(self.opts.verbose_name_plural))
        return changelist


class ObjectPages(PlainlyTitled[M]):
    """An admin whose objects have pages and buttons beyond Django's form."""

    def home_url(self, obj: M) -> str:
        """Where a button or a refusal leads."""
        return url_of(obj)

    def needs(self, request: HttpRequest, action: str, obj: M | None) -> list[str]:
        """What it takes to "view", "add", "change" or "delete". A refusal names those that the user lacks."""
        return [f"{self.opts.app_label}.{action}_{self.opts.model_name}"]

    def object_view(self, view: View) -> View:
        """Make `view(request, obj, **kwargs)` the view of a URL such as "<int:object_id>/merge/"."""

        def wrapper(request: HttpRequest, object_id: int | str, **kwargs: Any) -> HttpResponseBase:
            obj = self.get_object(request, unquote(str(object_id)))
            if obj is None:
                raise Http404
            require_to(request, "view", self.model, obj)
            if isinstance(self, CompanyScoped) and self.personal:
                recording.page_of(obj, self.company_of(obj))
            try:
                return view(request, obj, **kwargs)
            except Refused as refusal:
                messages.error(request, str(refusal))
                return HttpResponseRedirect(self.home_url(obj))

        return self.admin_site.admin_view(wrapper)

    def page_url(self, address: str, view: View) -> URLPattern:
        """The URL "<address>/" of a page about no one object. "age-limit" is named "admin:<app>_<model>_age_limit"."""
        name = f"{self.opts.app_label}_{self.opts.model_name}_{re.sub('[-/]', '_', address)}"
        return path(f"{address}/", self.admin_site.admin_view(view), name=name)

    def object_url(self, name: str, view: View) -> URLPattern:
        """The URL "<id>/<name>/", named "admin:<app>_<model>_<name>"."""
        full_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        key = "slug" if self.opts.pk.get_internal_type() == "CharField" else "int"
        return path(f"<{key}:object_id>/{name}/", self.object_view(view), name=full_name)

    def button_url(
        self,
        name: str,
        service: Callable[[M, str], object],
        needs: str | Callable[[HttpRequest, M], Iterable[str]],
        done: str,
        ask: Callable[[M], Question | None] | None = None,
    ) -> URLPattern:
        """The URL of a button that calls `service(obj, actor)`. In `done`, {} stands for the object.

        With `ask`, the user must first say yes to its question, if it has one.
        """

        @require_POST
        def view(request: HttpRequest, obj: M) -> HttpResponse:
            require(request, *([needs] if isinstance(needs, str) else needs(request, obj)))
            if ask and (question := ask(obj)) and (asking := ask_first(request, obj, question, self.home_url(obj))):
                return asking
            service(obj, request.user.get_username())
            self.log_change(request, obj, done.format(obj))
            messages.success(request, done.format(obj))
            return HttpResponseRedirect(self.home_url(obj))

        return self.object_url(name, view)


class NoAddOrDelete(ObjectPages[M]):
    """The admin of a model whose rows only Sluice itself adds and deletes."""

    actions = None

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False


class SharedByAll(NoAddOrDelete[M]):
    """The admin of a model whose rows govern every company's work. Changing a row takes access to all companies."""

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return super().has_change_permission(request) and has_every_company(request)

    def needs(self, request: HttpRequest, action: str, obj: M | None) -> list[str]:
        return [*super().needs(request, action, obj), *([EVERY_COMPANY] if action == "change" else [])]


class CompanyScoped(ObjectPages[M]):
    """The admin of a model whose rows belong to a company."""

    company_path: str  # From the model to its company: "company", "group__company", or "" for Company itself.
    object_permissions: tuple[str, ...] = ()  # Rights on one object, as "app.codename". A holder may view the object.
    personal = False  # Whether an object's pages can hold personal data, so that each view is logged.

    def company_of(self, obj: M) -> Company:
        company: Any = reduce(getattr, filter(None, self.company_path.split("__")), obj)
        return company  # type: ignore[no-any-return]

    def in_reach(self, request: HttpRequest) -> Q:
        """The condition for rows that belong to the user's companies."""
        if request.user.is_superuser:
            return Q()
        return Q(**{f"{self.company_path or 'pk'}__in": company_ids(request)})

    def reaches(self, request: HttpRequest, obj: M | None) -> bool:
        """Whether the object is of the user's companies. Only a superuser reaches an object that has no company."""
        if obj is None or request.user.is_superuser:
            return True
        return getattr(self.company_of(obj), "pk", None) in company_ids(request)

    def held(self, request: HttpRequest) -> QuerySet[M]:
        """The objects that the user may view through a right on the object alone."""
        objects = self.model._default_manager.all()
        if not self.object_permissions:
            return objects.none()
        return rights.held_by(request.user, self.object_permissions, objects)

    def is_opened_by_a_right(self, request: HttpRequest) -> bool:
        """Ask through `has_right_on_some`, which keeps the answer."""
        return bool(self.object_permissions) and self.held(request).exists()

    def needs(self, request: HttpRequest, action: str, obj: M | None) -> list[str]:
        elsewhere = [] if obj is None or self.reaches(request, obj) else [rights.ACCESS]
        return [*super().needs(request, action, obj), *elsewhere]

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        objects = super().get_queryset(request)
        if request.user.is_superuser:
            return objects
        own = self.in_reach(request) if super().has_view_permission(request) else Q(pk__in=[])
        return objects.filter(own | Q(pk__in=self.held(request)) if has_right_on_some(request, self) else own)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> M | None:
        """Refuse, by name, a user who lacks the permission to view a row of their own company. Others do not exist."""
        found = super().get_object(request, object_id, from_field)
        if found is None and object_id.isdecimal() and not self.has_view_permission(request):
            own = self.model._default_manager.filter(self.in_reach(request), pk=object_id)
            if own.exists():
                require_to(request, "view", self.model)
        return found

    def has_module_permission(self, request: HttpRequest) -> bool:
        return super().has_module_permission(request) or has_right_on_some(request, self)

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        if super().has_view_permission(request) and self.reaches(request, obj):
            return True
        return has_right_on_some(request, self) and (obj is None or self.held(request).filter(pk=obj.pk).exists())

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return super().has_change_permission(request) and self.reaches(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return super().has_delete_permission(request) and self.reaches(request, obj)

    def get_field_queryset(self, db: str | None, db_field: Any, request: HttpRequest) -> QuerySet[Any]:
        return choices_for(request, db_field.related_model)

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        def scoped(item: Any) -> Any:
            is_relation = isinstance(item, str) and get_fields_from_path(self.model, item)[-1].is_relation
            return (item, ScopedFilter) if is_relation else item

        return [scoped(item) for item in super().get_list_filter(request)]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[Any, Any, Any, Any]:
        """Name only the kinds of row that block a deletion. Django would list each row, even hidden or in millions."""
        relations = [each for each in self.opts.get_fields(include_hidden=True) if isinstance(each, ForeignObjectRel)]
        in_the_way = {
            f"Its {each.field.model._meta.verbose_name_plural}" for each in relations if _protects(each, objs)
        }
        return ([], {}, set(), sorted(in_the_way)) if in_the_way else super().get_deleted_objects(objs, request)

    def get_urls(self) -> list[URLPattern]:
        own = [self.object_url("rights", self.rights_view)] if self.object_permissions else []
        return own + super().get_urls()

    def rights_view(self, request: HttpRequest, obj: M) -> HttpResponse:
        return rights_page(request, obj, self.company_of(obj), self.object_permissions)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if self.object_permissions and context["original"] and request.user.is_superuser:
            context["rights_url"] = url_of(context["original"], "rights")
        return super().render_change_form(request, context, *args, **kwargs)


def _protects(relation: ForeignObjectRel, objs: Any) -> bool:
    rows: QuerySet[Any] = relation.field.model._default_manager.filter(**{f"{relation.field.name}__in": objs})
    return relation.on_delete is PROTECT and rows.exists()
