"""The page that sets up an employer on the ready-made definition."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from engine.admin.access.refusals import require
from engine.admin.access.scoping import choices_for, only_company
from engine.admin.pages import render_page, url_of
from engine.errors import Refused
from engine.models import Company
from engine.terminal import checked_name
from intake.models import IntakeFile, IntakeProfile, IntakeProfileDefinition
from intake.rules.definitions.starter import STANDARD_NAME
from intake.services.definitions.first_profile import ENROLLMENT, set_up, standard_of

TITLE = "Set up an employer"


def _may_add(request: HttpRequest, *models: Any) -> bool:
    return all(admin.site.get_model_admin(model).has_add_permission(request) for model in models)


class SetUpForm(forms.Form):
    company = forms.ModelChoiceField(Company.objects.none(), required=False)
    new_company = forms.CharField(max_length=100, required=False, help_text="The insurer or administrator: your own.")
    employer = forms.CharField(label="Employer's name", max_length=200, required=False)
    number = forms.CharField(label="Group number", max_length=50, help_text="The number that you know the employer by.")
    name = forms.CharField(label="Profile's name", max_length=100, initial=ENROLLMENT)

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.POST if request.method == "POST" else None, initial={"company": only_company(request)})
        companies: Any = self.fields["company"]
        companies.queryset = choices_for(request, Company)
        if not _may_add(request, Company):
            del self.fields["new_company"]
        elif not companies.queryset.exists():
            del self.fields["company"]
        else:
            self.fields["new_company"].help_text = "Only to add a company, in place of the one chosen above."
        for name in {"company", "new_company"} & self.fields.keys():
            self.fields[name].required = not {"company", "new_company"} <= self.fields.keys()


def set_up_view(request: HttpRequest) -> HttpResponse:
    require(request, "intake.add_intakeprofile", "intake.add_groupcustomer")
    form = SetUpForm(request)
    if form.is_valid():
        try:
            profile = _save(request, form)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            may_upload = _may_add(request, IntakeFile)
            then = "" if may_upload else " An Intake operator can upload it, or it can come to a drop folder."
            messages.success(request, f"Made the profile {profile}. It is ready for the employer's first file.{then}")
            upload = f"{reverse('admin:intake_intakefile_add')}?profile={profile.pk}"
            return HttpResponseRedirect(upload if may_upload else url_of(profile))
    template = "admin/intake/intakeprofile/set_up.html"
    return render_page(request, template, IntakeProfile, title=TITLE, form=form, standard=STANDARD_NAME)


@transaction.atomic
def _save(request: HttpRequest, form: SetUpForm) -> IntakeProfile:
    typed = form.cleaned_data
    company = _new_company(request, form) if typed.get("new_company") else typed.get("company")
    if company is None:
        raise Refused("Choose a company, or name a new one.")
    if not (standard_of(company).exists() or _may_add(request, IntakeProfileDefinition)):
        raise Refused(f'{company} has no definition "{STANDARD_NAME}" yet, and you may not add definitions.')
    profile = set_up(company, typed["number"], typed["employer"], typed["name"], request.user.get_username())
    admin.site.get_model_admin(IntakeProfile).log_addition(request, profile, [{"added": {}}])
    return profile


def _new_company(request: HttpRequest, form: SetUpForm) -> Company:
    """Add a company as its own page does, which gives the user access to it."""
    company = Company(name=checked_name(form.cleaned_data["new_company"], "company's name", 100))
    if Company.objects.filter(name__iexact=company.name).exists():
        raise Refused("There is a company of this name already. Choose it, or give another name.")
    pages = admin.site.get_model_admin(Company)
    pages.save_model(request, company, form, False)
    pages.log_addition(request, company, [{"added": {}}])
    return company
