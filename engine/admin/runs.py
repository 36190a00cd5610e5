"""The list of runs and a run's page. Files' pages reuse its progress and counts."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Case, F, Q, QuerySet, Sum, When
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from engine.admin.confirming import Question
from engine.admin.files.file_filters import status_filter
from engine.admin.ledgers import LedgerWithPages, rare_rows
from engine.admin.pages import badge, in_words, link, render_page
from engine.models import Batch, Run
from engine.nodes import heartbeats
from engine.runs import lifecycle
from engine.runs.kinds import kind_of
from engine.runs.progress import blocker, chain, progress, shown_status, stranded, with_waiting

BATCHES_PER_PAGE = 25


def run_context(request: HttpRequest, run: Run, outcomes: Iterable[str], links: Mapping[str, str]) -> dict[str, Any]:
    """The context of the templates in admin/engine/run/. `links` maps "received" and each outcome to a list's URL."""
    counts = {name: run.counts.get(name, 0) for name in outcomes}
    running = run.status == Run.Status.RUNNING
    ahead = blocker(run)
    return {
        "run": run,
        "refreshes": running,
        "blocker": ahead and {"link": link(request, ahead), "status": ahead.status},
        "stranded": stranded(run),
        "no_node": running and not heartbeats.alive().exists(),
        "stages": progress(run),
        "links": links,
        "received": sum(run.counts.values()),
        "counts": [
            {"outcome": name, "label": in_words(name), "count": count, "url": links.get(name)}
            for name, count in counts.items()
        ],
    }


_RUNNING = rare_rows(Run, Q(status=Run.Status.RUNNING))
STATUSES = {"running": _RUNNING & Q(waiting=False), "waiting": _RUNNING & Q(waiting=True)} | {
    status: Q(status=status) for status in Run.Status.values if status != Run.Status.RUNNING
}


@admin.register(Run)
class RunAdmin(LedgerWithPages[Run]):
    company_path = "company"
    personal = False
    list_display = ["run", "state", "records", "company", "started_at"]
    list_filter = [status_filter(STATUSES), "company"]
    list_select_related = ["company"]
    lookups = ("id__in",)
    search_fields = ["title"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return with_waiting(super().get_queryset(request))

    def run(self, run: Run) -> str:
        return str(run)

    @admin.display(description="status")
    def state(self, run: Run) -> str:
        return badge("waiting" if vars(run)["waiting"] else shown_status(run))

    def records(self, run: Run) -> str:
        return f"{sum(run.counts.values()):,}"

    def get_urls(self) -> list[URLPattern]:
        return [
            self.button_url("cancel", lifecycle.cancel, "engine.change_run", "Cancelled the run.", _before_cancel),
            self.button_url("retry", lifecycle.retry, _needs_to_retry, "Queued the run again.", _before_retry),
            self.button_url(
                "discard",
                lifecycle.discard_set_aside,
                "engine.change_run",
                "Discarded the set-aside records.",
                _before_discard,
            ),
            *super().get_urls(),
        ]

    def page(self, request: HttpRequest, run: Run) -> HttpResponse:
        kind = kind_of(run)
        batches = Paginator(_problems_first(run), BATCHES_PER_PAGE).get_page(request.GET.get("batches"))
        return render_page(
            request,
            "admin/engine/run/page.html",
            run,
            **run_context(request, run, sorted(run.counts), {}),
            status=self.state(run),
            to_retry=_needs_to_retry(request, run),
            may_retry=request.user.has_perms(kind.rights),
            under_way=run.status in Run.UNDER_WAY,
            kind=kind.label,
            subject=link(request, kind.shown_subject(run)),
            parent=run.parent and link(request, run.parent),
            later_runs=[link(request, later) for later in chain(run) if later != run],
            batches=batches,
            routed=any(batch.agent for batch in batches),
        )


def _needs_to_retry(request: HttpRequest, run: Run) -> list[str]:
    return ["engine.change_run", *kind_of(run).rights]


def _sizes_left(run: Run) -> dict[str, int | str]:
    unfinished = run.batches.exclude(status__in=[Batch.Status.DONE, Batch.Status.DISCARDED, Batch.Status.HALVED])
    return {"Records in the run": sum(run.counts.values()), "Left in its present stage": _size(unfinished)}


def _size(batches: QuerySet[Batch]) -> int:
    return int(batches.aggregate(items=Sum("size", default=0))["items"])


def _before_cancel(run: Run) -> Question | None:
    if run.status not in Run.UNDER_WAY:
        return None
    effect = "What the run has done stands. The rest is not done, and the runs that wait behind it go on."
    return Question(f"Cancel {run}?", effect, {}, "Cancel the run", so_far=_sizes_left(run))


def _before_retry(run: Run) -> Question | None:
    """A stalled run only goes on with what was asked for, unless it moves money. A cancelled one was called off."""
    if not (run.status == Run.Status.CANCELLED or (run.status == Run.Status.STALLED and kind_of(run).rights)):
        return None
    effect = "The rest of the run's work is done after all, even where it ends coverage or makes payments."
    return Question(f"Retry {run}?", effect, _sizes_left(run), "Retry the run", state=run.status)


def _before_discard(run: Run) -> Question | None:
    if run.status != Run.Status.STALLED:
        return None
    sizes = {"Records set aside": _size(run.batches.filter(status=Batch.Status.SET_ASIDE))}
    effect = "The run finishes without these records. This cannot be undone: they would have to be sent again."
    return Question("Discard the set-aside records?", effect, sizes, "Discard the records")


def _problems_first(run: Run) -> QuerySet[Batch]:
    urgency = Case(
        When(status=Batch.Status.SET_ASIDE, then=0),
        When(error__gt="", then=1),
        When(status=Batch.Status.LEASED, then=2),
        default=3,
    )
    finished = Case(When(status__in=[Batch.Status.DONE, Batch.Status.LEASED], then=1), default=0)
    batches = run.batches.annotate(attempts=F("failures") + F("crashes") + finished)
    return batches.select_related("node").defer("payload").order_by(urgency, "id")
