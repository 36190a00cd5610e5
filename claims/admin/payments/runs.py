"""The pages of payment runs: preparing one, its preview, approving or discarding it, and what it made."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from claims.admin import explanations
from claims.admin.payments import preview, wording
from claims.admin.payments.sending import PagesWith835s
from claims.admin.payments.set_up import set_up_view
from claims.models import Claim, PaymentRun, PlannedPayment, Remittance
from claims.services.remittance import by_hand, payment_runs, register, remitting
from claims.services.remittance.issuing import RIGHT
from claims.services.remittance.payment_runs import APPROVE_RIGHT
from claims.services.remittance.planning import unremitted
from engine.access import log
from engine.admin.access.refusals import require, require_to
from engine.admin.access.scoping import choices_for
from engine.admin.confirming import Question, ask_first
from engine.admin.files.downloads import saved_as
from engine.admin.files.file_filters import status_filter
from engine.admin.pages import badge, link, list_url, render_page, url_of
from engine.admin.runs import run_context
from engine.errors import Refused
from engine.models import AccessEvent, Company, Run
from engine.runs import lifecycle
from engine.runs.progress import shown_status
from formats.money import amount
from intake.models import GroupCustomer

Status = PaymentRun.Status
_SENDING = {
    "all": Count("pk"),
    "taken": Count("pk", filter=~Q(taken_by="")),
    "written": Count("pk", filter=Q(taken_by="", written_at__isnull=False)),
}
APPROVED_AND = {
    "running": "Making payments",
    "stalled": "Stalled",
    "completed": "Paid",
    "completed_with_errors": "Paid in part",
    "completed_with_exceptions": "Paid in part",
    "cancelled": "Stopped",
}
WAITS = "Waits for approval"
STATUS_FILTER = status_filter(
    {
        "prepared": Q(status=Status.PREPARED),
        **{each: Q(run__status=each) for each in ("running", "stalled", "completed", "cancelled")},
        "discarded": Q(status=Status.DISCARDED),
    },
    **APPROVED_AND | {"prepared": WAITS, "completed": "Paid, or paid in part"},
)


@admin.register(PaymentRun)
class PaymentRunAdmin(PagesWith835s[PaymentRun]):
    change_list_template = "admin/claims/paymentrun/list.html"
    list_display = ["payment_run", "state", "covers", "payment", "company", "prepared_at", "approved_by"]
    list_filter = [STATUS_FILTER, "company"]
    list_select_related = ["company", "group", "run"]

    def payment_run(self, payment_run: PaymentRun) -> str:
        return str(payment_run)

    @admin.display(description="status")
    def state(self, payment_run: PaymentRun) -> str:
        if payment_run.run:
            return badge(status := shown_status(payment_run.run), APPROVED_AND.get(status, ""))
        return badge("waiting", WAITS) if payment_run.status == Status.PREPARED else badge("discarded")

    @admin.display(description="group customer")
    def covers(self, payment_run: PaymentRun) -> str:
        return str(payment_run.group or "All")

    @admin.display(description="amount")
    def payment(self, payment_run: PaymentRun) -> str:
        return amount(vars(payment_run)["cents"])

    def prepare_rows(self, request: HttpRequest, rows: list[PaymentRun]) -> None:
        payments = PlannedPayment.objects.filter(payment_run__in=rows, called_off=False)
        sums = dict(payments.values_list("payment_run").annotate(Sum("paid")))
        for row in rows:
            vars(row)["cents"] = sums.get(row.pk, 0)

    def get_urls(self) -> list[URLPattern]:
        prepare = self.admin_site.admin_view(require_POST(self.prepare_view))
        return [
            path("prepare/<int:company_id>/", prepare, name="claims_paymentrun_prepare"),
            self.page_url("set_up", set_up_view),
            self.object_url("claims", self.claims_view),
            self.object_url("approve", self.approve_view),
            self.object_url("register", self.register_view),
            self.object_url("explanations", explanations.run_download),
            self.object_url("stop", self.stop_view),
            self.button_url("discard", payment_runs.discard, RIGHT, "Discarded {}. Its claims wait for the next run."),
            self.button_url(
                "retry", _retry, APPROVE_RIGHT, "The remaining payments are being tried again.", _before_retry
            ),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        require_to(request, "view", self.model)
        companies = list(choices_for(request, Company))
        decisions = unremitted(*(company.pk for company in companies))
        counts = list(decisions.values_list("claim__company", "group").annotate(Count("pk")))
        groups = GroupCustomer.objects.filter(pk__in=[group for _, group, _ in counts if group])
        waiting = [
            (company, count, groups.filter(company=company), remitting.held_back(company).count())
            for company in companies
            if (count := sum(count for owner, _, count in counts if owner == company.pk))
        ]
        return super().changelist_view(request, {"waiting": waiting})

    def prepare_view(self, request: HttpRequest, company_id: int) -> HttpResponse:
        require(request, RIGHT)
        company = get_object_or_404(choices_for(request, Company), pk=company_id)
        choice = forms.ModelChoiceField(GroupCustomer.objects.filter(company=company), required=False)
        try:
            group = choice.clean(request.POST.get("group"))
            if payment_run := payment_runs.prepare(company, request.user.get_username(), group):
                return HttpResponseRedirect(url_of(payment_run))
            messages.info(request, "There is nothing to pay.")
        except forms.ValidationError:
            messages.error(request, f"Choose one of the group customers of {company}.")
        except Refused as refusal:
            messages.error(request, str(refusal))
        return HttpResponseRedirect(reverse("admin:claims_paymentrun_changelist"))

    def page(self, request: HttpRequest, payment_run: PaymentRun, /, revealed: bool = False) -> HttpResponse:
        run, made = payment_run.run, payment_run.remittances.aggregate(**_SENDING)
        # Finding a change plans the run again, which is too slow for each page of its payees.
        is_first_look = payment_run.status == Status.PREPARED and not request.GET
        facts = {
            "Company": payment_run.company,
            "Group customer": self.covers(payment_run),
            "Prepared": wording.when_by(payment_run.prepared_at, payment_run.prepared_by),
            "Approved": wording.when_by(payment_run.approved_at, payment_run.approved_by),
            "Paid by": run and link(request, run, f"Run {run.pk}"),
        }
        return self.render(
            request,
            payment_run,
            revealed,
            status=self.state(payment_run),
            facts=facts,
            made=made,
            changed=is_first_look and payment_runs.what_changed(payment_run),
            is_final=register.is_final(payment_run),
            called_off=payment_run.payments.filter(called_off=True).count(),
            claims_url=made["all"] and list_url(request, Claim, payment_run=payment_run.pk),
            **explanations.appeals_of(request, payment_run.company),
            **preview.size_of(payment_run),
            **preview.payments_page(request, payment_run),
            **(run_context(request, run, (), {}) if run else {}),
        )

    def claims_view(self, request: HttpRequest, payment_run: PaymentRun) -> HttpResponse:
        """The claims behind one amount of the preview."""
        try:
            payment = forms.ModelChoiceField(payment_run.payments.all()).clean(request.GET.get("payment"))
        except forms.ValidationError:
            return HttpResponseRedirect(url_of(payment_run))
        return render_page(
            request,
            "admin/claims/paymentrun/claims.html",
            payment_run,
            title=f"Claims of {payment.payee_name}",
            facts=wording.facts_of(payment),
            debt=wording.debt_in_words(payment),
            **wording.claims_context(request, payment.decision_ids),
        )

    def approve_view(self, request: HttpRequest, payment_run: PaymentRun) -> HttpResponse:
        require(request, APPROVE_RIGHT)
        if request.method == "POST":
            try:
                payment_runs.approve(payment_run, request.user.get_username())
                messages.success(request, f"Approved {payment_run}.")
            except payment_runs.ApprovedAlready as repeat:  # As by a double click, which is no failure.
                messages.info(request, f"{repeat} Nothing is paid twice.")
        if payment_run.status != Status.PREPARED:
            return HttpResponseRedirect(url_of(payment_run))
        return render_page(
            request,
            "admin/claims/paymentrun/approve.html",
            payment_run,
            title=f"Approve {str(payment_run).lower()}",
            changed=payment_runs.what_changed(payment_run),
            would_differ=preview.would_differ(payment_run),
            first_number=payment_runs.next_number(payment_run.company_id),
            **preview.size_of(payment_run),
        )

    def stop_view(self, request: HttpRequest, payment_run: PaymentRun) -> HttpResponse:
        require(request, APPROVE_RIGHT)
        if not (payment_run.run and payment_run.run.status in Run.UNDER_WAY):
            raise Refused(f"{payment_run} is not making payments.")
        effect = (
            "The claims of a payment that is called off wait for the next run, and its number is not used again."
            " Payments that have been made stand."
        )
        question = Question("Call off the rest?", effect, {}, "Call off the rest", so_far=_unmade(payment_run))
        if asking := ask_first(request, payment_run, question):
            return asking
        lifecycle.cancel(payment_run.run, request.user.get_username())
        return HttpResponseRedirect(url_of(payment_run))

    def register_view(self, request: HttpRequest, payment_run: PaymentRun) -> HttpResponse:
        data, actor = register.register_of(payment_run), request.user.get_username()
        log.record(AccessEvent.Action.DOWNLOAD, f"Register of {payment_run}", payment_run.company, actor)
        return HttpResponse(data, headers=saved_as(f"register-{payment_run.pk}.csv", "text/csv; charset=utf-8"))

    def remittances_of(self, payment_run: PaymentRun) -> QuerySet[Remittance]:
        return payment_run.remittances.all()

    def expect_ready(self, payment_run: PaymentRun) -> None:
        if not register.is_final(payment_run):
            raise Refused("The 835s are ready once the run is approved and its payments are made.")

    def file_of(self, payment_run: PaymentRun) -> StreamingHttpResponse:
        headers = saved_as(f"835s-{payment_run.pk}.zip", "application/zip")
        return StreamingHttpResponse(by_hand.archive(self.remittances_of(payment_run)), headers=headers)


def _retry(payment_run: PaymentRun, actor: str) -> None:
    if payment_run.run is None:
        raise Refused(f"{payment_run} has not been approved.")
    lifecycle.retry(payment_run.run, actor)


def _unmade(payment_run: PaymentRun) -> dict[str, int | str]:
    unmade = payment_run.payments.filter(called_off=False).exclude(number__in=payment_run.remittances.values("number"))
    left = unmade.aggregate(count=Count("pk"), cents=Sum("paid", default=0))
    return {"Payments still to be made": left["count"], "Their total": amount(left["cents"])}


def _before_retry(payment_run: PaymentRun) -> Question | None:
    if not (payment_run.run and payment_run.run.status == Run.Status.STALLED):
        return None
    effect = "These payments are made as they were approved. This cannot be undone."
    return Question(f"Retry {str(payment_run).lower()}?", effect, _unmade(payment_run), "Make the payments")
