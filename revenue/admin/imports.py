"""What the pages of imports show beyond those of any received file: the options used, and the rejected rows."""

from collections.abc import Mapping
from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from engine.admin.files.file_pages import FilePages
from revenue.admin.display import page_of
from revenue.models import ImportFile
from revenue.services.importing.staging import OUTCOMES, REJECTED

REJECTIONS_PER_PAGE = 50


@admin.register(ImportFile)
class ImportFileAdmin(FilePages[ImportFile]):
    company_path = "company"
    list_display = ["file", "status", "contents", "outcomes", "company", "received"]
    list_filter = ["contents", "company"]

    def page_context(self, request: HttpRequest, file: ImportFile, links: Mapping[str, str]) -> dict[str, Any]:
        rejections = page_of(request, "rejections", file.rejections.order_by("line"), REJECTIONS_PER_PAGE)
        return super().page_context(request, file, links) | {"rejections": rejections}

    def outcomes_shown(self, file: ImportFile) -> list[str]:
        return [name for name in OUTCOMES if name in file.run.counts or name == REJECTED]

    def facts(self, request: HttpRequest, file: ImportFile) -> dict[str, object]:
        options = {option.label: file.options.get(option.name) for option in self.file_type.options}
        given = {label: value for label, value in options.items() if value}
        return {**given, "Contents": file.get_contents_display(), **super().facts(request, file)}
