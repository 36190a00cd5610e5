"""The status filter and the download that files, messages and reports share."""

from collections.abc import Mapping
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from engine.admin.ledgers import rare_rows
from engine.admin.pages import in_words
from engine.files.storage import chunks_of
from engine.models import StoredFile

RARE = ("held", "stalled", "failed", "failing")


def status_filter(statuses: Mapping[str, Q]) -> type[admin.SimpleListFilter]:
    class StatusFilter(admin.SimpleListFilter):
        title = parameter_name = "status"

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            return [(status, in_words(status)) for status in statuses]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            condition = statuses.get(self.value() or "", Q())
            return queryset.filter(rare_rows(queryset.model, condition) if self.value() in RARE else condition)

    return StatusFilter


def attachment(stored: StoredFile, name: str) -> StreamingHttpResponse:
    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Length": stored.size,
        "Content-Disposition": content_disposition_header(True, name),
    }
    # Given a FileResponse, waitress would read from the database in the one thread that serves all sockets.
    return StreamingHttpResponse(chunks_of(stored), headers=headers)
