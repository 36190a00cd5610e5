"""The page of a member's records, file by file. Unlike their history, it has the records that changed nothing."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from engine.admin.access.refusals import require_to
from engine.admin.access.revealing import MaskedPages
from engine.admin.pages import badge, link, render_page
from engine.files.statuses import statuses_by_id
from intake.models import IntakeFile, IntakeRecord, Member
from intake.services import records
from intake.services.file_type import ENROLLMENT_FILES

FILES_PER_PAGE = 10  # Finding a member's record takes reading whom all the file's records are about.


class RecordPages(MaskedPages[Member]):
    def get_urls(self) -> list[URLPattern]:
        return [self.object_url("records", self.records_view), *super().get_urls()]

    def records_view(self, request: HttpRequest, member: Member) -> HttpResponse:
        require_to(request, "view", IntakeRecord)
        files = IntakeFile.objects.filter(profile__group=member.group_id).select_related("run").order_by("-pk")
        page = Paginator(files, FILES_PER_PAGE).get_page(request.GET.get("page"))
        statuses = statuses_by_id(files.filter(pk__in=[file.pk for file in page]), ENROLLMENT_FILES.statuses)
        rows = [row for file in page for row in _rows(request, member, file, statuses[file.pk].shown)]
        return render_page(request, "admin/intake/member/records.html", member, title="Records", page=page, rows=rows)


def _rows(request: HttpRequest, member: Member, file: IntakeFile, status: str) -> list[dict[str, Any]]:
    """One row for each of the member's records in the file, or one that says that there is none."""
    of_file = {"file": link(request, file), "received": file.run.started_at, "status": badge(status)}
    found = [
        {"record": link(request, record), "line": record.line, "outcome": badge(record.outcome)}
        for record in records.naming(member, file)
    ]
    return [of_file | each for each in found or [{}]]
