from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern

from engine.admin.access.scoping import choices_for
from engine.admin.ledgers import LedgerWithPages
from engine.admin.pages import render_page, url_of
from engine.errors import Refused
from engine.models import Company
from formats.values import Invalid
from revenue.admin.display import STYLE_SHEETS
from revenue.admin.point_page import point_context
from revenue.models import ServicePoint
from revenue.rules.days import check_holidays, check_zone
from revenue.services import points


class EditForm(forms.ModelForm[ServicePoint]):
    class Meta:
        model = ServicePoint
        fields = ["timezone", "holidays", "peer_group", "active", "inactive_since"]
        help_texts = {"timezone": "Such as Europe/London. Its days begin at midnight there."}
        widgets = {"inactive_since": forms.DateInput({"type": "date"}, "%Y-%m-%d")}

    def clean_timezone(self) -> str:
        return _checked(check_zone, self.cleaned_data["timezone"])

    def clean_holidays(self) -> str:
        return _checked(check_holidays, self.cleaned_data["holidays"])

    def clean_inactive_since(self) -> Any:
        since = self.cleaned_data["inactive_since"]
        if since and self.cleaned_data["active"] and "inactive_since" in self.changed_data:
            raise forms.ValidationError("This date counts only for an inactive point. Untick Active, or leave it out.")
        return since

    def submit(self, actor: str) -> tuple[ServicePoint, str]:
        point = self.instance
        values = {name: self.cleaned_data[name] for name in EditForm.Meta.fields}
        return points.change(point.company_id, point.number, values, actor)


class AddForm(EditForm):
    class Meta(EditForm.Meta):
        fields = ["company", "number", *EditForm.Meta.fields]


def _checked(check: Callable[[str], str], text: str) -> str:
    try:
        return text and check(text)
    except Invalid as invalid:
        raise forms.ValidationError(f"The value {invalid}") from None


@admin.register(ServicePoint)
class ServicePointAdmin(LedgerWithPages[ServicePoint]):
    company_path = "company"
    list_display = ["number", "latest_score", "active", "peer_group", "timezone", "company"]
    list_filter = ["active", "company"]
    list_select_related = ["company", "score"]
    ordering = ["number", "company_id"]
    search_fields = ["number", "peer_group"]
    search_help_text = "By number or peer group."

    class Media:
        css = STYLE_SHEETS

    def latest_score(self, point: ServicePoint) -> str | None:
        score = point.score.score if hasattr(point, "score") else None
        return None if score is None else f"{score:.1f}"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("revenue.add_servicepoint")

    def get_urls(self) -> list[URLPattern]:
        return [self.object_url("edit", self.edit_view), *super().get_urls()]

    def page(self, request: HttpRequest, point: ServicePoint) -> HttpResponse:
        context = point_context(request, point) | {"may_change": self.has_change_permission(request, point)}
        return render_page(request, "admin/revenue/servicepoint/page.html", point, **context)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        companies = choices_for(request, Company)
        only = companies.first() if companies.count() == 1 else None
        form = AddForm(request.POST or None, initial={"company": only, "timezone": settings.TIME_ZONE})
        form.fields["company"].queryset = companies  # type: ignore[attr-defined]
        return self._form_page(request, form, ServicePoint, "Add a service point")

    def edit_view(self, request: HttpRequest, point: ServicePoint) -> HttpResponse:
        if not self.has_change_permission(request, point):
            raise PermissionDenied
        return self._form_page(request, EditForm(request.POST or None, instance=point), point, f"Edit {point}")

    def _form_page(
        self, request: HttpRequest, form: EditForm, about: ServicePoint | type[ServicePoint], title: str
    ) -> HttpResponse:
        if form.is_valid():
            try:
                point, outcome = form.submit(request.user.get_username())
                messages.success(request, f"The service point {point} was {outcome}.")
                return HttpResponseRedirect(url_of(point) if self.has_view_permission(request) else request.path)
            except Refused as refusal:
                form.add_error(None, str(refusal))
        return render_page(request, "admin/revenue/servicepoint/form.html", about, title=title, form=form)
