from itertools import islice
from typing import Any

from django.contrib import admin
from django.core.paginator import Page, Paginator
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.template.defaultfilters import pluralize
from django.urls import URLPattern, path
from django.utils.html import format_html

from claims.admin.wording import described, never_paid
from claims.models import N837, Claim, ClaimFile, Interchange, TransactionSet
from claims.services.adjudication.job import JOB as ADJUDICATION_JOB
from claims.services.loading.admitting import clashing_files
from claims.services.loading.context import claims_in
from claims.services.loading.conversion import JOB as CONVERSION_JOB
from claims.services.loading.conversion import waiting_rows
from claims.services.loading.reports import faults_in
from engine.admin.files.downloads import attachment
from engine.admin.files.file_pages import FilePages
from engine.admin.filter_titles import titled
from engine.admin.pages import badge, link, list_url
from engine.models import AccessEvent, Job, Run
from engine.models.jobs import job_in_words
from engine.runs.progress import stranded
from formats.money import amount

FAULTS_SHOWN = 20
FAULTS_READ = 500
ENVELOPES_PER_PAGE = 25


@admin.register(ClaimFile)
class ClaimFileAdmin(FilePages[ClaimFile]):
    company_path = "company"
    list_display = ["file", "marked_status", "claims", "outcomes", "charge", "company", "received"]
    list_filter = ["company", titled("received", "day received", admin.DateFieldListFilter)]
    lookups = ("received__gte", "received__lt")

    def get_queryset(self, request: HttpRequest) -> QuerySet[ClaimFile]:
        tests = Interchange.objects.filter(file=OuterRef("pk"), envelope__header__15="T")
        return super().get_queryset(request).annotate(has_test_data=Exists(tests))

    def prepare_rows(self, request: HttpRequest, rows: list[ClaimFile]) -> None:
        super().prepare_rows(request, rows)
        pended = _with_pended_claims(rows)
        for row in rows:
            vars(row)["has_pended"] = row.pk in pended

    def status(self, file: ClaimFile) -> str:
        return _badge(vars(file)["shown_status"], vars(file)["has_pended"])

    @admin.display(description="status")
    def marked_status(self, file: Any) -> str:
        return format_html("{} {}", self.status(file), never_paid(N837.Unpayable.TEST if file.has_test_data else ""))

    def claims(self, file: ClaimFile) -> str:
        return self.records(file)

    @admin.display(description="charged")
    def charge(self, file: ClaimFile) -> str:
        return amount(file.charged)

    def get_urls(self) -> list[URLPattern]:
        acknowledgment = self.object_view(self.acknowledgment_view)
        return [
            path("<int:object_id>/acknowledgment/<int:control>/", acknowledgment, name="claims_acknowledgment"),
            *super().get_urls(),
        ]

    def acknowledgment_view(self, request: HttpRequest, file: ClaimFile, control: int) -> StreamingHttpResponse:
        written = get_object_or_404(file.acknowledgments, control=control, stored__isnull=False)
        assert written.stored
        self.admit(request, file, AccessEvent.Action.DOWNLOAD, f"acknowledgment {written}")
        return attachment(written.stored, str(written))

    def page(self, request: HttpRequest, file: ClaimFile, /, revealed: bool = False) -> HttpResponse:
        context = self.page_context(request, file, _row_lists(request, file))
        context["badge"] = _badge(context["status"], file.pk in _with_pended_claims([file]))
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
            clashing=clashing_files(file)[:ENVELOPES_PER_PAGE] if file.run.status == Run.Status.HELD else [],
            errors=_first_faults(request, file, warnings=False),
            warnings=_first_faults(request, file, warnings=True),
            conversion=conversion,
            adjudication=adjudication,
            interchanges=_page_of(request, interchanges, "interchanges"),
            acknowledgments=_page_of(request, acknowledgments, "acknowledgments"),
        )

    def sizes(self, file: ClaimFile) -> dict[str, int | str]:
        """A file is held before its claims are read, so their charges are not known yet."""
        sets = TransactionSet.objects.filter(group__interchange__file=file).only("claim_ranges")
        return {"Claims": sum(claims_in(found.claim_ranges) for found in sets.iterator())}

    def facts(self, request: HttpRequest, file: ClaimFile) -> dict[str, object]:
        return {
            "Charged": file.service_lines
            and f"{amount(file.charged)} on {file.service_lines:,} service line{pluralize(file.service_lines)}",
            "Received": file.received,
            "Stored": file.run.started_at,
        }


def _with_pended_claims(files: list[ClaimFile]) -> set[int]:
    """The ids of these companies' files that have a pended claim. Starting from the few such claims is quickest."""
    pended = Claim.objects.filter(company__in={file.company_id for file in files}, status=Claim.Status.PENDED)
    return set(pended.values_list("row__file", flat=True).distinct())


def _badge(status: str, has_pended: bool) -> str:
    return badge("pended", "Success, with pended claims") if status == "success" and has_pended else badge(status)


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
    if not file.run.counts.get("accepted"):
        return None
    waiting = waiting_rows(file)
    step = _step(request, file, file.conversion, CONVERSION_JOB.name, waiting, is_due=True)
    return step | {"claims_url": list_url(request, Claim, file=file.pk)}


def _adjudication(request: HttpRequest, file: ClaimFile, *, converted: bool) -> dict[str, Any]:
    run = file.adjudication
    waiting = run.counts.get("pending", 0) if run else file.run.counts["accepted"]
    step = _step(request, file, run, ADJUDICATION_JOB.name, waiting, is_due=converted)
    return step | {"behind": run and run.after and link(request, run.after)}


def _step(
    request: HttpRequest, file: ClaimFile, run: Run | None, job: str, waiting: int, *, is_due: bool
) -> dict[str, Any]:
    """How far a job has come with the file's claims. `is_due` says whether a job with no run should start one now."""
    is_off = run is None and Job.objects.filter(name=job, enabled=False).exists()
    return {
        "accepted": file.run.counts["accepted"],
        "waiting": waiting,
        "done": file.run.counts["accepted"] - waiting,
        "run": run,
        "under_way": run.status == Run.Status.RUNNING if run else is_due,
        "link": run and link(request, run, f"Run {run.pk}"),
        "stranded": stranded(run) if run else f"The job “{job_in_words(job)}” is switched off." if is_off else "",
    }
