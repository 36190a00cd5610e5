from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet, prefetch_related_objects
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import filesizeformat
from django.urls import URLPattern
from django.utils.decorators import method_decorator
from django.utils.formats import date_format
from django.views.decorators.http import require_POST

from engine.admin.access.scoping import choices_for
from engine.admin.files.received import UNFINISHED, FilePages, counted, status_filter
from engine.admin.pages import badge, link, list_url, render_page, url_of
from engine.admin.runs import run_context
from engine.models import Run
from engine.runs.progress import blocker
from intake.admin.dynamic_fields import DynamicFieldsForm
from intake.admin.file_changes import change_list
from intake.admin.uploads import UploadForm
from intake.models import DateOrder, IntakeFile, IntakeProfile, IntakeRecord
from intake.rules.loading.envelopes import described
from intake.rules.loading.holds import DATE_ORDER
from intake.rules.readers.records import Problem
from intake.services import dynamic_fields, loads
from intake.services.loading import reversal
from intake.services.masking import Mask, mask_of
from intake.services.reports import problems_of, status_of, terminated

RELEASE = "intake.release_intakefile"
REVERSE = "intake.reverse_intakefile"
RECORDS_WITH_ERRORS_SHOWN = 20

_COMPLETED = Q(run__status=Run.Status.COMPLETED, dry_run=False, reversed_at=None)
STATUSES = UNFINISHED | {
    "checked": Q(run__status=Run.Status.COMPLETED, dry_run=True),
    "completed": _COMPLETED & ~counted("rejected"),
    "completed_with_errors": _COMPLETED & counted("rejected"),
    "refused": Q(run__status=Run.Status.REFUSED),
    "cancelled": Q(run__status=Run.Status.CANCELLED, reversed_at=None),
    "reversed": Q(reversed_at__isnull=False),
}


@admin.register(IntakeFile)
class FileAdmin(FilePages[IntakeFile]):
    actions = ["reverse_chosen"]  # type: ignore[assignment]
    company_path = "profile__group__company"
    list_display = ["file", "status", "full_or_changes", "records", "outcomes", "profile", "received"]
    list_filter = [status_filter(STATUSES), "full", "profile__group__company", "profile__group", "format"]
    list_select_related = ()  # With joins, SQLite would sort all of a company's files to show the newest.
    search_fields = ["name", "profile__name"]
    upload_form = UploadForm

    def in_reach(self, request: HttpRequest) -> Q:
        return Q() if request.user.is_superuser else Q(profile__in=choices_for(request, IntakeProfile))

    def prepare_rows(self, request: HttpRequest, rows: list[IntakeFile]) -> None:
        prefetch_related_objects(rows, "run", "profile__group__company")

    def status(self, file: IntakeFile) -> str:
        return badge(status_of(file))

    def full_or_changes(self, file: IntakeFile) -> str:
        if not file.full:
            return "Changes"
        return f"Full, as of {date_format(file.as_of)}" if file.as_of else "Full"

    def records(self, file: IntakeFile) -> str:
        return f"{sum(file.run.counts.values()):,}"

    def outcomes(self, file: IntakeFile) -> str:
        counts = [(file.run.counts.get(outcome), label.lower()) for outcome, label in IntakeRecord.Outcome.choices]
        return ", ".join(f"{count:,} {label}" for count, label in counts if count)

    def received(self, file: IntakeFile) -> Any:
        return file.run.started_at

    def get_urls(self) -> list[URLPattern]:
        return [
            self.object_url("release", self.release_view),
            self.object_url("reverse", self.reverse_view),
            self.button_url("discard", loads.discard, RELEASE, "Discarded the file."),
            *super().get_urls(),
        ]

    @method_decorator(require_POST)
    def release_view(self, request: HttpRequest, file: IntakeFile) -> HttpResponse:
        if not request.user.has_perm(RELEASE):
            raise PermissionDenied
        order = request.POST["date_order"] if request.POST.get("date_order") in DateOrder.values else ""
        loads.release(file, request.user.get_username(), order)
        how = f", to be read {DateOrder(order).label.lower()}" if order else ""
        return self._done(request, file, f"Released the file{how}.")

    def has_reverse_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(REVERSE)

    @admin.action(description="Reverse the selected file", permissions=["reverse"])
    def reverse_chosen(self, request: HttpRequest, files: QuerySet[IntakeFile]) -> HttpResponse | None:
        if len(chosen := files[:2]) == 1:
            return HttpResponseRedirect(url_of(chosen[0], "reverse"))
        messages.error(request, "Select one file. Files are reversed one at a time, the newest first.")
        return None

    def reverse_view(self, request: HttpRequest, file: IntakeFile) -> HttpResponse:
        if not self.has_reverse_permission(request):
            raise PermissionDenied
        if request.method == "POST":
            restored, deactivated = reversal.reverse(file, request.user.get_username())
            return self._done(request, file, f"Reversed the file: {restored:,} restored, {deactivated:,} deactivated.")
        reversal.check(file)
        applied = file.changes.filter(applied=True)
        added = applied.filter(before__isnull=True).count()
        counts = {"restored": applied.values("member").distinct().count() - added, "deactivated": added}
        return render_page(request, "admin/intake/intakefile/reverse.html", file, title="Reverse the file", **counts)

    def _done(self, request: HttpRequest, file: IntakeFile, message: str) -> HttpResponse:
        self.log_change(request, file, message)
        messages.success(request, message)
        return HttpResponseRedirect(url_of(file))

    def page(self, request: HttpRequest, file: IntakeFile, /, revealed: bool = False) -> HttpResponse:
        mask = mask_of(file.profile.group_id, revealed)
        found = dynamic_fields.of_file(file, mask)
        fields = DynamicFieldsForm(request, found, self.has_change_permission(request, file), revealed)
        if fields.is_valid():
            self._save(request, file, fields)
            return HttpResponseRedirect(url_of(file))
        context = run_context(request, file.run, IntakeRecord.Outcome.values, _record_lists(request, file))
        context["refreshes"] &= not fields.is_bound
        context |= _line(request, file)
        changes = _changes(request, file, mask)
        if changes:
            context["counts"].append(_terminated(file))
        return self.render(
            request,
            file,
            revealed,
            **context,
            has_secrets=bool(changes and mask.sensitive) or any(each.sensitive for each in found),
            status=status_of(file),
            badge=self.status(file),
            full_or_changes=self.full_or_changes(file),
            asks_date_order=_asks_date_order(file),
            may_reverse=self.has_reverse_permission(request) and _is_reversible(file),
            changes=changes,
            errors=_first_errors(request, file, mask),
            records_with_errors_shown=RECORDS_WITH_ERRORS_SHOWN,
            facts=_facts(request, file),
            fields=fields,
        )

    def _save(self, request: HttpRequest, file: IntakeFile, fields: DynamicFieldsForm) -> None:
        if fields.changes:
            with transaction.atomic():
                dynamic_fields.edit_file(file, fields.changes)
                self.log_change(request, file, fields.summary)
        fields.report(request)


