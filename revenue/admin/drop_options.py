from copy import deepcopy
from typing import Any

from django import forms
from django.http import HttpRequest

from engine.admin.files import drop_folders
from engine.models import DropFolder
from revenue.admin.imports import UploadForm
from revenue.rules.importing.layouts import Options
from revenue.services.imports import checked


class ReadingOptions(drop_folders.Options):
    def fields(self, request: HttpRequest) -> dict[str, forms.Field]:
        return {name: deepcopy(UploadForm.base_fields[name]) for name in Options._fields}

    def clean(self, folder: DropFolder, values: dict[str, Any]) -> dict[str, Any]:
        return checked(Options(**values))


drop_folders.OPTIONS["readings"] = ReadingOptions()
