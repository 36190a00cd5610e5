"""The page Jobs and schedules: each job with its switch, what waits for it, its schedules and its agents."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html

from engine.access.lacking import EVERY_COMPANY
from engine.access.per_request import once_per_request
from engine.admin.access.scoping import choices_for, company_ids, has_every_company
from engine.admin.confirming import Question
from engine.admin.dashboard import WORK
from engine.admin.jobs.cron_words import with_words
from engine.admin.pages import badge, link, render_page, when
from engine.admin.work_in_use import in_use
from engine.jobs import job_types
from engine.jobs.agents import overview
from engine.jobs.job_types import JobType
from engine.models import Company, Job, Schedule, SystemSetting
from engine.nodes import heartbeats
from engine.system_settings import FAILOVER, Setting, title_of


def jobs_page(request: HttpRequest, chosen: QuerySet[Schedule] | None = None, **context: Any) -> HttpResponse:
    """Every job, or only the `chosen` schedules under their jobs."""
    job_admin, schedule_admin = admin.site.get_model_admin(Job), admin.site.get_model_admin(Schedule)
    sees_schedules = schedule_admin.has_view_permission(request)
    schedules = list(schedule_admin.get_queryset(request) if chosen is None else chosen) if sees_schedules else []
    jobs = job_admin.get_queryset(request)
    if chosen is not None:
        jobs = jobs.filter(name__in={schedule.job_id for schedule in schedules})
    described = [_described(request, job, [each for each in schedules if each.job_id == job.name]) for job in jobs]
    described.sort(key=lambda each: each["type"].title)
    unused = {work.app for work in WORK} - in_use(request) if chosen is None else set()
    return render_page(
        request,
        "admin/engine/job/list.html",
        Job,
        title="Jobs and schedules",
        refreshes=True,
        no_node=not heartbeats.alive().exists(),
        sees_all=has_every_company(request),
        every_company=EVERY_COMPANY,
        sees_jobs=job_admin.has_view_permission(request),
        sees_schedules=sees_schedules,
        may_change=job_admin.has_change_permission(request),
        jobs=described,
        folded=[each["job"] for each in described if each["type"].app in unused and not each["needs_a_look"]],
        **context,
    )


@once_per_request
def rights_to_start(request: HttpRequest, job: str) -> list[str]:
    """The permissions that it takes to start the job for the user's companies, besides that of the page."""
    return sorted(job_types.declared()[job].rights_for(company_ids(request)))


def offered(request: HttpRequest) -> dict[str, JobType]:
    """The jobs that the user may schedule. Only a superuser may schedule a job for all companies."""
    return {
        name: job
        for name, job in job_types.declared().items()
        if request.user.has_perms(["engine.add_schedule", *rights_to_start(request, name)])
        and (request.user.is_superuser or isinstance(job.parameter, job_types.Choice))
    }


def question_before(name: str, schedule: Schedule | None, verb: str) -> Question | None:
    """What to ask before a job is started, if it will remove data or pay with nobody's approval."""
    job, argument = job_types.declared()[name], schedule.argument if schedule else None
    if job.at_stake is None or (job.needs_schedule and argument is None):
        return None
    values = [job.parameter.value(argument)] if job.parameter and argument is not None else []
    title, sizes = f"{verb} “{job.title}”?", job.at_stake(*values)
    if not job.rights:  # What is old enough to be removed grows while the user reads.
        return Question(title, f"{job.help} This cannot be undone.", {}, verb, so_far=sizes, state=argument)
    effect = "The job approves the payment runs that it prepares, and a payment cannot be called back."
    return Question(title, effect, sizes, verb) if sizes else None


def setting_link(request: HttpRequest, setting: Setting) -> str:
    row, text = SystemSetting.objects.filter(name=setting.name).first(), with_key(title_of(setting), setting.name)
    return link(request, row, text) if row else text


def with_key(title: str, key: str) -> str:
    """A plain name, and beside it the key that operators, commands and the manual use."""
    return format_html("{} <code>{}</code>", title, key)


def next_run(schedule: Schedule) -> str:
    if schedule.enabled and schedule.job.enabled:
        return when(schedule.due_at)
    return badge("waiting", "Job is off" if schedule.enabled else "Paused")


def last_outcome(schedule: Schedule) -> str:
    """A schedule's outcome. It takes the annotation `may_read_cause`, from the admin's queryset."""
    if schedule.lease_until:
        return badge("running") if schedule.lease_until > timezone.now() else badge("waiting", "Interrupted")
    if not schedule.outcome:
        return "-"
    cause = schedule.message.partition("\n")[0]
    if cause and not vars(schedule)["may_read_cause"]:
        cause = "Reading the cause takes access to every company."
    return format_html("{} {}", badge(schedule.outcome), cause)


def _described(request: HttpRequest, job: Job, schedules: Sequence[Schedule]) -> dict[str, Any]:
    declared, schedule_admin = job_types.declared()[job.name], admin.site.get_model_admin(Schedule)
    rows = [
        {
            "schedule": each,
            "times": with_words(each.cron),
            "next_run": next_run(each),
            "outcome": last_outcome(each),
            "may_change": schedule_admin.has_change_permission(request, each),
        }
        for each in schedules
    ]
    has_run_button = any(row["may_change"] and each.argument is None for row, each in zip(rows, schedules, strict=True))
    described = {
        "job": job,
        "type": declared,
        "backlog": (backlog := declared.backlog(choices_for(request, Company))),
        "rights": rights_to_start(request, job.name),
        "may_start": request.user.has_perms(rights_to_start(request, job.name)),
        "runs_alone": not (declared.needs_schedule or has_run_button),
        "may_add": job.name in offered(request),
        "schedules": rows,
        "needs_a_look": backlog or any(each.outcome == Schedule.Outcome.FAILED for each in schedules),
        "is_scheduled": any(each.enabled for each in schedules),
    }
    if isinstance(declared, job_types.RoutedJobType) and admin.site.get_model_admin(Job).has_view_permission(request):
        seen, failover = overview(job), timedelta(seconds=FAILOVER.get())
        described |= {
            "per_second": seen.per_second,
            "cap": declared.agents.get(),
            "setting": setting_link(request, declared.agents),
            "table": link(request, job.table, with_key(declared.table_title, declared.table)),
            "agents": [(agent, agent.stranded_since and agent.stranded_since + failover) for agent in seen.agents],
        }
    return described
