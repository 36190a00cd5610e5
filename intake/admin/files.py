from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern
from django.utils.html import format_html

from engine.admin.access.refusals import require
from engine.admin.access.scoping import choices_for
from engine.admin.confirming import Question, ask_first
from engine.admin.files.uploads import UploadForm
from engine.admin.filter_titles import titled
from engine.admin.pages import link, list_url, url_of
from engine.models import Run
from engine.runs.progress import blocker
from intake.admin import file_questions as questions
from intake.admin.dynamic_fields import DynamicFieldsForm
from intake.admin.file_changes import change_list, may_see_people
from intake.admin.fixing import to_fix_url
from intake.admin.problem_labels import labelled, line_label
from intake.admin.replies import ReplyPages
from intake.models import DateOrder, IntakeFile, IntakeProfile, IntakeRecord
from intake.rules.loading.envelopes import described
from intake.rules.loading.holds import DATE_ORDER
from intake.services import dynamic_fields
from intake.services.fixing.resolutions import UNRESOLVED
from intake.services.loading import column_matching, reversal
from intake.services.masking import Mask, mask_of
from intake.services.reports import losing_coverage, problems_of, terminated_by_file

REVERSE = "intake.reverse_intakefile"
RECORDS_WITH_ERRORS_SHOWN = 20


class EnrollmentUploadForm(UploadForm):
    def __init__(self, request: HttpRequest, *args: Any) -> None:
        super().__init__(request, *args)
        self.fields["profile"].initial = request.GET.get("profile")
        if not choices_for(request, IntakeProfile).exists():
            self.fields["profile"].help_text = "There is none yet. A Configurer makes one, with Set up an employer."
        text = "Shows a spreadsheet's columns before the file is queued, even if none of them is new."
        self.fields["match"] = forms.BooleanField(label="Match columns", required=False, help_text=text)


@admin.register(IntakeFile)
class FileAdmin(ReplyPages):
    actions = ["reverse_chosen"]  # type: ignore[assignment]
    company_path = "profile__group__company"
    list_display = ["file", "status", "full_or_changes", "records", "outcomes", "profile", "received"]
    list_filter = [titled("full", "whether it is a full file"), "profile__group__company", "profile__group", "format"]
    upload_form = EnrollmentUploadForm

    def in_reach(self, request: HttpRequest) -> Q:
        return Q() if request.user.is_superuser else Q(profile__in=choices_for(request, IntakeProfile))

    def prepare_rows(self, request: HttpRequest, rows: list[IntakeFile]) -> None:
        super().prepare_rows(request, rows)
        left_out = terminated_by_file(rows)
        for file in rows:
            vars(file)["left_out"] = left_out.get(file.pk, 0)

    def outcomes(self, file: IntakeFile) -> str:
        """Those whom a full file leaves out have no record, so the records' outcomes alone would hide them."""
        left_out = vars(file)["left_out"]
        return ", ".join(filter(None, [super().outcomes(file), f"{left_out:,} left out" if left_out else ""]))

    def full_or_changes(self, file: IntakeFile) -> str:
        if not file.full:
            return "Changes"
        return f"Full, as of {file.as_of}" if file.as_of else "Full"

    def get_urls(self) -> list[URLPattern]:
        return [self.object_url("reverse", self.reverse_view), *super().get_urls()]

    def take_upload(self, request: HttpRequest, form: UploadForm) -> Model:
        """A spreadsheet with new columns waits until someone has matched them to the profile's fields."""
        upload, options = form.cleaned_data["file"], form.options
        profile = options.pop("profile")
        if not (
            profile and column_matching.needs_matching(upload.file, upload.name, profile, form.cleaned_data["match"])
        ):
            return super().take_upload(request, form)
        table = column_matching.keep(upload.file, upload.name, profile, request.user.get_username(), **options)
        if not self.has_view_permission(request):  # Such a user stays on the upload page.
            text = '{} is not queued yet. <a href="{}">Match its columns</a>.'
            messages.warning(request, format_html(text, table, url_of(table)))
        return table

    def release_message(self, options: Mapping[str, Any]) -> str:
        order = options.get("date_order")
        return f"Released the file, to be read {DateOrder(order).label.lower()}." if order else "Released the file."

    def has_reverse_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(REVERSE)

    @admin.action(description="Reverse the selected file", permissions=["reverse"])
    def reverse_chosen(self, request: HttpRequest, files: QuerySet[IntakeFile]) -> HttpResponse | None:
        if len(chosen := files[:2]) == 1:
            return HttpResponseRedirect(url_of(chosen[0], "reverse"))
        messages.error(request, "Select one file. Files are reversed one at a time, the newest first.")
        return None

    def reverse_view(self, request: HttpRequest, file: IntakeFile) -> HttpResponse:
        require(request, REVERSE)
        reversal.check(file)
        if asking := ask_first(request, file, questions.before_reversal(file)):
            return asking
        restored, deactivated = reversal.reverse(file, request.user.get_username())
        return self.done(request, file, f"Reversed the file: {restored:,} restored, {deactivated:,} deactivated.")

    def before_release(self, file: IntakeFile) -> Question | None:
        """A file that asks for the order of its dates has no preview yet. It is held again if it ends too much."""
        is_previewed = self.file_type.status(file).shown in ("held", "checked") and not _asks_date_order(file)
        return questions.before_release(file) if is_previewed and not file.is_test else None

    def page(self, request: HttpRequest, file: IntakeFile, /, revealed: bool = False) -> HttpResponse:
        mask = mask_of(file.profile.group_id, revealed)
        found = dynamic_fields.of_file(file, mask)
        fields = DynamicFieldsForm(request, found, self.has_change_permission(request, file), revealed)
        if fields.is_valid():
            return fields.save(request, file)
        context = self.page_context(request, file, _record_lists(request, file))
        context["refreshes"] &= not fields.is_bound
        context |= _line(request, file)
        changes = _changes(request, file, context["status"], mask)
        if changes:
            context["counts"].append(_losing(file))
        return self.render(
            request,
            file,
            revealed,
            **context,
            has_secrets=bool(changes and mask.sensitive) or any(each.sensitive for each in found),
            full_or_changes=self.full_or_changes(file),
            asks_date_order=_asks_date_order(file),
            may_reverse=self.has_reverse_permission(request) and _is_reversible(file),
            changes=changes,
            to_fix_url=to_fix_url(request) if _corrects_a_record(file) else "",
            errors=_errors(request, file, mask),
            fields=fields,
        )

    def facts(self, request: HttpRequest, file: IntakeFile) -> dict[str, object]:
        return {
            "Profile": link(request, file.profile),
            "Profile version": file.profile_version.number,
            "Format": file.get_format_display(),
            "Full or changes": "Full: coverage that the file leaves out ends" if file.full else "Changes only",
            "As of": file.as_of,
            "Sponsor": file.envelope and described(file.envelope["sponsors"]),
            "Made": file.envelope and file.envelope["last_made"][: len("2026-03-01 09:00")],
            "Dates": file.get_date_order_display(),
            "Order": "Independent" if file.independent else "After the group customer's earlier files",
            "Received": file.run.started_at,
            "Reversed by": file.reversed_by,
            "Reversed": file.reversed_at,
            "Same contents as": file.repeats and link(request, file.repeats),
        }


