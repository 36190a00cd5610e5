from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.urls import URLPattern

from engine.access import rights
from engine.access.per_request import forget_answers
from engine.admin.access.scoping import CompanyScoped
from engine.admin.access.who_has_access import who_has_access
from engine.models import Company, SystemSetting


class CompanyForm(forms.ModelForm[Company]):
    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if Company.objects.filter(name__iexact=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("A company has this name already. Commands ignore the letter case of names.")
        return name


@admin.register(Company)
class CompanyAdmin(CompanyScoped[Company]):
    company_path = ""
    object_permissions = rights.COMPANY_RIGHTS
    form = CompanyForm
    search_fields = ["name"]

    def get_urls(self) -> list[URLPattern]:
        return [self.page_url("who-has-access", who_has_access), *super().get_urls()]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[Any, Any, Any, Any]:
        """Let a company's own settings be deleted with the company, although nobody may delete a setting."""
        listed, counts, rights_lacking, in_the_way = super().get_deleted_objects(objs, request)
        return listed, counts, rights_lacking - {SystemSetting._meta.verbose_name}, in_the_way

    def save_model(self, request: HttpRequest, obj: Company, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if not change and isinstance(request.user, User) and not request.user.is_superuser:
            rights.grant(rights.ACCESS, request.user, obj, obj, request.user.get_username())
            forget_answers(request)
