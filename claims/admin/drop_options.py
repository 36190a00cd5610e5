from typing import Any

from django import forms
from django.http import HttpRequest

from engine.admin.files.drop_folders import OPTIONS, Options
from engine.errors import Refused
from engine.models import DropFolder


class ClaimOptions(Options):
    def fields(self, request: HttpRequest) -> dict[str, forms.Field]:
        text = "The outbound folder gets the company's new 835s, for every payee. Only one of its folders can."
        return {
            "remittances": forms.BooleanField(label="Send remittances", required=False, initial=True, help_text=text)
        }

    def clean(self, folder: DropFolder, values: dict[str, Any]) -> dict[str, Any]:
        others = DropFolder.objects.filter(company=folder.company, kind=folder.kind).exclude(pk=folder.pk or 0)
        for other in others.exclude(outbound=""):
            if folder.outbound and values["remittances"] and other.options.get("remittances", True):
                raise Refused(f"Remittances already go to {other.outbound}. Clear “Send remittances” here or there.")
        return values


OPTIONS["claims"] = ClaimOptions()