def _asks_date_order(file: IntakeFile) -> bool:
    return file.run.status == Run.Status.HELD and DATE_ORDER in file.holds


def _is_reversible(file: IntakeFile) -> bool:
    is_applied = file.admission_sequence is not None and file.run.status not in Run.OPEN
    return is_applied and not file.reversed_at and not reversal.is_merge(file)


def _corrects_a_record(file: IntakeFile) -> bool:
    """A merge and a corrected id have the same format, but fix no rejected record."""
    return file.format == IntakeFile.Format.CORRECTION and any("fixes" in each.incoming for each in file.records.all())


def _changes(request: HttpRequest, file: IntakeFile, status: str, mask: Mask) -> dict[str, Any] | None:
    """Only a preview that is whole and at rest is shown."""
    if status in ("held", "checked") and not _asks_date_order(file):
        return change_list(request, file, mask, previewed=True)
    if file.admission_sequence is not None and file.run.status not in Run.OPEN:
        return change_list(request, file, mask, previewed=False)
    return None


def _losing(file: IntakeFile) -> dict[str, object]:
    url = f"{url_of(file)}?show=ending#changes"
    return {"outcome": "terminated", "label": "Lose coverage", "count": losing_coverage(file), "url": url}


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


def _errors(request: HttpRequest, file: IntakeFile, mask: Mask) -> dict[str, Any]:
    """The errors of the first rejected records that have not been dealt with."""
    unresolved, names_people = file.records.filter(UNRESOLVED), may_see_people(request)
    records = list(unresolved.order_by("number")[:RECORDS_WITH_ERRORS_SHOWN])
    left = unresolved.count() if len(records) == RECORDS_WITH_ERRORS_SHOWN else len(records)
    rows = [
        {
            "record": link(request, record, record.number),
            "name": mask.name(record.incoming["values"]) if names_people else "",
            "problem": labelled(problem, file, mask),
        }
        for record in records
        for problem in problems_of(record)
        if not problem.warning
    ]
    return {
        "rows": rows,
        "line_label": line_label(file),
        "names_people": names_people,
        "shown": len(records),
        "left": left,
        "dealt_with": file.records.filter(outcome=IntakeRecord.Outcome.REJECTED, resolution__isnull=False).count(),
    }
