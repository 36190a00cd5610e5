from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from engine.admin.scoping import ScopedFilter, company_ids
from engine.errors import Refused
from engine.models import SystemSetting
from engine.system_settings import change as change_setting
from engine.system_settings import declared


class SettingForm(forms.ModelForm[SystemSetting]):
    def clean_value(self) -> str:
        text: str = self.cleaned_data["value"]
        try:
            declared()[self.instance.name].parse(text)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
        return text


@admin.register(SystemSetting)
class SystemSettingAdmin(admin.ModelAdmin[SystemSetting]):
    actions = None
    form = SettingForm
    fields = ["purpose", "value", "expected", "default"]
    readonly_fields = ["purpose", "expected", "default"]
    list_display = ["name", "holds_for", "value", "default", "purpose"]
    list_filter = [("company", ScopedFilter)]
    list_select_related = ["company"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[SystemSetting]:
        in_reach = Q(company=None) | Q(company__in=company_ids(request))
        return super().get_queryset(request).filter(in_reach, name__in=declared())

    def holds_for(self, setting: SystemSetting) -> str:
        return str(setting.company or "All companies")

    def purpose(self, setting: SystemSetting) -> str:
        return declared()[setting.name].help

    def expected(self, setting: SystemSetting) -> str:
        return declared()[setting.name].expected

    def default(self, setting: SystemSetting) -> str:
        return str(declared()[setting.name].default)

    def save_model(self, request: HttpRequest, obj: SystemSetting, form: Any, change: bool) -> None:
        change_setting(obj.name, obj.value, request.user.get_username(), obj.company)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: SystemSetting | None = None) -> bool:
        return False
