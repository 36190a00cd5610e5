from itertools import islice
from typing import Any

from django.contrib import admin
from django.core.paginator import Page, Paginator
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.template.defaultfilters import filesizeformat, pluralize
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.text import Truncator

from claims.admin.uploads import UploadForm
from claims.admin.wording import amount, described, never_paid
from claims.models import N837, Claim, ClaimFile, Interchange
from claims.services import loads
from claims.services.adjudication.job import JOB as ADJUDICATION_JOB
from claims.services.loading.admitting import Admit, clashing_files
from claims.services.loading.conversion import JOB as CONVERSION_JOB
from claims.services.reports import faults_in, notices, status_of
from engine.admin.files.received import UNFINISHED, FilePages, attachment, counted, status_filter
from engine.admin.pages import badge, in_words, link, list_url
from engine.admin.runs import run_context
from engine.models import AccessEvent, Job, Run
from engine.runs.progress import stranded

RELEASE = "claims.release_claimfile"
OUTCOMES = ("accepted", "rejected", "not_loaded", "pending")
FAULTS_SHOWN = 20
FAULTS_READ = 500
ENVELOPES_PER_PAGE = 25

_COMPLETED = Q(run__status=Run.Status.COMPLETED)
_LOADED = _COMPLETED & ~Q(run__stage=Admit.name)
STATUSES = {
    "success": _LOADED & Q(has_errors=False),
    "completed_with_errors": _LOADED & Q(has_errors=True) & counted("accepted"),
    "failed": Q(run__status=Run.Status.REFUSED) | (_LOADED & Q(has_errors=True) & ~counted("accepted")),
    **UNFINISHED,
    "already_loaded": _COMPLETED & Q(run__stage=Admit.name),
    "cancelled": Q(run__status=Run.Status.CANCELLED),
}


def shown_status(file: ClaimFile) -> str:
    """One of STATUSES."""
    status = status_of(file)
    if status == "refused" or (status == "completed_with_errors" and not file.run.counts.get("accepted")):
        return "failed"
    return "success" if status == "completed" else status


@admin.register(ClaimFile)
class ClaimFileAdmin(FilePages[ClaimFile]):
    company_path = "company"
    list_display = ["file", "marked_status", "claims", "outcomes", "charge", "company", "received"]
    list_filter = [status_filter(STATUSES), "company", "received"]
    list_select_related = ["run", "company"]
    lookups = ("received__gte", "received__lt")
    search_fields = ["name"]
    upload_form = UploadForm

    def get_queryset(self, request: HttpRequest) -> QuerySet[ClaimFile]:
        tests = Interchange.objects.filter(file=OuterRef("pk"), envelope__header__15="T")
        return super().get_queryset(request).annotate(has_test_data=Exists(tests))

    @admin.display(description="status")
    def marked_status(self, file: Any) -> str:
        return format_html("{} {}", self.status(file), never_paid(N837.Unpayable.TEST if file.has_test_data else ""))

    def status(self, file: ClaimFile) -> str:
        return badge(shown_status(file))

    def claims(self, file: ClaimFile) -> str:
        return f"{sum(file.run.counts.values()):,}"

    def outcomes(self, file: ClaimFile) -> str:
        if file.run.status == Run.Status.REFUSED:
            return Truncator(file.run.message).chars(160)
        counts = file.run.counts
        return ", ".join(f"{counts[name]:,} {in_words(name).lower()}" for name in OUTCOMES if counts.get(name))

    @admin.display(description="charged")
    def charge(self, file: ClaimFile) -> str:
        return amount(file.charged)

    def get_urls(self) -> list[URLPattern]:
        acknowledgment = self.object_view(self.acknowledgment_view)
        return [
            self.button_url("release", loads.release, RELEASE, "Released the file."),
            self.button_url("discard", loads.discard, RELEASE, "Discarded the file."),
            path("<int:object_id>/acknowledgment/<int:control>/", acknowledgment, name="claims_acknowledgment"),
            *super().get_urls(),
        ]

    def acknowledgment_view(self, request: HttpRequest, file: ClaimFile, control: int) -> StreamingHttpResponse:
        written = get_object_or_404(file.acknowledgments, control=control, stored__isnull=False)
        assert written.stored
        self.admit(request, file, AccessEvent.Action.DOWNLOAD, f"Acknowledgment {written} of {file}")
        return attachment(written.stored, str(written))

    def page(self, request: HttpRequest, file: ClaimFile, /, revealed: bool = False) -> HttpResponse:
        context = run_context(request, file.run, OUTCOMES, _row_lists(request, file))
        conversion = _conversion(request, file)
        adjudication = conversion and _adjudication(request, file, converted=not conversion["waiting"])
        context["refreshes"] |= any(step and step["under_way"] for step in (conversion, adjudication))
        interchanges = file.interchanges.select_related("repeats").order_by("pk")
        acknowledgments = file.acknowledgments.select_related("interchange", "group")
        return self.render(
            request,
            file,
            revealed,
            **context,
            status=shown_status(file),
            badge=self.status(file),
            notices=notices(file),
            clashing=clashing_files(file)[:ENVELOPES_PER_PAGE] if file.run.status == Run.Status.HELD else [],
            errors=_first_faults(request, file, warnings=False),
            warnings=_first_faults(request, file, warnings=True),
            facts=_facts(request, file),
            conversion=conversion,
            adjudication=adjudication,
            interchanges=_page_of(request, interchanges, "interchanges"),
            acknowledgments=_page_of(request, acknowledgments, "acknowledgments"),
        )


