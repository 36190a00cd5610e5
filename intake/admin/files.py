from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, StreamingHttpResponse
from django.template.defaultfilters import filesizeformat
from django.urls import URLPattern, reverse
from django.utils.http import content_disposition_header

from engine.admin.pages import badge, in_words, link, render_page, url_of
from engine.admin.revealing import MaskedPages
from engine.admin.runs import run_context
from engine.models import AccessEvent, Run
from engine.progress import with_waiting
from engine.storage import CHUNK_SIZE, open_stored
from intake.admin.dynamic_fields import DynamicFieldsForm
from intake.admin.uploads import UploadForm, announce
from intake.models import IntakeFile, IntakeRecord
from intake.rules.records import Problem
from intake.services import annotations, loads
from intake.services.masking import Mask, mask_of
from intake.services.reports import problems_of, status_of

RELEASE = "intake.release_intakefile"
RECORDS_WITH_ERRORS_SHOWN = 20

_COMPLETED = Q(run__status=Run.Status.COMPLETED, dry_run=False)
_HAS_ERRORS = Q(run__counts__has_key="rejected", run__counts__rejected__gt=0)
STATUSES = {
    "running": Q(run__status=Run.Status.RUNNING, waiting=False),
    "waiting": Q(run__status=Run.Status.RUNNING, waiting=True),
    "held": Q(run__status=Run.Status.HELD),
    "stalled": Q(run__status=Run.Status.STALLED),
    "checked": Q(run__status=Run.Status.COMPLETED, dry_run=True),
    "completed": _COMPLETED & ~_HAS_ERRORS,
    "completed_with_errors": _COMPLETED & _HAS_ERRORS,
    "refused": Q(run__status=Run.Status.REFUSED),
    "cancelled": Q(run__status=Run.Status.CANCELLED),
}


class StatusFilter(admin.SimpleListFilter):
    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(status, in_words(status)) for status in STATUSES]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(STATUSES.get(self.value() or "", Q()))


@admin.register(IntakeFile)
class FileAdmin(MaskedPages[IntakeFile]):
    company_path = "profile__group__company"
    list_display = ["file", "status", "records", "outcomes", "profile", "received"]
    list_filter = [StatusFilter, "profile__group__company", "profile__group", "format"]
    list_select_related = ["run", "profile__group"]
    search_fields = ["name", "profile__name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[IntakeFile]:
        its_run: QuerySet[Any] = with_waiting(Run.objects.filter(pk=OuterRef("run")))
        return super().get_queryset(request).annotate(waiting=Subquery(its_run.values("waiting")))

    def file(self, file: IntakeFile) -> str:
        return str(file)

    def status(self, file: IntakeFile) -> str:
        return badge(status_of(file))

    def records(self, file: IntakeFile) -> str:
        return f"{sum(file.run.counts.values()):,}"

    def outcomes(self, file: IntakeFile) -> str:
        counts = [(file.run.counts.get(outcome), label.lower()) for outcome, label in IntakeRecord.Outcome.choices]
        return ", ".join(f"{count:,} {label}" for count, label in counts if count)

    def received(self, file: IntakeFile) -> Any:
        return file.run.started_at

    def get_urls(self) -> list[URLPattern]:
        return [
            self.button_url("release", loads.release, RELEASE, "Released the file."),
            self.button_url("discard", loads.discard, RELEASE, "Discarded the file."),
            self.object_url("download", self.download_view),
            *super().get_urls(),
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("intake.add_intakefile")

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = UploadForm(request)
        if submission := form.submit(request.user.get_username()):
            announce(request, submission)
            return HttpResponseRedirect(url_of(submission.file) if self.has_view_permission(request) else request.path)
        return render_page(request, "admin/intake/intakefile/upload.html", IntakeFile, title="Upload a file", form=form)

    def download_view(self, request: HttpRequest, file: IntakeFile) -> StreamingHttpResponse:
        self.admit(request, file, AccessEvent.Action.DOWNLOAD)
        stream = open_stored(file.stored)
        headers = {
            "Content-Type": "application/octet-stream",
            "Content-Length": file.stored.size,
            "Content-Disposition": content_disposition_header(True, file.name),
        }
        # Given a FileResponse, waitress would read from the database in the one thread that serves all sockets.
        return StreamingHttpResponse(iter(lambda: stream.read(CHUNK_SIZE), b""), headers=headers)

    def page(self, request: HttpRequest, file: IntakeFile, /, revealed: bool = False) -> HttpResponse:
        mask = mask_of(file.profile.group_id, revealed)
        found = annotations.of_file(file, mask)
        fields = DynamicFieldsForm(request, found, self.has_change_permission(request, file), revealed)
        if fields.is_valid():
            self._save(request, file, fields)
            return HttpResponseRedirect(url_of(file))
        context = run_context(request, file.run, IntakeRecord.Outcome.values)
        context["refreshes"] &= not fields.is_bound
        return self.render(
            request,
            file,
            revealed,
            **context,
            has_secrets=any(each.sensitive for each in found),
            status=status_of(file),
            badge=self.status(file),
            records_url=_records_url(request, file),
            errors=_first_errors(request, file, mask),
            records_with_errors_shown=RECORDS_WITH_ERRORS_SHOWN,
            facts=_facts(request, file),
            fields=fields,
        )

    def _save(self, request: HttpRequest, file: IntakeFile, fields: DynamicFieldsForm) -> None:
        if fields.changes:
            with transaction.atomic():
                annotations.edit_file(file, fields.changes)
                self.log_change(request, file, fields.summary)
        fields.report(request)


def _records_url(request: HttpRequest, file: IntakeFile) -> str:
    allowed = admin.site.get_model_admin(IntakeRecord).has_view_permission(request)
    return f"{reverse('admin:intake_intakerecord_changelist')}?file={file.pk}" if allowed else ""


def _first_errors(request: HttpRequest, file: IntakeFile, mask: Mask) -> list[tuple[str, Problem]]:
    rejected = file.records.filter(outcome=IntakeRecord.Outcome.REJECTED).order_by("number")
    return [
        (link(request, record, record.number), mask.problem(problem))
        for record in rejected[:RECORDS_WITH_ERRORS_SHOWN]
        for problem in problems_of(record)
        if not problem.warning
    ]


def _facts(request: HttpRequest, file: IntakeFile) -> dict[str, object]:
    return {
        "Profile": link(request, file.profile),
        "Profile version": file.profile_version.number,
        "Company": file.profile.group.company,
        "Format": f"{file.get_format_display()}, {filesizeformat(file.stored.size)}",
        "Order": "Independent" if file.independent else "After the group customer's earlier files",
        "Received": file.run.started_at,
        "Sent by": file.run.started_by,
        "Released by": file.released_by,
        "Same bytes as": file.repeats and link(request, file.repeats),
        "Run": link(request, file.run, f"Run {file.run_id}"),
        "SHA-256": file.stored.sha256,
    }
