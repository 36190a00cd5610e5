from typing import Any

from django import forms
from django.http import HttpRequest

from engine.admin.access.scoping import choices_for
from engine.admin.files.drop_folders import OPTIONS, Options
from engine.errors import Refused
from engine.models import DropFolder
from intake.admin.uploads import ProfileChoice
from intake.models import IntakeProfile


class EnrollmentOptions(Options):
    def fields(self, request: HttpRequest) -> dict[str, forms.Field]:
        profiles = choices_for(request, IntakeProfile).select_related("group__company")
        choice = ProfileChoice(
            profiles.order_by("group__company__name", "group__number", "name"),
            required=False,
            empty_label="As each file says",
            help_text="Needed for an 834 or a table. An XML file names its own.",
        )
        return {"profile": choice}

    def clean(self, folder: DropFolder, values: dict[str, Any]) -> dict[str, Any]:
        profile = values["profile"]
        if profile and profile.group.company != folder.company:
            raise Refused(f"The profile belongs to {profile.group.company}, not to {folder.company}.")
        return {"profile": profile.pk} if profile else {}


OPTIONS["enrollment"] = EnrollmentOptions()