def _page_of(request: HttpRequest, objects: QuerySet[Any], parameter: str) -> Page[Any]:
    return Paginator(objects, ENVELOPES_PER_PAGE).get_page(request.GET.get(parameter))


def _row_lists(request: HttpRequest, file: ClaimFile) -> dict[str, str]:
    url = list_url(request, N837, file=file.pk)
    by_status = {status: f"{url}&status={status}" for status in ("accepted", "rejected", "with_warnings")}
    return {"received": url, **by_status} if url else {}


def _first_faults(request: HttpRequest, file: ClaimFile, *, warnings: bool) -> dict[str, Any]:
    """A fault above the claims is listed once, with the first claim that it falls on."""
    found = list(islice(faults_in(file, warnings=warnings), FAULTS_READ))
    listed: dict[tuple[int, str], dict[str, Any]] = {}
    for fault, row in found:
        if same := listed.get(key := (fault["position"], fault["message"])):
            same["others"] += 1
        else:
            listed[key] = described(fault) | {
                "claim": row and link(request, row, row.patient_control or row),
                "others": 0,
            }
    cut = len(found) == FAULTS_READ
    return {"faults": list(listed.values())[:FAULTS_SHOWN], "cut": cut, "has_more": cut or len(listed) > FAULTS_SHOWN}


def _conversion(request: HttpRequest, file: ClaimFile) -> dict[str, Any] | None:
    accepted, run = file.run.counts.get("accepted", 0), file.conversion
    if not accepted:
        return None
    waiting = file.rows.filter(status=N837.Status.WAITING).count()
    return {
        "accepted": accepted,
        "waiting": waiting,
        "converted": accepted - waiting,
        "run": run,
        "under_way": run is None or run.status == Run.Status.RUNNING,
        "link": run and link(request, run, f"Run {run.pk}"),
        "stranded": stranded(run) if run else _why_not_started(CONVERSION_JOB.name),
        "claims_url": list_url(request, Claim, file=file.pk),
    }


def _adjudication(request: HttpRequest, file: ClaimFile, *, converted: bool) -> dict[str, Any]:
    accepted, run = file.run.counts["accepted"], file.adjudication
    waiting = run.counts.get("pending", 0) if run else accepted
    return {
        "accepted": accepted,
        "waiting": waiting,
        "done": accepted - waiting,
        "run": run,
        "under_way": run.status == Run.Status.RUNNING if run else converted,
        "link": run and link(request, run, f"Run {run.pk}"),
        "stranded": stranded(run) if run else _why_not_started(ADJUDICATION_JOB.name),
        "behind": run and run.after and link(request, run.after),
    }


def _why_not_started(job: str) -> str:
    return f"{job} is switched off." if Job.objects.filter(name=job, enabled=False).exists() else ""


def _facts(request: HttpRequest, file: ClaimFile) -> dict[str, object]:
    return {
        "Company": file.company,
        "Charged": file.service_lines
        and f"{amount(file.charged)} on {file.service_lines:,} service line{pluralize(file.service_lines)}",
        "Received": file.received,
        "Stored": file.run.started_at,
        "Sent by": file.run.started_by,
        "Released by": file.released_by,
        "Run": link(request, file.run, f"Run {file.run_id}"),
        "Size": filesizeformat(file.stored.size),
        "SHA-256": file.stored.sha256,
    }
