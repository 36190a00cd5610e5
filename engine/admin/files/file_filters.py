"""List filters by status, and by the file that a row came in. Within one file, any other filter or search is quick."""

from collections.abc import Mapping
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from engine.admin.ledgers import rare_rows
from engine.admin.pages import in_words
from engine.admin.typed import whole_number

FILES_OFFERED = 15
RARE = ("held", "stalled", "failed", "failing", "unsent")  # Statuses that few rows have.


class ByFile(admin.SimpleListFilter):
    title = parameter_name = "file"
    path = "file"

    def files(self, request: HttpRequest) -> QuerySet[Any]:
        """The files that the user may choose from."""
        raise NotImplementedError

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        files = self.files(request).order_by("-id")
        offered = list(files[:FILES_OFFERED])
        if chosen := whole_number(self.value()):
            offered += [file for file in files.filter(pk=chosen) if file not in offered]
        return [(str(file.pk), f"{file.pk}: {file.name}") for file in offered]

    def has_output(self) -> bool:
        return True  # Or, for a user who has no file, Django would leave the filter out and search every row.

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() in dict(self.lookup_choices):
            return queryset.filter(**{self.path: self.value()})
        return queryset if self.value() is None else queryset.none()


class ByOneFile(ByFile):
    """A filter with no "All": it starts on the latest file, so that the list's query always has an index to use."""

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        offered = super().lookups(request, model_admin)
        self.used_parameters.setdefault("file", offered[0][0] if offered else "")
        return offered

    def choices(self, changelist: Any) -> Any:
        _all, *files = super().choices(changelist)
        return files


def status_filter(statuses: Mapping[str, Q], **labels: str) -> type[admin.SimpleListFilter]:
    """A filter that offers each status, and shows the rows that meet its condition. `labels` rewords some."""

    class StatusFilter(admin.SimpleListFilter):
        title = parameter_name = "status"

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            return [(status, labels.get(status) or in_words(status)) for status in statuses]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            condition = statuses.get(self.value() or "", Q())
            return queryset.filter(rare_rows(queryset.model, condition) if self.value() in RARE else condition)

    return StatusFilter
