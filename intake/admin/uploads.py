"""The page that takes an enrollment file."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from engine.admin.files import FileForm
from engine.admin.scoping import choices_for
from engine.models import Company
from intake.models import IntakeFile, IntakeProfile
from intake.services.loads import Submission, submit


class ProfileChoice(forms.ModelChoiceField[IntakeProfile]):
    def label_from_instance(self, obj: IntakeProfile) -> str:
        return f"{obj.group.company}: {obj}"


class UploadForm(FileForm):
    file = forms.FileField(help_text="An enrollment file in XML or X12 834.")
    company = forms.ModelChoiceField(
        Company.objects.none(),
        required=False,
        empty_label="The one with the file's group customer",
        help_text="Needed if several of your companies have a group customer with that number.",
    )
    profile = ProfileChoice(
        IntakeProfile.objects.none(),
        required=False,
        empty_label="As the file says",
        help_text="Needed for an 834. An XML file names its own.",
    )
    independent = forms.BooleanField(
        required=False, help_text="Starts at once, beside other files, and its records do not depend on each other."
    )
    dry_run = forms.BooleanField(required=False, help_text="Plans every record's outcome and changes no member.")

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        profiles = choices_for(request, IntakeProfile).select_related("group__company")
        fields: dict[str, Any] = self.fields
        fields["profile"].queryset = profiles.order_by("group__company__name", "group__number", "name")

    def clean(self) -> None:
        company, profile = self.cleaned_data.get("company"), self.cleaned_data.get("profile")
        if company and profile and profile.group.company != company:
            self.add_error("profile", f"This profile belongs to {profile.group.company}, not to {company}.")

    def submit(self, request: HttpRequest) -> IntakeFile:
        chosen = self.cleaned_data
        companies = self.companies.filter(pk=chosen["company"].pk) if chosen.get("company") else self.companies
        options = {name: chosen[name] for name in ("profile", "independent", "dry_run")}
        actor = request.user.get_username()
        submission = submit(chosen["file"].file, chosen["file"].name, actor=actor, companies=companies, **options)
        _announce(request, submission)
        return submission.file


def _announce(request: HttpRequest, submission: Submission) -> None:
    file = submission.file
    if submission.already_loaded:
        messages.info(request, f"These bytes are already loaded, as file {file.pk}. Nothing was changed.")
    elif submission.resumed:
        messages.info(request, f"These bytes came before as file {file.pk}, which had not finished. It is resumed.")
    elif file.repeats_id:
        cause = f"File {file.pk} has the same bytes as the older file {file.repeats_id}"
        messages.warning(request, f"{cause}. It will be held, since it would undo newer changes.")
    else:
        messages.success(request, f"File {file.pk} is stored and queued.")
