"""Lists of a file's claims. Within one file every filter and search is quick, whatever the size of the table."""

from typing import Any

from django.contrib import admin
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest

from claims.models import N837, ClaimFile
from engine.admin.scoping import choices_for

FILES_OFFERED = 15


class FileFilter(admin.SimpleListFilter):
    title = parameter_name = "file"
    path = "file"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        files = choices_for(request, ClaimFile).filter(Exists(N837.objects.filter(file=OuterRef("pk")))).order_by("-id")
        offered = list(files[:FILES_OFFERED])
        if (chosen := self.value() or "").isdecimal():
            offered += [file for file in files.filter(pk=int(chosen[:18])) if file not in offered]
        return [(str(file.pk), f"{file.pk}: {file.name}") for file in offered]

    def has_output(self) -> bool:
        return True  # Or, for a user who has no file, Django would leave the filter out.

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() in dict(self.lookup_choices):
            return queryset.filter(**{self.path: self.value()})
        return queryset if self.value() is None else queryset.none()


def numbered(term: str) -> Q:
    return Q(number=int(term)) if term.isdecimal() and len(term) <= 18 else Q(pk__in=[])
