"""The admin of a ledger: a table that processing writes. It may have millions of rows, and staff add or delete none."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse

from engine.admin.access.scoping import CompanyScoped, M, NoAddOrDelete

MOST_COUNTED = 1000


def rare_rows(model: type[Model], condition: Q) -> Q:
    """Wrap a condition that few rows meet in a subquery, so that the database uses the condition's own index.

    Given the bare condition and a company, SQLite would read all of the company's rows instead.
    """
    return Q(pk__in=model._default_manager.filter(condition).values("pk"))


def at_most(rows: QuerySet[Any]) -> int:
    """Count the rows, but stop counting just past MOST_COUNTED."""
    return rows.order_by().values("pk")[: MOST_COUNTED + 1].count()


def capped(count: int) -> str:
    return f"{MOST_COUNTED:,}+" if count > MOST_COUNTED else f"{count:,}"


class CappedPaginator(Paginator[Any]):
    cap = 10_000

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[: self.cap].count())


class LedgerList(ChangeList):
    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        """Leave the search form's parameters to the form. Django would take them for the names of columns."""
        assert isinstance(self.model_admin, Ledger)
        found = super().get_filters_params(params)
        return {name: value for name, value in found.items() if name not in self.model_admin.form_parameters}

    def get_ordering(self, request: HttpRequest, queryset: Any) -> list[Any]:
        """Keep the list's fixed order. Django's `?o=` could ask for a sort that has no index."""
        return list(self.model_admin.get_ordering(request))

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        self.result_list = list(self.result_list)
        if not (self.query or self.has_active_filters):
            self.full_result_count = self.result_count  # Otherwise the search bar offers to show all rows.
        assert isinstance(self.model_admin, Ledger)
        self.model_admin.prepare_rows(request, self.result_list)


class Ledger(NoAddOrDelete[M], CompanyScoped[M]):
    change_list_template = "admin/ledger_list.html"
    list_per_page = 50
    ordering = ["-id"]
    paginator = CappedPaginator
    preserve_filters = False
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    sortable_by = ()
    lookups: tuple[str, ...] = ()  # What a list's URL may filter by, besides `list_filter`.
    form_parameters: tuple[str, ...] = ()  # Those of a search form that the admin itself applies.

    def prepare_rows(self, request: HttpRequest, rows: list[M]) -> None:
        """Fetch what the columns need, for the whole page at once."""

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return LedgerList

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Allow only the list's own filters. With Django's default, `?number__startswith=9` reveals a masked value."""
        filters = [getattr(item, "parameter_name", item) for item in self.list_filter]
        return lookup in self.lookups or lookup.removesuffix("__exact").removesuffix("__id") in filters


class LedgerWithPages(Ledger[M]):
    """A ledger in which each row has a page of its own, in place of Django's form."""

    personal = True

    def page(self, request: HttpRequest, obj: M, /) -> HttpResponse:
        raise NotImplementedError

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        return self.object_view(self.page)(request, object_id)
