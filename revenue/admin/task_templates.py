"""The pages on which staff keep a task's parameters, schedule it and start it."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html

from engine.admin.access.scoping import CompanyScoped, choices_for, only_company
from engine.admin.jobs.cron_words import with_words
from engine.admin.pages import badge, link, url_of, when
from engine.cron import check_cron
from engine.errors import Refused
from engine.models import Company
from revenue.admin.display import STYLE_SHEETS, may_view
from revenue.admin.task_runs import status_of, with_status
from revenue.models import ReportView, TaskRun, TaskTemplate
from revenue.models.analysis import TAMPER_TYPES
from revenue.services import tasks

RUNS_SHOWN = 10


def _why_off(template: TaskTemplate) -> str:
    """Why a template that has a schedule will not run by it, if so. It takes the annotations of `with_next_run`."""
    if not vars(template)["is_scheduled"]:
        return ""
    if not vars(template)["job_is_on"]:
        return f"The job “{tasks.JOB.title}” is switched off. A Configurer can switch it on, under Jobs and schedules."
    return "" if vars(template)["due_at"] else "The schedule is paused. To resume it, clear “Pause the schedule”."


class TemplateForm(forms.ModelForm[TaskTemplate]):
    tamper_type = forms.ChoiceField(choices=[("", "All"), *TAMPER_TYPES], required=False)
    paused = forms.BooleanField(
        label="Pause the schedule", required=False, help_text="The template keeps its times, but runs only by hand."
    )

    class Meta:
        widgets = {"points": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk and self.instance.cron:
            self.initial["paused"] = vars(self.instance)["due_at"] is None
        field: Any = self.fields.get("view")
        if field:
            field.label_from_instance = lambda view: f"{view} ({view.company or 'preset'})"
            if self.instance.pk:
                field.queryset = field.queryset.filter(Q(company=None) | Q(company=self.instance.company_id))
            field.widget.can_change_related = field.widget.can_delete_related = False

    def clean_cron(self) -> str:
        text: str = self.cleaned_data["cron"]
        try:
            return text and check_cron(text)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        company = self.instance.company if self.instance.pk else values.get("company")
        if company is None:
            return values
        others = TaskTemplate.objects.filter(company=company).exclude(pk=self.instance.pk)
        if others.filter(name__iexact=values.get("name", "")).exists():
            self.add_error("name", "The company has another template of this name.")
        if (view := values.get("view")) and view.company_id not in (None, company.pk):
            self.add_error("view", f"This view is another company's. Choose a preset, or a view of {company}.")
        return values


@admin.register(TaskTemplate)
class TaskTemplateAdmin(CompanyScoped[TaskTemplate]):
    company_path = "company"
    form = TemplateForm
    actions = ["run_now"]
    fieldsets = [
        (None, {"fields": ["name", "company", "subtask", "end_date", "chunk_size"]}),
        ("Schedule", {"fields": ["cron", "paused", "in_words", "next_run"]}),
        ("Subset", {"fields": ["peer_group", "points"], "description": "Left blank, it takes every service point."}),
        ("ETL", {"fields": ["full_etl", "start_date"]}),
        ("Baseline", {"fields": ["baseline_end_date", "baseline_interval"]}),
        (
            "Export",
            {
                "fields": ["view", "tamper_type", "years", "file_type", "max_file_kb"],
                "description": "These count only for Run All and Export, which need a view.",
            },
        ),
    ]
    list_display = ["name", "subtask", "times", "next_run", "company"]
    list_filter = ["subtask", "company"]
    list_select_related = ["company"]
    search_fields = ["name"]

    class Media:
        css = STYLE_SHEETS

    def get_queryset(self, request: HttpRequest) -> QuerySet[TaskTemplate]:
        return tasks.with_next_run(super().get_queryset(request))

    @admin.display(description="schedule")
    def times(self, template: TaskTemplate) -> str:
        return with_words(template.cron) if template.cron else "-"

    def in_words(self, template: TaskTemplate) -> str:
        return self.times(TaskTemplate.objects.get(pk=template.pk))  # After a mistake, `template` has what was typed.

    def next_run(self, template: TaskTemplate) -> str:
        if not vars(template)["is_scheduled"]:
            return "Not scheduled"
        if cause := _why_off(template):
            return format_html("{} {}", badge("waiting", "Off"), cause)
        return when(vars(template)["due_at"])

    def get_readonly_fields(self, request: HttpRequest, obj: TaskTemplate | None = None) -> list[str]:
        return ["company", "in_words", "next_run"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: TaskTemplate | None = None) -> Any:
        if obj is None:
            hidden = {"in_words", "next_run"}
        else:
            hidden = set() if self.has_change_permission(request, obj) else {"paused"}
        return [
            (title, shape | {"fields": [name for name in shape["fields"] if name not in hidden]})
            for title, shape in super().get_fieldsets(request, obj)
        ]

    def get_field_queryset(self, db: str | None, db_field: Any, request: HttpRequest) -> QuerySet[Any]:
        if db_field.name != "view":
            return super().get_field_queryset(db, db_field, request)
        usable = Q(company=None) | Q(company__in=choices_for(request, Company))
        return ReportView.objects.filter(usable).select_related("company")

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {
            "company": only_company(request),
            "view": ReportView.objects.filter(company=None, name="findings").first(),
            **super().get_changeform_initial_data(request),
        }

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        context["runs"] = None
        if context["original"] and may_view(request, TaskRun):
            latest = with_status(context["original"].runs.select_related("run")).order_by("-id")[:RUNS_SHOWN]
            context["runs"] = [(task, status_of(task)) for task in latest]
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: TaskTemplate, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        tasks.reschedule(obj, not form.cleaned_data["paused"] if "paused" in form.changed_data else None)
        saved = self.get_queryset(request).get(pk=obj.pk)
        if cause := _why_off(saved):
            messages.warning(request, f"“{saved}” will not run by itself. {cause}")
        elif saved.cron:
            messages.info(request, f"“{saved}” next runs at {self.next_run(saved)}.")

    def delete_model(self, request: HttpRequest, obj: TaskTemplate) -> None:
        tasks.unschedule(obj)
        super().delete_model(request, obj)

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[TaskTemplate]) -> None:
        for template in queryset:
            self.delete_model(request, template)

    def response_add(self, request: HttpRequest, obj: TaskTemplate, post_url_continue: str | None = None) -> Any:
        return self._run_if_asked(request, obj) or super().response_add(request, obj, post_url_continue)

    def response_change(self, request: HttpRequest, obj: TaskTemplate) -> HttpResponse:
        return self._run_if_asked(request, obj) or super().response_change(request, obj)

    def _run_if_asked(self, request: HttpRequest, template: TaskTemplate) -> HttpResponse | None:
        if "_run" not in request.POST or not self.has_change_permission(request, template):
            return None
        task = self._start(request, template)
        return HttpResponseRedirect(url_of(task if task and may_view(request, TaskRun) else template))

    @admin.action(description="Run now", permissions=["change"])
    def run_now(self, request: HttpRequest, templates: QuerySet[TaskTemplate]) -> None:
        for template in templates:
            self._start(request, template)

    def _start(self, request: HttpRequest, template: TaskTemplate) -> TaskRun | None:
        try:
            task = tasks.start(template, request.user.get_username())
        except Refused as refusal:
            messages.error(request, f"“{template}” was not started. {refusal}")
            return None
        messages.success(request, format_html("Started “{}” as {}.", template, link(request, task, str(task).lower())))
        return task
