from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat
from django.utils.text import Truncator

from engine.admin.files.received import UNFINISHED, FileForm, FilePages, counted, status_filter
from engine.admin.pages import badge, in_words, link
from engine.admin.runs import run_context
from engine.errors import Refused
from engine.models import Company, Run
from revenue.models import ImportFile
from revenue.rules.importing.layouts import HEADINGS, Options
from revenue.services.importing.pieces import OUTCOMES, REJECTED
from revenue.services.imports import status_of, submit

REJECTIONS_PER_PAGE = 50
AS_SHOWN = ("", "As the file shows")

_COMPLETED = Q(run__status=Run.Status.COMPLETED)
STATUSES = {
    "completed": _COMPLETED & ~counted(REJECTED),
    "completed_with_errors": _COMPLETED & counted(REJECTED),
    "refused": Q(run__status=Run.Status.REFUSED),
    **{status: UNFINISHED[status] for status in ("running", "waiting", "stalled")},
    "cancelled": Q(run__status=Run.Status.CANCELLED),
}


def _column(field: str) -> forms.CharField:
    label = {"point": "Service point", "kwh": "kWh"}.get(field, field.capitalize())
    widget = forms.TextInput({"placeholder": HEADINGS[field]})
    return forms.CharField(label=f"{label} column", required=False, max_length=200, widget=widget)


class UploadForm(FileForm):
    file = forms.FileField(
        allow_empty_file=True,
        help_text="Readings, meter events or service points, as CSV, XML, XLS or XLSX. It may be gzipped.",
    )
    company = forms.ModelChoiceField(Company.objects.none())
    contents = forms.ChoiceField(choices=[AS_SHOWN, *ImportFile.Contents.choices], required=False)
    timezone = forms.CharField(
        label="Time zone",
        required=False,
        max_length=64,
        help_text="Of times without an offset, and of new service points, such as UTC or Europe/London. "
        "Left empty, each time is in its service point's zone.",
    )
    date_order = forms.ChoiceField(choices=[AS_SHOWN, ("dmy", "Day first"), ("mdy", "Month first")], required=False)
    decimal_mark = forms.ChoiceField(choices=[AS_SHOWN, ("point", "Point"), ("comma", "Comma")], required=False)
    point_column, time_column, kwh_column, quality_column, event_column, end_column = map(_column, HEADINGS)
    ignore_columns = forms.CharField(
        label="Columns to ignore",
        required=False,
        max_length=1000,
        help_text="Headings, with commas between them, of columns that stop the file but that you know change nothing.",
    )

    def submit(self, request: HttpRequest) -> ImportFile:
        upload, company = self.cleaned_data["file"], self.cleaned_data.get("company") or self.companies.first()
        if company is None:
            raise Refused("You have no company to import it for. Ask a superuser for access to one.")
        options = {option: self.cleaned_data[option] for option in Options._fields}
        file, repeated = submit(upload.file, upload.name, company=company, actor=request.user.get_username(), **options)
        if repeated:
            messages.info(request, f"These are the bytes of the latest import, {file.pk}. They are not imported twice.")
        else:
            messages.success(request, f"Import {file.pk} is stored and queued.")
        return file


@admin.register(ImportFile)
class ImportFileAdmin(FilePages[ImportFile]):
    company_path = "company"
    list_display = ["file", "status", "contents", "outcomes", "company", "received"]
    list_filter = [status_filter(STATUSES), "contents", "company"]
    list_select_related = ["run", "company"]
    search_fields = ["name"]
    upload_form = UploadForm

    def status(self, file: ImportFile) -> str:
        return badge("waiting" if vars(file).get("waiting") else status_of(file))

    @admin.display(description="rows")
    def outcomes(self, file: ImportFile) -> str:
        if file.run.status == Run.Status.REFUSED:
            return Truncator(file.run.message).chars(160)
        counts = file.run.counts
        return ", ".join(f"{counts[name]:,} {in_words(name).lower()}" for name in OUTCOMES if name in counts)

    def received(self, file: ImportFile) -> object:
        return file.run.started_at

    def page(self, request: HttpRequest, file: ImportFile, /, revealed: bool = False) -> HttpResponse:
        outcomes = [name for name in OUTCOMES if name in file.run.counts or name == REJECTED]
        rejections = Paginator(file.rejections.order_by("line"), REJECTIONS_PER_PAGE)
        options = {UploadForm.base_fields[name].label or in_words(name): value for name, value in file.options.items()}
        return self.render(
            request,
            file,
            revealed,
            **run_context(request, file.run, outcomes, {}),
            badge=self.status(file),
            rejections=rejections.get_page(request.GET.get("rejections")),
            facts={
                "Company": file.company,
                **options,
                "Contents": file.get_contents_display(),
                "Received": file.run.started_at,
                "Sent by": file.run.started_by,
                "Run": link(request, file.run, f"Run {file.run_id}"),
                "Size": filesizeformat(file.stored.size),
                "SHA-256": file.stored.sha256,
            },
        )
