"""The form that takes a file of any registered type."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from engine.admin.access.scoping import choices_for
from engine.errors import Refused
from engine.files.file_types import FileType, Submission
from engine.files.options import Companies
from engine.models import Company


class UploadForm(forms.Form):
    """The file, its type's options and, for a user who has several, the company."""

    def __init__(self, request: HttpRequest, file_type: FileType[Any]) -> None:
        super().__init__(*((request.POST, request.FILES) if request.method == "POST" else ()))
        self.file_type, self.users_companies = file_type, choices_for(request, Company)
        self.fields["file"] = forms.FileField(allow_empty_file=True, help_text=file_type.help)
        if self.users_companies.count() > 1:
            optional: dict[str, Any] = {
                "required": False,
                "empty_label": "As the file says",
                "help_text": "Needed if the file could be for several of your companies.",
            }
            settings = optional if file_type.names_its_company else {}
            self.fields["company"] = forms.ModelChoiceField(self.users_companies, **settings)
        for option in file_type.options:
            self.fields[option.name] = option.field(lambda model: choices_for(request, model))

    @property
    def companies(self) -> Companies:
        """The companies that the file may be for."""
        return [chosen] if (chosen := self.cleaned_data.get("company")) else self.users_companies

    @property
    def options(self) -> dict[str, Any]:
        return {option.name: self.cleaned_data[option.name] for option in self.file_type.options}

    def clean(self) -> None:
        if not self.companies:
            self.add_error(None, "You have no company to load the file for. Ask a superuser for access to one.")
        for option in self.file_type.options:
            try:
                option.clean(self.cleaned_data.get(option.name), self.companies)
            except Refused as refusal:
                self.add_error(option.name, str(refusal))


def announce(request: HttpRequest, file_type: FileType[Any], submission: Submission[Any]) -> None:
    """Tell the user what came of an upload."""
    if submission.repeat_notice:
        messages.info(request, submission.repeat_notice)
    elif caution := file_type.caution(submission.file):
        messages.warning(request, caution)
    else:
        messages.success(request, f"File {submission.file.pk} is stored and queued.")