def _asks_date_order(file: IntakeFile) -> bool:
    return file.run.status == Run.Status.HELD and DATE_ORDER in file.holds


def _is_reversible(file: IntakeFile) -> bool:
    return file.admission_sequence is not None and file.run.status not in Run.OPEN and not file.reversed_at


def _changes(request: HttpRequest, file: IntakeFile, mask: Mask) -> dict[str, Any] | None:
    """Only a plan that is whole and at rest is shown."""
    if status_of(file) in ("held", "checked") and not _asks_date_order(file):
        return change_list(request, file, mask, previewed=True)
    if file.admission_sequence is not None and file.run.status not in Run.OPEN:
        return change_list(request, file, mask, previewed=False)
    return None


def _terminated(file: IntakeFile) -> dict[str, object]:
    url = f"{url_of(file)}?show=left_out#changes"
    return {"outcome": "terminated", "label": "Terminated", "count": terminated(file), "url": url}


def _line(request: HttpRequest, file: IntakeFile) -> dict[str, object]:
    """The file that this one waits for, and those that cannot pass it until a person acts."""
    run, ahead = file.run, blocker(file.run)
    later = IntakeFile.objects.filter(run__status__in=Run.OPEN, run__key=run.key, run__receipt__gt=run.receipt)
    blocks = run.key and run.status in (Run.Status.HELD, Run.Status.STALLED)
    return {
        "blocker": ahead and {"link": link(request, ahead.intake_file), "status": ahead.status},
        "behind": [link(request, each) for each in later.order_by("run__receipt")] if blocks else [],
    }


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
        "Extent": "Full: coverage that it leaves out ends" if file.full else "Changes only",
        "As of": file.as_of,
        "Sponsor": file.envelope and described(file.envelope["sponsors"]),
        "Made": file.envelope and file.envelope["last_made"],
        "Dates": file.get_date_order_display(),
        "Order": "Independent" if file.independent else "After the group customer's earlier files",
        "Received": file.run.started_at,
        "Sent by": file.run.started_by,
        "Released by": file.released_by,
        "Reversed by": file.reversed_by,
        "Reversed": file.reversed_at,
        "Same bytes as": file.repeats and link(request, file.repeats),
        "Run": link(request, file.run, f"Run {file.run_id}"),
        "SHA-256": file.stored.sha256,
    }
