"""The pages and buttons that deal with rejected records, and the form that corrects one."""

from itertools import groupby
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from engine.admin.access.refusals import require, require_to
from engine.admin.access.revealing import MaskedPages
from engine.admin.files.downloads import saved_as
from engine.admin.ledgers import rare_rows
from engine.admin.pages import list_url, render_page, url_of
from engine.errors import Refused
from engine.models import AccessEvent
from formats.errors import FormatError
from formats.tables.writer import XLSX_MEDIA_TYPE
from formats.text import MASK
from formats.values import Invalid
from intake.admin.problem_labels import labelled
from intake.models import IntakeFile, IntakeRecord
from intake.rules.definitions.constraints import ValidValues
from intake.rules.fixing.editable_values import (
    Address,
    EditableValue,
    assembled,
    editable_values,
    place_problems,
    without_guesses,
)
from intake.rules.readers.records import Incoming
from intake.services.fixing import corrections, resolutions
from intake.services.masking import Mask, mask_of
from intake.services.reports import problems_of

ADD_FILES = "intake.add_intakefile"


class CorrectionForm(forms.Form):
    """A masked value never reaches the page, and is kept unless staff type over it or clear it."""

    def __init__(self, record: IntakeRecord, mask: Mask, data: QueryDict | None = None) -> None:
        super().__init__(data, use_required_attribute=False)
        problems = [mask.problem(problem) for problem in problems_of(record)]
        schema = corrections.schema_for(record)
        editables = editable_values(schema, without_guesses(record.incoming, problems), record.line)
        self.other_problems = [labelled(each, record.file, mask) for each in place_problems(editables, problems)]
        self.editables = {".".join(map(str, value.address)): value for value in editables}
        hidden = {name for name, value in self.editables.items() if value.text and mask.hides(value.field.path)}
        self.was_revealed = mask.revealed or "revealed" in self.data  # Then a blank was typed, and clears the value.
        self.masked = set() if self.was_revealed else hidden
        self.texts: dict[Address, str] = {}
        for name, value in self.editables.items():
            self.fields[name] = _input(value, name in hidden)
            if name in self.masked:
                self.fields[f"{name}-clear"] = forms.BooleanField(required=False)

    def clean(self) -> None:
        for name, value in self.editables.items():
            text = self.cleaned_data.get(name, "")
            if name not in self.data or (name in self.masked and not text):
                text = "" if self.cleaned_data.get(f"{name}-clear") else value.text
            try:
                self.texts[value.address] = text and value.field.clean(text, [])
            except Invalid as invalid:
                self.add_error(name, f"The value {invalid}")
        filled = {address[:-1] for address, text in self.texts.items() if text} | {("maintenance",)}
        for name, value in self.editables.items():
            is_action = value.address[0] == "maintenance" and value.field.name == "action"
            if is_action and value.address[:-1] in filled and self.texts.get(value.address) == "":
                self.add_error(name, "Choose an action.")

    @property
    def incoming(self) -> Incoming:
        return assembled(self.texts.items())

    def sections(self) -> list[tuple[str, list[dict[str, Any]]]]:
        groups = groupby(self.editables, lambda name: self.editables[name].address[:-1])
        rows = [[self._row(name) for name in names] for _, names in groups]
        return [(some[0]["editable"].section, some) for some in rows]

    def _row(self, name: str) -> dict[str, Any]:
        clear = self[f"{name}-clear"] if name in self.masked else None
        return {"editable": self.editables[name], "input": self[name], "clear": clear}


def _input(value: EditableValue, masked: bool) -> forms.CharField:
    widget: forms.Widget = forms.TextInput({"placeholder": MASK if masked else "", "autocomplete": "off"})
    if _takes_unlisted(value):
        widget.attrs["list"] = "listed-" + "-".join(map(str, value.address))
    elif listed := value.field.valid_values:
        # A wrong value stays chosen, so that saving does not clear it unseen.
        wrong = [] if masked or value.text in ("", *listed) else [(value.text, f"{value.text} (not listed)")]
        widget = forms.Select(choices=[("", MASK if masked else ""), *wrong, *zip(listed, listed, strict=True)])
    return forms.CharField(
        label=value.field.display, required=False, initial="" if masked else value.text, widget=widget
    )


def _takes_unlisted(value: EditableValue) -> bool:
    """Whether the field has a list but takes other values too. Its drop-down then only suggests."""
    return any(
        isinstance(each, ValidValues) and (each.warns or each.others_allowed) for each in value.field.constraints
    )


class ToFixFilter(admin.SimpleListFilter):
    title, parameter_name = "work left", "to_fix"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "Still to be fixed"), ("dismissed", "Dismissed")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        wanted = resolutions.DISMISSED if self.value() == "dismissed" else resolutions.TO_FIX
        return queryset if self.value() is None else queryset.filter(rare_rows(IntakeRecord, wanted))


def to_fix_url(request: HttpRequest) -> str:
    """The way back to the work that is left, for whoever has dealt with a record."""
    return list_url(request, IntakeRecord, to_fix="yes")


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
            self.object_url("undismiss", require_POST(self.undismiss_view)),
            *super().get_urls(),
        ]

    def rejects_view(self, request: HttpRequest, file: IntakeFile) -> HttpResponse:
        self.files.admit(request, file, AccessEvent.Action.DOWNLOAD, "rejected records")
        try:
            workbook = corrections.workbook_of(file)
        except FormatError as error:
            raise Refused(str(error)) from None
        return HttpResponse(workbook, headers=saved_as(f"rejected-{file.pk}.xlsx", XLSX_MEDIA_TYPE))

    def correct_view(self, request: HttpRequest, record: IntakeRecord) -> HttpResponse:
        require(request, ADD_FILES)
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
        require_to(request, "change", self.model, record)
        if request.method == "POST":
            if cause := corrections.obstacle(record):
                raise Refused(cause)
            with transaction.atomic():
                resolutions.dismiss(record, request.user.get_username())
                self.files.log_change(request, record.file, f"{record}: dismissed.")
            messages.success(request, "Dismissed the record.")
        return HttpResponseRedirect(url_of(record))

    def undismiss_view(self, request: HttpRequest, record: IntakeRecord) -> HttpResponse:
        require_to(request, "change", self.model, record)
        with transaction.atomic():
            resolutions.undismiss(record)
            self.files.log_change(request, record.file, f"{record}: the dismissal was undone.")
        messages.success(request, "Undid the dismissal.")
        return HttpResponseRedirect(url_of(record))
