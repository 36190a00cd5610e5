from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from engine.admin.access.scoping import CompanyScoped, only_company
from revenue.models import ReportView
from revenue.rules.reports import COLUMNS, PRESETS

CHOICES = [("", "---------"), *((name, offer.label) for name, offer in COLUMNS.items())]


class ColumnList(forms.SelectMultiple):
    """A drop-down for each place in the report. Those left blank are skipped."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = [*(value or []), *[""] * len(COLUMNS)][: len(COLUMNS)]
        places = (
            (place, forms.Select({"aria-label": f"Column {place}"}, CHOICES).render(name, column))
            for place, column in enumerate(chosen, 1)
        )
        rows = format_html_join("", "<tr><td>{}</td><td>{}</td></tr>", places)
        return format_html('<table id="id_{}">{}</table>', name, rows)

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return [column for column in super().value_from_datadict(data, files, name) or [] if column]


class ColumnsField(forms.MultipleChoiceField):
    widget = ColumnList
    default_error_messages = {"required": "Choose at least one column."}

    def validate(self, value: list[str]) -> None:
        super().validate(value)
        for name, offer in COLUMNS.items():
            if value.count(name) > 1:
                raise forms.ValidationError(f"{offer.label} is there more than once. Choose each column once.")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return list(initial or []) != list(data or [])  # Django's ignores the order.


class ViewForm(forms.ModelForm[ReportView]):
    columns = ColumnsField(choices=CHOICES, help_text="From left to right. With Status, every finding is reported.")

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name.casefold() in PRESETS:
            raise forms.ValidationError(f"{name} is the name of a preset. Choose another.")
        company = self.cleaned_data.get("company") or self.instance.company
        others = ReportView.objects.filter(company=company).exclude(pk=self.instance.pk)
        if any(other.name.casefold() == name.casefold() for other in others):
            raise forms.ValidationError(f"The company has a view {name} already. Choose another name.")
        return name


@admin.register(ReportView)
class ReportViewAdmin(CompanyScoped[ReportView]):
    actions = None
    company_path = "company"
    form = ViewForm
    list_display = ["name", "owner", "rows", "column_labels"]
    list_select_related = ["company"]
    search_fields = ["name"]

    @admin.display(description="company", ordering="company__name")
    def owner(self, view: ReportView) -> str:
        return str(view.company or "All (a preset)")

    @admin.display(description="columns")
    def column_labels(self, view: ReportView) -> str:
        return ", ".join(COLUMNS[name].label for name in view.columns)

    def get_fields(self, request: HttpRequest, obj: ReportView | None = None) -> list[Any]:
        if obj is None:
            return ["company", "name", "rows", "columns"]
        return ["owner", "name", "rows", "columns" if self.has_change_permission(request, obj) else "column_labels"]

    def get_readonly_fields(self, request: HttpRequest, obj: ReportView | None = None) -> list[str]:
        return ["owner", "column_labels"]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"company": only_company(request), "columns": ["service_point"]}

    def in_reach(self, request: HttpRequest) -> Q:
        return Q() if request.user.is_superuser else super().in_reach(request) | Q(company=None)

    def reaches(self, request: HttpRequest, obj: ReportView | None) -> bool:
        return _is_preset(obj) or super().reaches(request, obj)

    def has_change_permission(self, request: HttpRequest, obj: ReportView | None = None) -> bool:
        return not _is_preset(obj) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: ReportView | None = None) -> bool:
        return not _is_preset(obj) and super().has_delete_permission(request, obj)


def _is_preset(view: ReportView | None) -> bool:
    return view is not None and view.company_id is None
