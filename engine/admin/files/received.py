"""The admin of files that are uploaded, stored and worked by a run."""

from collections.abc import Mapping
from typing import Any, cast

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Model, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, StreamingHttpResponse
from django.urls import URLPattern
from django.utils.http import content_disposition_header

from engine.admin.access.revealing import MaskedPages
from engine.admin.access.scoping import M, choices_for
from engine.admin.ledgers import rare_rows
from engine.admin.pages import in_words, render_page, url_of
from engine.errors import Refused
from engine.files.storage import CHUNK_SIZE, open_stored
from engine.models import AccessEvent, Company, Run, StoredFile
from engine.runs.progress import with_waiting
from formats.errors import FormatError

UNFINISHED = {
    "running": Q(run__status=Run.Status.RUNNING, waiting=False),
    "waiting": Q(run__status=Run.Status.RUNNING, waiting=True),
    "held": Q(run__status=Run.Status.HELD),
    "stalled": Q(run__status=Run.Status.STALLED),
}
RARE = ("held", "stalled", "failed", "failing")


def counted(outcome: str) -> Q:
    """The files with a record of this outcome. It can be negated, even where the count is absent."""
    return Q(run__counts__has_key=outcome, **{f"run__counts__{outcome}__gt": 0})


def status_filter(statuses: Mapping[str, Q]) -> type[admin.SimpleListFilter]:
    class StatusFilter(admin.SimpleListFilter):
        title = parameter_name = "status"

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            return [(status, in_words(status)) for status in statuses]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            condition = statuses.get(self.value() or "", Q())
            return queryset.filter(rare_rows(queryset.model, condition) if self.value() in RARE else condition)

    return StatusFilter


class FileForm(forms.Form):
    """An upload. Its `company` field is offered only to a user who has a choice."""

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(*((request.POST, request.FILES) if request.method == "POST" else ()))
        self.companies = choices_for(request, Company)
        fields: dict[str, Any] = self.fields
        fields["company"].queryset = self.companies
        if self.companies.count() < 2:
            del fields["company"]

    def submit(self, request: HttpRequest) -> Model:
        """Store and queue the file, and tell the user."""
        raise NotImplementedError


class FilePages(MaskedPages[M]):
    """The model has a `name`, a `stored` file and a `run`."""

    change_list_template = "admin/files/list.html"
    upload_form: type[FileForm]

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        its_run: QuerySet[Any] = with_waiting(Run.objects.filter(pk=OuterRef("run")))
        files = super().get_queryset(request).annotate(waiting=Subquery(its_run.values("waiting")))
        return cast(QuerySet[M], files)

    def file(self, file: M) -> str:
        return str(file)

    def get_urls(self) -> list[URLPattern]:
        return [self.object_url("download", self.download_view), *super().get_urls()]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(f"{self.opts.app_label}.add_{self.opts.model_name}")

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = self.upload_form(request)
        if form.is_valid():
            try:
                file = form.submit(request)
                return HttpResponseRedirect(url_of(file) if self.has_view_permission(request) else request.path)
            except (Refused, FormatError) as refusal:
                form.add_error(None, f"The file was refused. {refusal}")
        return render_page(request, "admin/files/upload.html", self.model, title="Upload a file", form=form)

    def download_view(self, request: HttpRequest, file: Any) -> StreamingHttpResponse:
        self.admit(request, file, AccessEvent.Action.DOWNLOAD)
        return attachment(file.stored, file.name)


def attachment(stored: StoredFile, name: str) -> StreamingHttpResponse:
    stream = open_stored(stored)
    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Length": stored.size,
        "Content-Disposition": content_disposition_header(True, name),
    }
    # Given a FileResponse, waitress would read from the database in the one thread that serves all sockets.
    return StreamingHttpResponse(iter(lambda: stream.read(CHUNK_SIZE), b""), headers=headers)
