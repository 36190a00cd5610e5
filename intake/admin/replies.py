"""What goes back to a file's sender: the 999, the discrepancy report, and who would lose coverage."""

from itertools import islice

from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.urls import URLPattern

from engine.admin.access.refusals import Lacks
from engine.admin.files.downloads import attachment
from engine.admin.files.file_pages import FilePages
from engine.admin.pages import in_words, render_page
from engine.admin.typed import whole_number
from engine.errors import Refused
from engine.files.exports import FILE_TYPES
from engine.models import AccessEvent
from intake.admin.exports import download
from intake.admin.file_changes import may_see_people
from intake.models import IntakeFile
from intake.services.exports import previews
from intake.services.masking import mask_of

ROWS_SHOWN = 200


class ReplyPages(FilePages[IntakeFile]):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.object_url("acknowledgment", self.acknowledgment_view),
            self.object_url("discrepancies", self.discrepancies_view),
            self.object_url("losing", self.losing_view),
            *super().get_urls(),
        ]

    def acknowledgment_view(self, request: HttpRequest, file: IntakeFile) -> StreamingHttpResponse:
        control = whole_number(request.GET.get("control"))
        reply = None if control is None else file.replies.filter(control=control).first()
        if reply is None:
            raise Refused(f"File {file.pk} has no such acknowledgment.")
        self.admit(request, file, AccessEvent.Action.DOWNLOAD, f"acknowledgment {reply}")
        return attachment(reply.stored, str(reply))

    def discrepancies_view(self, request: HttpRequest, file: IntakeFile) -> HttpResponseBase:
        if (file_type := request.GET.get("type", "")) in FILE_TYPES:
            table = previews.discrepancies(file, mask_of(file.profile.group_id, revealed=True))
            return download(request, table, f"discrepancies-{file.pk}", file_type)
        if not may_see_people(request):
            raise Lacks("intake.view_member")
        table = previews.discrepancies(file, mask_of(file.profile.group_id))
        rows = list(islice(table.rows, ROWS_SHOWN + 1))
        return render_page(
            request,
            "admin/intake/intakefile/discrepancies.html",
            file,
            title="Discrepancy report",
            headings=[in_words(column.name) for column in table.full_columns],
            rows=rows[:ROWS_SHOWN],
            has_more=len(rows) > ROWS_SHOWN,
            may_reveal=self.may_reveal(request, file),
        )

    def losing_view(self, request: HttpRequest, file: IntakeFile) -> HttpResponseBase:
        table = previews.losing(file, mask_of(file.profile.group_id, revealed=True))
        return download(request, table, f"losing-coverage-{file.pk}", "xlsx")
