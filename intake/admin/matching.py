"""The page on which staff match the columns of an uploaded spreadsheet to a profile's fields."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, reverse
from django.views.decorators.http import require_POST

from engine.admin.access.revealing import MaskedPages
from engine.admin.files.uploads import announce
from engine.admin.pages import url_of
from engine.errors import Refused
from formats.tables.reader import folded
from formats.text import MASK
from formats.xml.language import DefinitionError
from intake.admin.definitions.profile_tabs import may_edit
from intake.models import IntakeFile, UnmatchedTable
from intake.rules.readers.tables.blank_template import is_required
from intake.rules.readers.tables.columns import heading_of
from intake.rules.schema import Schema
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import current_of
from intake.services.file_type import ENROLLMENT_FILES
from intake.services.loading import column_matching
from intake.services.loading.column_matching import Column
from intake.services.masking import mask_of

UPLOAD = "admin:intake_intakefile_add"


class MatchForm(forms.Form):
    """A drop-down for each column. A user who may not change the profile can only accept the known spellings."""

    def __init__(self, data: Any, columns: Sequence[Column], schema: Schema, editable: bool) -> None:
        super().__init__(data)
        self.columns = {f"column_{place}": column for place, column in enumerate(columns)}
        self.schema = schema
        self.labels = {path: heading_of(schema, field) for path, field in schema.fields.items()}
        for name, column in self.columns.items():
            proposed = column.known or (column.guess if editable else None)
            self.fields[name] = forms.ChoiceField(
                label=column.heading,
                choices=[("", "Ignore this column"), *self.labels.items()],
                initial=proposed.path if proposed else "",
                required=False,
                disabled=not editable,
            )

    def clean(self) -> None:
        spellings = Counter(folded(column.heading) for column in self.columns.values())
        taken: dict[str, str] = {}
        for name, path in list(self.cleaned_data.items()):
            heading = self.columns[name].heading
            if path and spellings[folded(heading)] > 1:
                self.add_error(name, "Two columns have this heading. Rename or remove one in the file.")
            elif path and taken.setdefault(path, heading) != heading:
                self.add_error(name, f'"{taken[path]}" is {self.labels[path]} too. A field takes one column.')
        if not self.errors and self.schema.member_id.path not in taken:
            member_id = self.labels[self.schema.member_id.path]
            self.add_error(None, f"Choose the column that has {member_id}. The file cannot load without it.")

    def wanted(self) -> dict[str, str]:
        return {column.heading: self.cleaned_data[name] for name, column in self.columns.items()}

    def lacking(self) -> list[str]:
        chosen = {self[name].value() for name in self.columns}
        required = [path for path in self.labels if is_required(self.schema, self.schema.fields[path])]
        return [self.labels[path] for path in required if path not in chosen]


@admin.register(UnmatchedTable)
class UnmatchedTableAdmin(MaskedPages[UnmatchedTable]):
    """Matching columns is a step of an upload, so it takes the permission to add a file."""

    company_path = "profile__group__company"
    list_display = ["name", "profile", "actor", "at"]
    list_select_related = ["profile__group"]

    def has_view_permission(self, request: HttpRequest, obj: UnmatchedTable | None = None) -> bool:
        return request.user.has_perm("intake.add_intakefile") and self.reaches(request, obj)

    def has_change_permission(self, request: HttpRequest, obj: UnmatchedTable | None = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> Any:
        tables = UnmatchedTable.objects.filter(self.in_reach(request))
        return tables if self.has_view_permission(request) else tables.none()

    def get_urls(self) -> list[URLPattern]:
        return [self.object_url("discard", require_POST(self.discard_view)), *super().get_urls()]

    def describe(self, obj: UnmatchedTable) -> str:
        return f"The first rows of {obj}, uploaded for {obj.profile}"

    def discard_view(self, request: HttpRequest, table: UnmatchedTable) -> HttpResponse:
        column_matching.discard(table)
        messages.success(request, f"{table} was discarded. Nothing was loaded.")
        return HttpResponseRedirect(reverse(UPLOAD))

    def page(self, request: HttpRequest, table: UnmatchedTable, /, revealed: bool = False) -> HttpResponse:
        version = current_of(table.profile)
        schema, editable = schema_of(version), may_edit(request, table.profile)
        try:
            sheet, columns = column_matching.columns_in(table, schema)
        except Refused as refusal:
            return self.render(request, table, revealed, refusal=refusal)
        is_current = request.POST.get("version") == str(version.number)
        if "version" in request.POST and not is_current:
            messages.warning(request, f"Meanwhile {version.actor} changed the profile. Check the match again.")
        form = MatchForm(request.POST if is_current else None, columns, schema, editable)
        if form.is_valid() and not revealed and (response := self._queued(request, table, form, version.number)):
            return response
        mask = mask_of(table.profile.group_id, revealed)
        rows = [
            (form[name], column, column_matching.shown_values(column, mask)) for name, column in form.columns.items()
        ]
        context = {"form": form, "rows": rows, "sheet": sheet, "version": version, "editable": editable}
        return self.render(request, table, revealed, has_secrets=any(MASK in values for *_, values in rows), **context)

    def _queued(self, request: HttpRequest, table: UnmatchedTable, form: MatchForm, seen: int) -> HttpResponse | None:
        try:
            actor, editable = request.user.get_username(), may_edit(request, table.profile)
            submission = column_matching.queue(table, form.wanted(), seen, actor, editable)
        except (Refused, DefinitionError) as refusal:
            form.add_error(None, f"Nothing was saved. {refusal}")
            return None
        announce(request, ENROLLMENT_FILES, submission)
        may_view = self.admin_site.get_model_admin(IntakeFile).has_view_permission(request)
        return HttpResponseRedirect(url_of(submission.file) if may_view else reverse(UPLOAD))
