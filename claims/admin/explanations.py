"""Explanations of benefits to print: one claim's, and those of a payment run."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse

from claims.models import Claim, PaymentRun
from claims.rules.adjudication.records import VOID
from claims.services.explanations import reading
from claims.services.explanations.patients import last_line
from claims.services.explanations.payers_words import APPEALS
from claims.services.reference.reading import payer_as_set
from claims.services.remittance.payment_runs import APPROVE_RIGHT
from claims.services.remittance.register import is_final
from engine.access import log, people, rights
from engine.admin.access.refusals import require
from engine.admin.files.downloads import saved_as
from engine.admin.pages import url_of
from engine.errors import Refused
from engine.models import AccessEvent, Company, SystemSetting
from formats.text import MASK

TEMPLATES = "admin/claims/explanations"


def explained_by(claim: Claim) -> Claim:
    """A void has no decision of its own. Its explanation is that of the claim which it took back."""
    return claim.original if claim.frequency == VOID and claim.original else claim


def explanation_page(request: HttpRequest, claim: Claim) -> HttpResponse:
    """The latest decision's explanation, or that of the one named by `?decision=`. A POST reveals it."""
    claim = explained_by(claim)
    wanted = request.GET.get("decision", str(claim.sequence))
    decision = next((each for each in claim.decisions.all() if str(each.sequence) == wanted), None)
    if not decision or not reading.can_be_explained(decision, claim):
        raise Refused(reading.why_none(claim) or "That decision has no explanation of benefits.")
    if revealed := request.method == "POST":
        _admit(request, claim, AccessEvent.Action.REVEAL, f"Explanation of benefits of {str(claim).lower()}")
    [explanation] = reading.explanations([decision.pk], revealed)
    context = {
        **admin.site.each_context(request),  # For the scripts that leave an idle page.
        "title": f"Explanation of benefits, {str(claim).lower()}",
        "back": url_of(claim),
        "each": explanation,
        "is_masked": MASK in "".join([explanation.patient.name, *explanation.patient.address]),
        "may_reveal": rights.holds(request.user, rights.REVEAL, claim.company),
    }
    return render(request, f"{TEMPLATES}/page.html", _letterhead(request, claim.company) | context)


def run_download(request: HttpRequest, run: PaymentRun) -> StreamingHttpResponse:
    """One HTML file that needs no other, in which each explanation starts a printed page."""
    require(request, "claims.view_claim")
    if not is_final(run):
        raise Refused("A payment run's explanations of benefits are ready once its 835s are made.")
    title = f"Explanations of benefits of {str(run).lower()}"
    _admit(request, run, AccessEvent.Action.DOWNLOAD, title)
    shared = _letterhead(request, run.company) | {"title": title, "setting_url": ""}
    headers = saved_as(f"explanations-run-{run.pk}.html", "text/html; charset=utf-8")
    return StreamingHttpResponse(_document(run, shared), headers=headers)


def _document(run: PaymentRun, shared: dict[str, Any]) -> Iterator[str]:
    yield render_to_string(f"{TEMPLATES}/start.html", shared)
    count = unaddressed = 0
    for each in reading.of_run(run):
        count += 1
        unaddressed += not each.patient.address
        yield render_to_string(f"{TEMPLATES}/letter.html", shared | {"each": each})
    yield render_to_string(f"{TEMPLATES}/end.html", {"count": count, "unaddressed": unaddressed})


def _admit(request: HttpRequest, of: Claim | PaymentRun, action: AccessEvent.Action, subject: str) -> None:
    require(request, rights.REVEAL, on=of.company)
    log.record(action, subject, of.company, request.user.get_username(), [of, *people.mentions_of(of)])


def _letterhead(request: HttpRequest, company: Company) -> dict[str, Any]:
    payer = payer_as_set(company.pk)
    return {
        "payer": payer.name or company.name,
        "return_address": [payer.street, last_line(payer.city, payer.state, payer.postal_code)],
        **appeals_of(request, company),
    }


def appeals_of(request: HttpRequest, company: Company) -> dict[str, str]:
    """The company's text on appeals and, for a user who may write it, where to do so."""
    setting = SystemSetting.objects.filter(company=company, name=APPEALS.name).first()
    url = url_of(setting) if setting and request.user.has_perm("engine.change_systemsetting") else ""
    if not url and request.user.has_perms(["claims.view_paymentrun", APPROVE_RIGHT]):
        url = f"{reverse('admin:claims_paymentrun_set_up')}#appeals{company.pk}"
    return {"appeals": setting.value if setting else "", "setting_url": url}
