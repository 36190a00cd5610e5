from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import filesizeformat
from django.urls import URLPattern

from engine.admin.files import UNFINISHED, FilePages, counted, status_filter
from engine.admin.pages import badge, link, list_url, url_of
from engine.admin.runs import run_context
from engine.models import Run
from intake.admin.dynamic_fields import DynamicFieldsForm
from intake.admin.uploads import UploadForm
from intake.models import IntakeFile, IntakeRecord
from intake.rules.records import Problem
from intake.services import annotations, loads
from intake.services.masking import Mask, mask_of
from intake.services.reports import problems_of, status_of

RELEASE = "intake.release_intakefile"
RECORDS_WITH_ERRORS_SHOWN = 20

_COMPLETED = Q(run__status=Run.Status.COMPLETED, dry_run=False)
STATUSES = UNFINISHED | {
    "checked": Q(run__status=Run.Status.COMPLETED, dry_run=True),
    "completed": _COMPLETED & ~counted("rejected"),
    "completed_with_errors": _COMPLETED & counted("rejected"),
    "refused": Q(run__status=Run.Status.REFUSED),
    "cancelled": Q(run__status=Run.Status.CANCELLED),
}


@admin.register(IntakeFile)
class FileAdmin(FilePages[IntakeFile]):
    company_path = "profile__group__company"
    list_display = ["file", "status", "records", "outcomes", "profile", "received"]
    list_filter = [status_filter(STATUSES), "profile__group__company", "profile__group", "format"]
    list_select_related = ["run", "profile__group"]
    search_fields = ["name", "profile__name"]
    upload_form = UploadForm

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
            *super().get_urls(),
        ]

    def page(self, request: HttpRequest, file: IntakeFile, /, revealed: bool = False) -> HttpResponse:
        mask = mask_of(file.profile.group_id, revealed)
        found = annotations.of_file(file, mask)
        fields = DynamicFieldsForm(request, found, self.has_change_permission(request, file), revealed)
        if fields.is_valid():
            self._save(request, file, fields)
            return HttpResponseRedirect(url_of(file))
        context = run_context(request, file.run, IntakeRecord.Outcome.values, _record_lists(request, file))
        context["refreshes"] &= not fields.is_bound
        return self.render(
            request,
            file,
            revealed,
            **context,
            has_secrets=any(each.sensitive for each in found),
            status=status_of(file),
            badge=self.status(file),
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


def _record_lists(request: HttpRequest, file: IntakeFile) -> dict[str, str]:
    url = list_url(request, IntakeRecord, file=file.pk)
    by_outcome = {outcome: f"{url}&outcome__exact={outcome}" for outcome in IntakeRecord.Outcome.values}
    return {"received": url, **by_outcome} if url else {}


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
