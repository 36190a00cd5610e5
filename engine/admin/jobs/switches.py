"""Switching a job on and off, and running it now."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, reverse

from engine.admin.access.refusals import require_to
from engine.admin.access.scoping import SharedByAll
from engine.admin.confirming import Question
from engine.admin.jobs.overview import jobs_page, question_before, rights_to_start
from engine.errors import Refused
from engine.jobs import job_types
from engine.jobs.job_types import switch
from engine.models import Job, Schedule


@admin.register(Job)
class JobAdmin(SharedByAll[Job]):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return super().get_queryset(request).filter(name__in=job_types.declared()).select_related("table")

    def get_urls(self) -> list[URLPattern]:
        def to_stop(request: HttpRequest, job: Job) -> list[str]:
            return self.needs(request, "change", job)

        def to_start(request: HttpRequest, job: Job) -> list[str]:
            return [*to_stop(request, job), *rights_to_start(request, job.name)]

        return [
            self.button_url(
                "on", lambda job, _: switch(job, True), to_start, "Switched “{}” on.", _before_switching_on
            ),
            self.button_url("off", lambda job, _: switch(job, False), to_stop, "Switched “{}” off."),
            self.button_url("run", _run_now, to_start, "Ran “{}”. Whatever was waiting is queued.", _before_running),
            *super().get_urls(),
        ]

    def home_url(self, obj: Job | None = None) -> str:
        return reverse("admin:engine_job_changelist")

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        """The menu's one entry serves those who may see only schedules too."""
        return {"view": self.has_view_permission(request) or _sees_schedules(request)}

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if not _sees_schedules(request):
            require_to(request, "view", self.model)
        return jobs_page(request)

    def change_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return HttpResponseRedirect(self.home_url())


def _sees_schedules(request: HttpRequest) -> bool:
    return admin.site.get_model_admin(Schedule).has_view_permission(request)


def _before_switching_on(job: Job) -> Question | None:
    return question_before(job.name, None, "Switch on")


def _before_running(job: Job) -> Question | None:
    return question_before(job.name, None, "Run")


def _run_now(job: Job, actor: str) -> None:
    if not job.enabled:
        raise Refused(f"“{job}” is off. Switch it on first.")
    if job_types.declared()[job.name].needs_schedule:
        raise Refused(f"“{job}” runs only by a schedule. Press Run now beside one of them.")
    job_types.fire(job.name)
