"""The Job schedulers page."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from engine.admin.access.scoping import SharedByAll, choices_for, has_every_company
from engine.admin.pages import link, list_url, render_page
from engine.errors import Refused
from engine.jobs import job_types
from engine.jobs.agents import overview
from engine.models import Company, Job, Schedule, SystemSetting
from engine.nodes import heartbeats
from engine.system_settings import FAILOVER, Setting


@admin.register(Job)
class JobAdmin(SharedByAll[Job]):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return super().get_queryset(request).filter(name__in=job_types.declared()).select_related("table")

    def get_urls(self) -> list[URLPattern]:
        return [
            self._button_url("on", lambda job: job_types.switch(job, True), "Switched {} on."),
            self._button_url("off", lambda job: job_types.switch(job, False), "Switched {} off.", starts=False),
            self._button_url("run", _run_now, "Ran {}. Whatever was waiting is queued."),
            *super().get_urls(),
        ]

    def _button_url(self, name: str, service: Callable[[Job], object], done: str, starts: bool = True) -> URLPattern:
        @require_POST
        def view(request: HttpRequest, object_id: str) -> HttpResponse:
            if not self.has_change_permission(request):
                raise PermissionDenied
            job = get_object_or_404(self.get_queryset(request), pk=object_id)
            if starts and not request.user.has_perms(job_types.declared()[job.name].rights):
                raise PermissionDenied
            try:
                service(job)
            except Refused as refusal:
                messages.error(request, str(refusal))
            else:
                self.log_change(request, job, done.format(job))
                messages.success(request, done.format(job))
            return _to_the_page()

        return path(f"<slug:object_id>/{name}/", self.admin_site.admin_view(view), name=f"engine_job_{name}")

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        companies = choices_for(request, Company)
        return render_page(
            request,
            "admin/engine/job/list.html",
            Job,
            title="Job schedulers",
            refreshes=True,
            no_node=not heartbeats.alive().exists(),
            sees_all=has_every_company(request),
            may_change=self.has_change_permission(request),
            jobs=[_described(request, job, companies) for job in self.get_queryset(request)],
        )

    def change_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _to_the_page()


def setting_link(request: HttpRequest, setting: Setting) -> str:
    row = SystemSetting.objects.filter(name=setting.name).first()
    return link(request, row) if row else setting.name


def _to_the_page() -> HttpResponse:
    return HttpResponseRedirect(reverse("admin:engine_job_changelist"))


def _run_now(job: Job) -> None:
    if not job.enabled:
        raise Refused(f"{job} is off. Switch it on first.")
    if job_types.declared()[job.name].needs_schedule:
        raise Refused(f"{job} takes a parameter. Run one of its schedules.")
    job_types.fire(job.name)


def _described(request: HttpRequest, job: Job, companies: QuerySet[Company]) -> dict[str, Any]:
    declared = job_types.declared()[job.name]
    described = {"job": job, "help": declared.help, "backlog": declared.backlog(companies)}
    described |= {
        "may_start": request.user.has_perms(declared.rights),
        "runs_alone": not declared.needs_schedule,
        "schedules": list_url(request, Schedule, job__name=job.name),
    }
    if not isinstance(declared, job_types.RoutedJobType):
        return described
    seen, failover = overview(job), timedelta(seconds=FAILOVER.get())
    return described | {
        "per_second": seen.per_second,
        "cap": declared.agents.get(),
        "setting": setting_link(request, declared.agents),
        "table": link(request, job.table),
        "agents": [(agent, agent.stranded_since and agent.stranded_since + failover) for agent in seen.agents],
    }
