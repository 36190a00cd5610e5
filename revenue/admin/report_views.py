"""The pages on which staff choose a report's columns."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from engine.admin.access.scoping import CompanyScoped, company_ids, only_company
from revenue.models import PointColumn, ReportView
from revenue.rules import details
from revenue.rules.reports import COLUMNS, PRESETS, offer_of

COLUMNS_HELP = "From left to right. A view with the Status column reports every finding."
LEAST_PLACES = 15
SPARE_PLACES = 5  # Blank drop-downs after a view's columns. Saving it gives as many again.


def _further_columns(companies: Iterable[int]) -> list[str]:
    headings = PointColumn.objects.filter(company__in=companies).values_list("heading", flat=True)
    return [details.PREFIX + heading for heading in dict.fromkeys(headings)]


class ColumnList(forms.SelectMultiple):
    """A drop-down for each place in the report. Those left blank are skipped."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = [*(value or []), *[""] * max(SPARE_PLACES, LEAST_PLACES - len(value or []))]
        places = (
            (
                place,
                forms.Select({"aria-label": f"Column {place}"}, [("", "---------"), *self.choices]).render(
                    name, column
                ),
            )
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
        for name in value:
            if value.count(name) > 1:
                raise forms.ValidationError(f"{offer_of(name).label} is there more than once. Choose each column once.")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return list(initial or []) != list(data or [])  # Django's ignores the order.


class ViewForm(forms.ModelForm[ReportView]):
    columns = ColumnsField()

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
        return ", ".join(offer_of(name).label for name in view.columns)

    def get_form(self, request: HttpRequest, obj: ReportView | None = None, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, *args, **kwargs)
        companies = [obj.company_id] if obj and obj.company_id else company_ids(request)
        choices = [(name, offer_of(name).label) for name in [*COLUMNS, *_further_columns(companies)]]
        if "columns" in form.base_fields:  # A new field, since the declared one is shared by all requests.
            form.base_fields["columns"] = ColumnsField(choices=choices, help_text=COLUMNS_HELP)
        return form

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if context["original"] and not self.has_change_permission(request, context["original"]):
            context["title"] = "Report view"  # Django's own is "View view".
        return super().render_change_form(request, context, *args, **kwargs)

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
