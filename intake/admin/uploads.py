"""The page that takes an enrollment file."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest
from django.utils.html import format_html

from engine.admin.access.scoping import choices_for
from engine.admin.files.received import FileForm
from engine.admin.pages import url_of
from engine.models import Company
from intake.models import DateOrder, IntakeFile, IntakeProfile, UnmatchedTable
from intake.services.loading import column_matching
from intake.services.loads import Submission, submit


class ProfileChoice(forms.ModelChoiceField[IntakeProfile]):
    def label_from_instance(self, obj: IntakeProfile) -> str:
        return f"{obj.group.company}: {obj}"


class UploadForm(FileForm):
    file = forms.FileField(help_text="An enrollment file: XML, X12 834, or a table in CSV, TSV, XLSX or XLS.")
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
        help_text="Needed for an 834 or a table. An XML file names its own.",
    )
    full = forms.TypedChoiceField(
        label="Full file",
        required=False,
        choices=[("", "As the file or profile says"), ("full", "Full"), ("changes", "Changes")],
        coerce=lambda choice: choice == "full",
        empty_value=None,
        help_text="A full file is the whole roster: coverage that it leaves out ends.",
    )
    as_of = forms.DateField(
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        error_messages={"invalid": "This is not a date. Use a form such as 2026-01-31."},
        help_text="Coverage that a full file leaves out ends on the day before.",
    )
    date_order = forms.ChoiceField(
        label="Order of dates",
        required=False,
        choices=[("", "As the file or profile says"), *DateOrder.choices],
        help_text="For a table with dates such as 03/04/2026.",
    )
    match = forms.BooleanField(
        label="Match columns",
        required=False,
        help_text="Shows a table's columns before it is queued, even if none of them is new.",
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

    def submit(self, request: HttpRequest) -> IntakeFile | UnmatchedTable:
        chosen = self.cleaned_data
        stream, name, profile = chosen["file"].file, chosen["file"].name, chosen["profile"]
        companies = self.companies.filter(pk=chosen["company"].pk) if chosen.get("company") else self.companies
        options = {option: chosen[option] for option in column_matching.OPTIONS}
        actor = request.user.get_username()
        if profile and column_matching.needs_matching(stream, name, profile, chosen["match"]):
            table = column_matching.keep(stream, name, profile, actor, **options)
            if not admin.site.get_model_admin(IntakeFile).has_view_permission(request):  # Such a user stays here.
                link = '{} is not queued yet. <a href="{}">Match its columns</a>.'
                messages.warning(request, format_html(link, table, url_of(table)))
            return table
        submission = submit(stream, name, actor=actor, companies=companies, profile=profile, **options)
        announce(request, submission)
        return submission.file


def announce(request: HttpRequest, submission: Submission) -> None:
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
