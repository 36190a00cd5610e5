"""Lists of what came in a file. Within one file every filter and search is quick, whatever the size of the table."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

FILES_OFFERED = 15


class ByFile(admin.SimpleListFilter):
    title = parameter_name = "file"
    path = "file"

    def files(self, request: HttpRequest) -> QuerySet[Any]:
        """Those that the user may choose from."""
        raise NotImplementedError

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        files = self.files(request).order_by("-id")
        offered = list(files[:FILES_OFFERED])
        if (chosen := self.value() or "").isdecimal():
            offered += [file for file in files.filter(pk=int(chosen[:18])) if file not in offered]
        return [(str(file.pk), f"{file.pk}: {file.name}") for file in offered]

    def has_output(self) -> bool:
        return True  # Or, for a user who has no file, Django would leave the filter out and search every row.

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() in dict(self.lookup_choices):
            return queryset.filter(**{self.path: self.value()})
        return queryset if self.value() is None else queryset.none()


class ByOneFile(ByFile):
    """The latest file, unless another is chosen, so that the list always has an index."""

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        offered = super().lookups(request, model_admin)
        self.used_parameters.setdefault("file", offered[0][0] if offered else "")
        return offered

    def choices(self, changelist: Any) -> Any:
        _all, *files = super().choices(changelist)
        return files
