"""The page that takes a claim file."""

from datetime import date

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils import timezone

from claims.models import ClaimFile
from claims.services.loads import submit
from engine.admin.files.received import FileForm
from engine.errors import Refused
from engine.models import Company, Run


class UploadForm(FileForm):
    file = forms.FileField(
        allow_empty_file=True, help_text="An X12 837 of professional, institutional or dental claims."
    )
    company = forms.ModelChoiceField(Company.objects.none(), help_text="The payer that the claims are for.")
    received = forms.DateField(
        label="Date received",
        required=False,
        widget=forms.DateInput({"type": "date"}),
        help_text="Leave it empty for today.",
    )

    def clean_received(self) -> date | None:
        received: date | None = self.cleaned_data["received"]
        if received and received > timezone.localdate():
            raise forms.ValidationError("This date is in the future.")
        return received

    def submit(self, request: HttpRequest) -> ClaimFile:
        upload, company = self.cleaned_data["file"], self.cleaned_data.get("company") or self.companies.first()
        if company is None:
            raise Refused("You have no company to load it for. Ask a superuser for access to one.")
        actor, received = request.user.get_username(), self.cleaned_data["received"]
        file, resumed = submit(upload.file, upload.name, company=company, actor=actor, received=received)
        if file.run.status == Run.Status.HELD:
            messages.info(request, f"These bytes came before as file {file.pk}, which is held.")
        elif resumed:
            messages.info(request, f"These bytes came before as file {file.pk}, which had not finished. It is resumed.")
        else:
            messages.success(request, f"File {file.pk} is stored and queued.")
        return file
