"""Remitting with nobody at a page: the command's and the job's way to a payment run, and writing 835s to a folder."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from django.db import connection, transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from claims.models import Claim, PaymentRun, Provider, Remittance
from claims.services.reference.providers import billed_tax_id
from claims.services.remittance import payment_runs
from claims.services.remittance.issuing import RIGHT
from claims.services.remittance.planning import unremitted
from engine import bulk, terminal, test_hooks
from engine.access import log
from engine.errors import Refused
from engine.files import storage
from engine.jobs import job_types
from engine.models import AccessEvent, Company, Run, SystemSetting
from engine.system_settings import CompanySetting
from formats.money import amount
from intake.models import GroupCustomer

FILES_PER_READ = 100
SCHEDULE_APPROVES = CompanySetting(
    "ScheduledRunsApprove",
    "yes or no",
    lambda typed: typed.lower() if typed.lower() in ("yes", "no") else "",
    "With yes, the job RemitClaims approves the payment runs that it prepares. Only a superuser can change this.",
    for_superusers=True,
    title="Scheduled payment runs approve themselves",
)
_TAKE = "UPDATE claims_remittance SET written_at = %s WHERE id = %s AND written_at IS NULL RETURNING id"


def start(company: Company, actor: str, group: GroupCustomer | None = None) -> Run | None:
    """Prepare and approve a payment run, or give None if there is nothing to remit."""
    return payment_runs.prepare_and_approve(company, actor, group)


def unfinished(company: Company) -> Run | None:
    runs = Run.objects.filter(status__in=Run.OPEN, key=payment_runs.run_key(company.pk))
    return runs.order_by("receipt").first()


def held_back(company: Company, group: GroupCustomer | None = None) -> QuerySet[Claim]:
    """One waiting claim of each provider that a payment run could not pay, and that is still not listed."""
    left_out = PaymentRun.objects.filter(company=company, waiting__gt=0).values_list("unlisted", flat=True)
    npis = Claim.objects.filter(pk__in=set(chain.from_iterable(left_out))).values("billing_npi")
    owed = unremitted(company.pk).filter(Q(group=group) if group else Q(), paid__gt=0, claim__billing_npi__in=npis)
    listed = Provider.objects.filter(company=company, npi=OuterRef("billing_npi"), tax_id=OuterRef("tax_id"))
    claims = Claim.objects.filter(pk__in=owed.values("claim")).annotate(tax_id=billed_tax_id()).filter(~Exists(listed))
    rows = claims.order_by("-number").values_list("billing_npi", "tax_id", "pk")
    first_of_each = {(npi, tax_id): pk for npi, tax_id, pk in rows}
    return Claim.objects.filter(pk__in=first_of_each.values()).order_by("number")


def _schedule_approves(*company_ids: int) -> bool:
    """Whether a scheduled run approves for any of these companies."""
    return SystemSetting.objects.filter(company__in=company_ids, name=SCHEDULE_APPROVES.name, value="yes").exists()


def _at_stake(only: Company | None = None) -> dict[str, int | str]:
    """What the job would pay. A run that it only prepares pays nothing until a person approves it."""
    sizes: dict[str, int | str] = {}
    for company in [only] if only else Company.objects.all():
        if _schedule_approves(company.pk):
            owed = unremitted(company.pk).aggregate(claims=Count("claim", distinct=True), cents=Sum("paid", default=0))
            sizes |= {f"Claims of {company}": owed["claims"], f"To pay for {company}": amount(owed["cents"])}
    return sizes


def _run_job(only: Company | None = None) -> None:
    """Prepare a run for each company. One that has not set its payer is reported, and holds up no other."""
    refusals = []
    for company in [only] if only else Company.objects.all():
        try:
            with suppress(payment_runs.Busy):
                (start if _schedule_approves(company.pk) else payment_runs.prepare)(company, JOB.name)
        except Refused as refusal:
            refusals.append(str(refusal))
    if refusals:
        raise Refused(" ".join(refusals))


def write_out(company: Company, folder: Path, group: GroupCustomer | None = None) -> Iterator[Remittance]:
    """Write each 835 that has not left yet, by a command or by a drop folder."""
    unwritten = Remittance.objects.filter(company=company, written_at=None)
    if group:
        unwritten = unwritten.filter(Q(group=group) | Q(payment_run__group=group))
    while page := list(unwritten.select_related("stored").order_by("pk")[:FILES_PER_READ]):
        # Both are committed first, since a kill can leave a file written and not noted.
        log.record(AccessEvent.Action.EXPORT, "835 files", company, terminal.actor(), page)
        unwritten.filter(pk__in=[each.pk for each in page]).update(for_command=True)
        for remittance in page:
            with transaction.atomic():
                # Of two commands, one gets the row. If it is killed before the commit, the next writes the same file.
                if not bulk.select(_TAKE, connection.ops.adapt_datetimefield_value(timezone.now()), remittance.pk):
                    continue
                _export(remittance, folder / str(remittance))
                test_hooks.reach("exported")
            yield remittance


def _export(remittance: Remittance, path: Path) -> None:
    """Write an 835, but never over a different file: after a restore from backup, control numbers are reused."""
    with suppress(OSError), path.open("rb") as found:
        if hashlib.file_digest(found, "sha256").hexdigest() != remittance.stored.sha256:
            raise Refused(f"{path} is there already, and is not this 835. Move it away, and remit again.")
    storage.export(remittance.stored, path)


JOB = job_types.JobType(
    name="RemitClaims",
    title="Prepare payment runs",
    waits="Claims to remit",
    help="Prepares a payment run. It approves the run too, if the company's setting ScheduledRunsApprove is yes.",
    backlog=lambda companies: unremitted(*companies.values_list("pk", flat=True)).count(),
    start=_run_job,
    at_stake=_at_stake,
    minutes=24 * 60,
    starts_on=False,
    parameter=job_types.Choice("Company", Company.objects.all, company_field="pk"),
    rights=(RIGHT,),
    rights_in=lambda company_ids: (payment_runs.APPROVE_RIGHT,) if _schedule_approves(*company_ids) else (),
)
