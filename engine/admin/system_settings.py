from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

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
    list_display = ["name", "value", "default", "purpose"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[SystemSetting]:
        return super().get_queryset(request).filter(name__in=declared())

    def purpose(self, setting: SystemSetting) -> str:
        return declared()[setting.name].help

    def expected(self, setting: SystemSetting) -> str:
        return declared()[setting.name].expected

    def default(self, setting: SystemSetting) -> str:
        return str(declared()[setting.name].default)

    def save_model(self, request: HttpRequest, obj: SystemSetting, form: Any, change: bool) -> None:
        change_setting(obj.name, obj.value, request.user.get_username())

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: SystemSetting | None = None) -> bool:
        return False
