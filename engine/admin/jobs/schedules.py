"""Adding, changing and running a schedule. Staff choose a job, and the form then asks for that job's parameter."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import Q, QuerySet, Value
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from engine.access.lacking import SUPERUSER
from engine.admin.access.refusals import require_to
from engine.admin.access.scoping import CompanyScoped, company_ids, has_every_company
from engine.admin.confirming import Question, ask_first
from engine.admin.jobs import overview
from engine.admin.jobs.cron_words import with_words
from engine.admin.pages import render_page, when
from engine.cron import check_cron
from engine.errors import Refused
from engine.jobs import job_types, schedules
from engine.models import Schedule


class Unconfirmed(Exception):
    """Rolls back the saving of a schedule, to ask first."""

    def __init__(self, page: HttpResponse) -> None:
        self.page = page


class ScheduleForm(forms.ModelForm[Schedule]):
    def clean_cron(self) -> str:
        try:
            return check_cron(self.cleaned_data["cron"])
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None


def _field(request: HttpRequest, parameter: job_types.Choice | job_types.Number, initial: int | None) -> forms.Field:
    shared: dict[str, Any] = {"label": parameter.label, "help_text": parameter.help, "initial": initial}
    if isinstance(parameter, job_types.Number):
        return forms.IntegerField(min_value=parameter.least, max_value=parameter.most, **shared)
    objects = parameter.objects()
    if not request.user.is_superuser:
        objects = objects.filter(**{f"{parameter.company_field}__in": company_ids(request)})
    required = parameter.required or not request.user.is_superuser
    return forms.ModelChoiceField(objects, required=required, empty_label="---------" if required else "All", **shared)


@admin.register(Schedule)
class ScheduleAdmin(CompanyScoped[Schedule]):
    company_path = "company"
    form = ScheduleForm
    actions = None
    list_filter = ["job__name", "outcome", "company"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Schedule]:
        """The failure of a schedule for all companies may name any of them, so not everyone may read its cause."""
        readable = Value(True) if has_every_company(request) else Q(company__isnull=False)
        found = super().get_queryset(request).filter(job__in=job_types.declared()).select_related("job", "company")
        return found.annotate(may_read_cause=readable)

    def in_reach(self, request: HttpRequest) -> Q:
        return Q(company=None) | Q(company__in=company_ids(request))

    def has_view_permission(self, request: HttpRequest, obj: Schedule | None = None) -> bool:
        """Whoever may view schedules sees those for all companies, which only a superuser changes."""
        return super().has_view_permission(request, obj if obj and obj.company_id else None)

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        """Schedules are listed under their jobs, so the menu has no entry for them, except to one who may only add."""
        return {} if self.has_view_permission(request) else super().get_model_perms(request)

    def home_url(self, obj: Schedule) -> str:
        return reverse("admin:engine_job_changelist")

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        """The page of jobs, narrowed to the schedules that the address asks for, as a dashboard tile's does."""
        require_to(request, "view", self.model)
        try:
            changelist = self.get_changelist_instance(request)
        except IncorrectLookupParameters:
            return HttpResponseRedirect(request.path)
        return overview.jobs_page(request, changelist.queryset if request.GET else None, cl=changelist)

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """With Django's default, `?message__contains=` would give away a cause that the user may not read."""
        return not lookup.startswith("message") and super().lookup_allowed(lookup, value, request)

    def has_change_permission(self, request: HttpRequest, obj: Schedule | None = None) -> bool:
        rights = overview.rights_to_start(request, obj.job_id) if obj else ()
        return super().has_change_permission(request, obj) and request.user.has_perms(rights)

    def needs(self, request: HttpRequest, action: str, obj: Schedule | None) -> list[str]:
        rights = overview.rights_to_start(request, obj.job_id) if obj and action == "change" else ()
        return [*super().needs(request, action, obj), *rights]

    def in_words(self, schedule: Schedule) -> str:
        return with_words(Schedule.objects.get(pk=schedule.pk).cron)  # After a mistake, `schedule` has what was typed.

    def next_run(self, schedule: Schedule) -> str:
        return overview.next_run(schedule)

    def last_run(self, schedule: Schedule) -> str:
        return when(schedule.last_run_at) if schedule.last_run_at else "Never"

    def last_outcome(self, schedule: Schedule) -> str:
        return overview.last_outcome(schedule)

    def _job(self, request: HttpRequest, obj: Schedule | None) -> job_types.JobType:
        return job_types.declared()[obj.job_id if obj else request.GET["for"]]

    def get_readonly_fields(self, request: HttpRequest, obj: Schedule | None = None) -> list[str]:
        return ["in_words", "next_run", "last_run", "last_outcome"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: Schedule | None = None) -> Any:
        job = self._job(request, obj)
        chosen = ["value"] if job.parameter and (obj is None or self.has_change_permission(request, obj)) else []
        fields = [*chosen, "cron", "enabled", *self.get_readonly_fields(request, obj)]
        said = format_html("{} Times are in {}.", job.help, settings.TIME_ZONE)
        return [(f"{job.title} ({job.name})", {"fields": fields, "description": said})]

    def get_form(self, request: HttpRequest, obj: Schedule | None = None, change: bool = False, **kwargs: Any) -> Any:
        if parameter := self._job(request, obj).parameter:
            value = _field(request, parameter, obj.argument if obj else None)
            kwargs["form"] = type("ScheduleForm", (ScheduleForm,), {"value": value})
        return super().get_form(request, obj, change, **kwargs)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        require_to(request, "add", self.model)
        offered = overview.offered(request)
        if request.GET.get("for") in offered:
            return super().add_view(request, f"?for={request.GET['for']}", extra_context)
        listed = sorted(offered.values(), key=lambda job: job.title)
        return render_page(request, "admin/engine/schedule/jobs.html", Schedule, title="Add schedule", jobs=listed)

    def save_model(self, request: HttpRequest, obj: Schedule, form: Any, change: bool) -> None:
        obj.job_id = self._job(request, obj if change else None).name
        schedules.save(obj, form.cleaned_data.get("value"))
        question = overview.question_before(obj.job_id, obj, "Schedule") if obj.enabled else None
        if question and (page := ask_first(request, Schedule, question, self.home_url(obj))):
            raise Unconfirmed(page)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Unconfirmed as unconfirmed:
            return unconfirmed.page

    def get_urls(self) -> list[URLPattern]:
        def to_change(request: HttpRequest, schedule: Schedule) -> list[str]:
            return [*self.needs(request, "change", schedule), *([] if schedule.company_id else [SUPERUSER])]

        def before_resuming(schedule: Schedule) -> Question | None:
            return overview.question_before(schedule.job_id, schedule, "Resume")

        return [
            self.object_url("run", require_POST(self.run_view)),
            self.button_url("pause", lambda each, _: schedules.switch(each, False), to_change, "Paused “{}”."),
            self.button_url(
                "resume", lambda each, _: schedules.switch(each, True), to_change, "Resumed “{}”.", before_resuming
            ),
            *super().get_urls(),
        ]

    def run_view(self, request: HttpRequest, schedule: Schedule) -> HttpResponse:
        require_to(request, "change", Schedule, schedule)
        question = overview.question_before(schedule.job_id, schedule, "Run")
        if question and (asking := ask_first(request, schedule, question, self.home_url(schedule))):
            return asking
        schedules.run_now(schedule)
        self.log_change(request, schedule, "Ran the schedule.")
        if schedule.outcome == Schedule.Outcome.DONE:
            messages.success(request, f"Ran “{schedule}”. Whatever was waiting is queued.")
        else:
            messages.error(request, f"“{schedule}” did not run. {schedule.message.splitlines()[0]}")
        return HttpResponseRedirect(self.home_url(schedule))
