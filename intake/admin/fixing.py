"""The pages and buttons that deal with rejected records."""

from typing import Any, cast

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header

from engine.admin.access.revealing import MaskedPages
from engine.admin.ledgers import rare_rows
from engine.admin.pages import render_page, url_of
from engine.errors import Refused
from engine.models import AccessEvent
from formats.errors import FormatError
from formats.tables.writer import XLSX_MEDIA_TYPE
from intake.admin.correction_form import CorrectionForm
from intake.models import IntakeFile, IntakeRecord
from intake.services.fixing import corrections, resolutions
from intake.services.fixing.rejects import workbook_of
from intake.services.masking import mask_of

ADD_FILES = "intake.add_intakefile"


class ToFixFilter(admin.SimpleListFilter):
    title, parameter_name = "fixing", "to_fix"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "Still to be fixed")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset if self.value() is None else queryset.filter(rare_rows(IntakeRecord, resolutions.TO_FIX))


class FixingPages(MaskedPages[IntakeRecord]):
    @property
    def files(self) -> MaskedPages[IntakeFile]:
        return cast(MaskedPages[IntakeFile], self.admin_site.get_model_admin(IntakeFile))

    def get_urls(self) -> list[URLPattern]:
        rejects = self.files.object_view(self.rejects_view)
        return [
            path("rejected-in/<int:object_id>/", rejects, name="intake_intakefile_rejects"),
            self.object_url("correct", self.correct_view),
            self.object_url("dismiss", self.dismiss_view),
            *super().get_urls(),
        ]

    def rejects_view(self, request: HttpRequest, file: IntakeFile) -> HttpResponse:
        self.files.admit(request, file, AccessEvent.Action.DOWNLOAD, f"The rejected records of {file}")
        try:
            workbook = workbook_of(file)
        except FormatError as error:
            raise Refused(str(error)) from None
        disposition = content_disposition_header(True, f"rejected-{file.pk}.xlsx")
        return HttpResponse(workbook, XLSX_MEDIA_TYPE, headers={"Content-Disposition": disposition})

    def correct_view(self, request: HttpRequest, record: IntakeRecord) -> HttpResponse:
        if not request.user.has_perm(ADD_FILES):
            raise PermissionDenied
        if cause := corrections.obstacle(record):
            raise Refused(cause)
        if reveals := "reveal" in request.POST:
            self.admit(request, record, AccessEvent.Action.REVEAL)
        data = request.POST if request.method == "POST" and not reveals else None
        form = CorrectionForm(record, mask_of(record.file.profile.group_id, reveals), data)
        if form.is_valid():
            try:
                return self._correct(request, record, form)
            except Refused as refusal:
                form.add_error(None, str(refusal))
        context = {"form": form, "revealed": reveals, "may_reveal": self.may_reveal(request, record)}
        title = f"Correct record {record.number} of {record.file}"
        return render_page(request, "admin/intake/intakerecord/correct.html", record, title=title, **context)

    def _correct(self, request: HttpRequest, record: IntakeRecord, form: CorrectionForm) -> HttpResponse:
        with transaction.atomic():
            file = corrections.correct(record, form.incoming, request.user.get_username())
            self.files.log_change(request, record.file, f"{record}: correction queued as file {file.pk}.")
        messages.success(request, f"The correction is queued as file {file.pk}.")
        return HttpResponseRedirect(url_of(file if self.files.has_view_permission(request, file) else record))

    def dismiss_view(self, request: HttpRequest, record: IntakeRecord) -> HttpResponse:
        if not self.has_change_permission(request, record):
            raise PermissionDenied
        if request.method == "POST":
            if cause := corrections.obstacle(record):
                raise Refused(cause)
            with transaction.atomic():
                resolutions.dismiss(record, request.user.get_username())
                self.files.log_change(request, record.file, f"{record}: dismissed.")
            messages.success(request, "Dismissed the record.")
        return HttpResponseRedirect(url_of(record))
