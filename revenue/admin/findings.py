from datetime import date
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ActionForm
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import pluralize
from django.urls import URLPattern
from django.views.decorators.http import require_POST

from engine.admin.ledgers import LedgerWithPages
from engine.admin.pages import badge, link, render_page, url_of
from engine.admin.plots import Band, Line
from engine.errors import Refused
from revenue.admin.display import STYLE_SHEETS, daily_plot, findings_page
from revenue.models import Finding, TaskRun
from revenue.services.analysis import findings

LONGEST_NOTE = 2000
MOST_AT_ONCE = 1000
DECIDED = (Finding.Status.CONFIRMED, Finding.Status.DISMISSED)
DONE: dict[str, str] = {
    Finding.Status.CONFIRMED: "Confirmed",
    Finding.Status.DISMISSED: "Dismissed",
    Finding.Status.NEW: "Took back the decision on",
}


class ActionWithNote(ActionForm):
    note = forms.CharField(label="Note:", required=False, widget=forms.TextInput({"maxlength": LONGEST_NOTE}))


@admin.register(Finding)
class FindingAdmin(LedgerWithPages[Finding]):
    company_path = "company"
    action_form = ActionWithNote
    actions = ["confirm", "dismiss", "take_back"]  # type: ignore[assignment]
    list_display = ["__str__", "point", "tamper_type", "points", "state", "start_date", "lost", "company"]
    list_filter = ["status", "tamper_type", "company"]
    list_select_related = ["point", "company"]
    ordering = ["-score", "-id"]
    search_fields = ["point__number"]
    search_help_text = "By service point."

    class Media:
        css = STYLE_SHEETS

    def get_queryset(self, request: HttpRequest) -> QuerySet[Finding]:
        return super().get_queryset(request).defer("plot")

    @admin.display(description="score")
    def points(self, finding: Finding) -> str:
        return f"{finding.score:.1f}"

    @admin.display(description="status")
    def state(self, finding: Finding) -> str:
        return badge(finding.status)

    @admin.display(description="lost kWh")
    def lost(self, finding: Finding) -> str:
        return f"{finding.lost_kwh:,.1f}"

    @admin.action(description="Confirm", permissions=["change"])
    def confirm(self, request: HttpRequest, chosen: QuerySet[Finding]) -> None:
        self._decide_all(request, chosen, Finding.Status.CONFIRMED)

    @admin.action(description="Dismiss", permissions=["change"])
    def dismiss(self, request: HttpRequest, chosen: QuerySet[Finding]) -> None:
        self._decide_all(request, chosen, Finding.Status.DISMISSED)

    @admin.action(description="Take the decision back", permissions=["change"])
    def take_back(self, request: HttpRequest, chosen: QuerySet[Finding]) -> None:
        self._decide_all(request, chosen, Finding.Status.NEW)

    def _decide_all(self, request: HttpRequest, chosen: QuerySet[Finding], status: str) -> None:
        rows = list(chosen[: MOST_AT_ONCE + 1])
        try:
            if len(rows) > MOST_AT_ONCE:
                raise Refused(f"At most {MOST_AT_ONCE:,} findings can be decided at once. Narrow the list down.")
            self._decide(request, rows, status)
        except Refused as refusal:
            messages.error(request, str(refusal))

    def _decide(self, request: HttpRequest, chosen: list[Finding], status: str) -> None:
        """Record a decision on the chosen findings. A colleague's decision is kept until it is taken back."""
        note, back = _note(request), status == Finding.Status.NEW
        with transaction.atomic():
            rows = Finding.objects.filter(pk__in=[each.pk for each in chosen]).defer("plot").order_by("pk")
            due = [finding for finding in rows.select_for_update() if (finding.status in DECIDED) == back]
            for finding in due:
                findings.decide(finding, status, request.user.get_username(), note)
                self.log_change(request, finding, f"{DONE[status]} the finding. {note}".strip())
        if due:
            messages.success(request, f"{DONE[status]} {_count(len(due))}.")
        if left := len(chosen) - len(due):
            why = "with no decision to take back" if back else "already decided. Take a decision back to change it"
            messages.warning(request, f"Passed over {_count(left)} {why}.")

    def get_urls(self) -> list[URLPattern]:
        return [self.object_url("decide", require_POST(self.decide_view)), *super().get_urls()]

    def decide_view(self, request: HttpRequest, finding: Finding) -> HttpResponse:
        if not self.has_change_permission(request, finding):
            raise PermissionDenied
        if (status := request.POST.get("status", "")) not in DONE:
            raise Refused("The form was incomplete. Load the page again.")
        self._decide(request, [finding], status)
        return HttpResponseRedirect(url_of(finding))

    def page(self, request: HttpRequest, finding: Finding) -> HttpResponse:
        task = TaskRun.objects.filter(run=finding.run_id).first()
        facts = {
            "Service point": link(request, finding.point),
            "Company": finding.point.company,
            "Tamper type": finding.get_tamper_type_display(),
            "Score": f"{self.points(finding)} of 100",
            "Start date": finding.start_date,
            "Last seen": finding.last_date,
            "Still going on": "Yes" if finding.ongoing else "No",
            "Lost kWh, estimated": self.lost(finding),
            "Raised": finding.raised_at,
            "Last updated by": task and link(request, task),
        }
        decision = {f"{finding.get_status_display()} by": finding.decided_by, "When": finding.decided_at}
        return render_page(
            request,
            "admin/revenue/finding/page.html",
            finding,
            status=self.state(finding),
            facts=facts,
            plot=_plot(finding),
            decision=finding.status in DECIDED and decision | {"Note": finding.note},
            may_decide=self.has_change_permission(request, finding),
            longest_note=LONGEST_NOTE,
            findings=findings_page(request, finding.point.findings.exclude(pk=finding.pk)),
        )


def _note(request: HttpRequest) -> str:
    note = request.POST.get("note", "").replace("\r\n", "\n").strip()
    if len(note) > LONGEST_NOTE or "\0" in note:
        raise Refused(f"A note is text of at most {LONGEST_NOTE:,} characters.")
    return note


def _count(number: int) -> str:
    return f"{number:,} finding{pluralize(number)}"


def _plot(finding: Finding) -> str:
    days: dict[int, Any] = {date.fromisoformat(day).toordinal(): kwh for day, *kwh in finding.plot}
    lines = [
        Line(label, {day: kwh[place] for day, kwh in days.items() if kwh[place] is not None})
        for place, label in enumerate(("Actual", "Expected"))
    ]
    title = f"Actual and expected kWh a day. The flagged period is {finding.start_date} to {finding.last_date}."
    flagged = Band("Flagged period", finding.start_date.toordinal(), finding.last_date.toordinal())
    return daily_plot(title, lines, flagged)
