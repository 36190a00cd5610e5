"""The list of a file's N837 rows, and each row's page."""

from django.contrib import admin
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse

from claims.admin.by_file import FileFilter, numbered
from claims.admin.row_contents import contents
from claims.admin.wording import UNPAYABLE_FILTER, charge, unpaid
from claims.models import N837, Claim
from engine.admin.access.revealing import MaskedPages
from engine.admin.files.file_filters import ByOneFile, status_filter
from engine.admin.pages import badge, link

_FLAWED = Q(faults__isnull=False)  # Adding this condition lets a query use the index `rows_with_faults`.
_HAS_CLAIM = Exists(Claim.objects.filter(row=OuterRef("pk")))
STATUSES = {
    "accepted": Q(status=N837.Status.ACCEPTED),
    "waiting": Q(~_HAS_CLAIM, status=N837.Status.ACCEPTED),
    "converted": Q(_HAS_CLAIM),
    "rejected": _FLAWED & Q(status=N837.Status.REJECTED),
    "with_warnings": _FLAWED & Q(status=N837.Status.ACCEPTED),
}


class OneFileFilter(FileFilter, ByOneFile):
    """The latest file that has rows, unless another is chosen."""


@admin.register(N837)
class RowAdmin(MaskedPages[N837]):
    company_path = "file__company"
    change_list_template = "admin/claims/n837/list.html"
    list_display = ["row", "patient_control", "state", charge, unpaid, "problem"]
    list_filter = [status_filter(STATUSES), UNPAYABLE_FILTER, OneFileFilter]
    ordering = ["file_id", "number"]
    search_fields = ["patient_control"]
    search_help_text = "A whole claim number, or part of a patient control number, within this file."

    def get_queryset(self, request: HttpRequest) -> QuerySet[N837]:
        return super().get_queryset(request).defer("fields", "blocks")

    def get_search_results(self, request: HttpRequest, rows: QuerySet[N837], term: str) -> tuple[QuerySet[N837], bool]:
        term = term.strip()
        return rows.filter(numbered(term) | Q(patient_control__icontains=term)) if term else rows, False

    def prepare_rows(self, request: HttpRequest, rows: list[N837]) -> None:
        if rows:
            vars(rows[0])["file_link"] = link(request, rows[0].file)
        converted = set(Claim.objects.filter(row__in=[row.pk for row in rows]).values_list("row", flat=True))
        for row in rows:
            vars(row)["has_claim"] = row.pk in converted

    @admin.display(description="status")
    def state(self, row: N837) -> str:
        return _badge(row, has_claim=vars(row)["has_claim"])

    def row(self, row: N837) -> str:
        return f"Row {row.number}"

    def problem(self, row: N837) -> str:
        if not row.faults:
            return ""
        first = min(row.faults, key=lambda fault: fault["warning"])
        text = f"{'Warning: ' if first['warning'] else ''}{first['message']}"
        return f"{text} (And {len(row.faults) - 1} more.)" if row.faults[1:] else text

    def page(self, request: HttpRequest, row: N837, /, revealed: bool = False) -> HttpResponse:
        claim = Claim.objects.filter(row=row).first()
        return self.render(
            request,
            row,
            revealed,
            has_secrets=True,
            badge=_badge(row, has_claim=bool(claim)),
            claim=claim and link(request, claim),
            facts=_facts(request, row),
            **contents(row, revealed),
        )


def _badge(row: N837, *, has_claim: bool) -> str:
    return badge("converted" if has_claim else "waiting" if row.status == N837.Status.ACCEPTED else row.status)


def _facts(request: HttpRequest, row: N837) -> dict[str, object]:
    envelope, interchange = row.set.envelope, row.set.group.interchange
    return {
        "File": link(request, row.file),
        "Place": f"Segment {row.position:,}, on line {row.line:,}",
        "Interchange": f"{interchange.control} from {interchange.envelope['header'][6]}",
        "Set": f"{envelope['control']}, {envelope['claim_type']} ({envelope['version']})",
        "Submitter": ", ".join(filter(None, [envelope["submitter_name"], envelope["submitter_id"]])),
    }
