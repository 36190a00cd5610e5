"""The list of the task's runs, and each run's page with its report."""

from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.urls import URLPattern, path
from django.utils.text import Truncator, capfirst

from engine.access import log
from engine.admin.access.refusals import require_to
from engine.admin.files.downloads import attachment
from engine.admin.files.file_filters import status_filter
from engine.admin.ledgers import LedgerWithPages
from engine.admin.pages import badge, in_words, link, list_url, render_page
from engine.admin.runs import run_context
from engine.files.statuses import UNFINISHED
from engine.models import AccessEvent, Run
from engine.runs.progress import shown_status, with_waiting
from revenue.admin.display import may_view, page_of
from revenue.models import ExportChunk, Finding, TaskRun
from revenue.services.reporting import exporting

STATUSES = {name: rows for name, rows in UNFINISHED.items() if name != "held"} | {
    name: Q(run__status=name) for name in ("completed", "refused", "cancelled")
}
FIGURES = (
    *("points_refreshed", "days_summarized", "baselines_built", "baselines_kept"),
    *("findings_raised", "findings_updated", "findings_cleared", "rows", "files"),
)
POINTS_SHOWN = 300  # In characters.


def with_status(tasks: QuerySet[TaskRun]) -> QuerySet[TaskRun]:
    its_run: QuerySet[Any] = with_waiting(Run.objects.filter(pk=OuterRef("run")))
    return tasks.annotate(waiting=Subquery(its_run.values("waiting")))


@admin.display(description="status")
def status_of(task: TaskRun) -> str:
    return badge("waiting" if vars(task)["waiting"] else shown_status(task.run))


@admin.register(TaskRun)
class TaskRunAdmin(LedgerWithPages[TaskRun]):
    company_path = "company"
    personal = False
    list_display = ["__str__", "template", "subtask", status_of, "end_date", "raised", "company", "started"]
    list_filter = [status_filter(STATUSES), "subtask", "company"]
    list_select_related = ["company", "run", "template"]
    search_fields = ["template__name", "run__started_by"]
    search_help_text = "By template, or by who started it."

    def get_queryset(self, request: HttpRequest) -> QuerySet[TaskRun]:
        return with_status(super().get_queryset(request))

    @admin.display(description="findings raised")
    def raised(self, task: TaskRun) -> object:
        return task.figures.get("findings_raised")

    def started(self, task: TaskRun) -> object:
        return task.run.started_at

    def get_urls(self) -> list[URLPattern]:
        download = self.object_view(self.download_view)
        return [
            path("<int:object_id>/files/<int:number>/", download, name="revenue_taskrun_download"),
            *super().get_urls(),
        ]

    def download_view(self, request: HttpRequest, task: TaskRun, number: int) -> StreamingHttpResponse:
        require_to(request, "view", Finding)
        files = _files(task)
        if not 1 <= number <= files.count():
            raise Http404
        name = exporting.file_name(task, number)
        log.record(AccessEvent.Action.DOWNLOAD, f"{task}: report {number}", task.company, request.user.get_username())
        return attachment(files[number - 1].stored, name)

    def page(self, request: HttpRequest, task: TaskRun) -> HttpResponse:
        run = task.run
        facts = {
            "Template": task.template and link(request, task.template),
            "Company": task.company,
            "Started": run.started_at,
            "Started by": run.started_by,
            "Ended": run.ended_at,
            "Batches, Cancel and Retry": link(request, run, f"Run {run.pk}"),
        }
        context = run_context(request, run, sorted(run.counts), {})
        # The stages of the other subtasks pass with no work, and would be shown as done.
        context["stages"] = [stage for stage in context["stages"] if stage.total or task.does(stage.name)]
        return render_page(
            request,
            "admin/revenue/taskrun/page.html",
            task,
            **context,
            **_report(request, task),
            status=status_of(task),
            facts=facts,
            parameters=_parameters(task),
            figures={in_words(name): f"{task.figures[name]:,}" for name in FIGURES if name in task.figures},
            findings_url=list_url(request, Finding, status__exact="new", company__id__exact=task.company_id),
        )


def _files(task: TaskRun) -> QuerySet[ExportChunk]:
    """The report's files, once the run is complete. Before that, a file still to come would renumber the others."""
    return task.chunks.select_related("stored") if task.run.status == Run.Status.COMPLETED else task.chunks.none()


def _report(request: HttpRequest, task: TaskRun) -> dict[str, Any]:
    if not (task.does(task.Subtask.EXPORT) and may_view(request, Finding)):
        return {"files": None}
    files = page_of(request, "files", _files(task))
    numbered = enumerate(files, files.start_index())
    return {"files": files, "file_rows": [(n, exporting.file_name(task, n), chunk) for n, chunk in numbered]}


def _parameters(task: TaskRun) -> dict[str, object]:
    """The task's parameters that apply to its subtask, by label."""
    values: dict[str, object] = {
        "subtask": task.get_subtask_display(),
        "peer_group": task.peer_group,
        "points": Truncator(", ".join(filter(None, task.points.splitlines()))).chars(POINTS_SHOWN),
        "end_date": task.end_date,
        "baseline_end_date": task.baseline_end_date,
        "chunk_size": f"{task.chunk_size:,}",
    }
    if task.does(task.Subtask.ETL):
        values |= {"full_etl": "Yes" if task.full_etl else "No", "start_date": task.start_date}
    if task.does(task.Subtask.BASELINE):
        values |= {
            "baseline_end_date": task.baseline_end_date or "90 days before the end date",
            "baseline_interval": f"{task.baseline_interval:,} days",
        }
    if task.does(task.Subtask.EXPORT):
        values |= {
            "view": task.view,
            "tamper_type": task.get_tamper_type_display() or "All",
            "years": task.years,
            "file_type": task.get_file_type_display(),
            "max_file_kb": f"{task.max_file_kb:,} kB",
        }
    labels = {field.name: capfirst(str(field.verbose_name)) for field in TaskRun._meta.fields}
    return {labels[name]: value for name, value in values.items()}
