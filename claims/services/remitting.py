"""Remittance: a run for a company, with a batch and an 835 for each payee."""

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple

from django.db import transaction
from django.db.models import F, Max, Min, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from claims.models import N837, Claim, Decision, Remittance
from claims.rules.remittance import Debt, Payee, Payment
from claims.rules.remittance_claims import Decided
from claims.services.loading.context import CONTROL_NUMBERS
from claims.services.payer import complete_payer
from engine import guards, jobs, kinds, points, runs, storage
from engine.errors import Refused
from engine.kinds import Counts, Done, Kind, Stage, Work
from engine.leases import Lease, Stale
from engine.models import Batch, Company, Run

DECISIONS_PER_READ = 500
DECIDED_COLUMNS = [
    *("outcome", "paid", "lines"),
    *("claim__number", "claim__patient_control", "claim__type", "claim__unpayable", "claim__row__fields"),
]


def unremitted(*company_ids: int) -> QuerySet[Decision]:
    """The + 0 keeps SQLite from going through every claim that the company has ever had."""
    return Decision.objects.alias(company=F("claim__company_id") + 0).filter(to_remit=True, company__in=company_ids)


class Draft(NamedTuple):
    remittance: Remittance
    decisions: QuerySet[Decision]
    file: BinaryIO


class Remit(Stage[Draft | None]):
    """A batch names its payee by a decision, since a payee's tax id may be an SSN."""

    name, label = "remit", "Writing an 835 for each payee"
    ordered = True

    def batches(self, run: Run) -> Iterator[Work]:
        spans = unremitted(run.company_id).values("payee").annotate(first=Min("pk"), last=Max("pk"))
        return (Work(1, span) for span in spans.order_by("first").values("first", "last"))

    def compute(self, lease: Lease) -> Draft | None:
        company_id, span = lease.run.company_id, lease.batch.payload
        payee = Decision.objects.values_list("payee", flat=True).get(pk=span["first"])
        lease.guard(f"payee {hashlib.sha256(payee.encode()).hexdigest()} of company {company_id}")
        decisions = unremitted(company_id).filter(payee=payee, pk__range=(span["first"], span["last"]))
        payment = Payment(_read(decisions, lease), _debt(company_id, payee))
        if not payment.claims:  # An earlier run has taken them.
            return None
        addressee, payer = _addressee(company_id, payee), complete_payer(lease.run.company)
        remittance = Remittance(
            company_id=company_id,
            run=lease.run,
            payee=payee,
            payee_name=addressee.name,
            npi=addressee.provider["id"],
            control=guards.reserve(CONTROL_NUMBERS, 1),
            claims=payment.claims,
            paid=payment.paid,
            brought_forward=payment.debt.cents,
            carried_forward=payment.carried_forward,
            made_at=timezone.now(),
        )
        file = TemporaryFile()  # noqa: SIM115
        for chunk in payment.write(payer, addressee, remittance.control, timezone.localtime(remittance.made_at)):
            file.write(chunk.encode("ascii"))
            lease.renew()
        return Draft(remittance, decisions, file)

    def store(self, lease: Lease, result: Draft | None) -> Done:
        if result is None:
            return Done()
        remittance, decisions, file = result
        with file:
            remittance.stored = storage.store(file, limit=sys.maxsize)
        remittance.save()
        # On PostgreSQL, a decision with a lower id than those that were read may have been committed since.
        if decisions.update(to_remit=False, remittance=remittance) != remittance.claims:
            raise Stale
        return Done({"remitted": remittance.claims})

    def discard(self, batch: Batch) -> Counts:
        """The payee's decisions wait for the next run."""
        return {}


def _read(decisions: QuerySet[Decision], lease: Lease) -> Iterator[Decided]:
    rows, last = decisions.order_by("pk").values_list("pk", *DECIDED_COLUMNS), 0
    while page := list(rows.filter(pk__gt=last)[:DECISIONS_PER_READ]):
        yield from (Decided._make(row[1:]) for row in page)
        last = page[-1][0]
        lease.renew()


def _debt(company_id: int, payee: str) -> Debt:
    latest = Remittance.objects.filter(company=company_id, payee=payee).order_by("pk").last()
    return Debt(latest.carried_forward, latest.control) if latest else Debt()


def _addressee(company_id: int, payee: str) -> Payee:
    """From the payee's latest claim. Test data must not redirect a payment."""
    claims = Claim.objects.filter(company=company_id, payee=payee).exclude(unpayable=N837.Unpayable.TEST)
    row = claims.latest("number").row
    return Payee(row.fields["provider"], row.set.group.interchange.envelope, row.set.group.envelope)


class RemittanceKind(Kind):
    """What a cancelled run leaves goes out with the next."""

    name, label = "remittance", "Remittance of a company's claims"
    stages = (Remit(),)

    def subject(self, run: Run) -> Company:
        return run.company

    def resume(self, run: Run) -> Done:
        run.receipt = runs.next_receipt()
        return Done()


def _key(company: Company) -> str:
    return f"remittance of company {company.pk}"


def start(company: Company, actor: str) -> Run | None:
    """None if there is nothing to remit."""
    if not unremitted(company.pk).exists():
        return None
    complete_payer(company)
    with runs.starting(REMITTANCE, company, f"Remittance for {company}", actor, _key(company)) as run:
        return run


def _start_for_all(only: Company | None = None) -> None:
    for company in [only] if only else Company.objects.all():
        if not Run.objects.filter(status__in=Run.OPEN, key=_key(company)).exists():
            start(company, JOB.name)


def write_out(company: Company, folder: Path) -> Iterator[Remittance]:
    """Write each 835 that no command has written yet."""
    unwritten = Remittance.objects.filter(company=company, written_at=None)
    while remittance := unwritten.order_by("pk").first():
        with transaction.atomic():
            # Of two commands, one gets the row. If it is killed before the commit, the next writes the same file.
            if not unwritten.filter(pk=remittance.pk).update(written_at=Now()):
                continue
            _export(remittance, folder / str(remittance))
            points.reach("exported")
        yield remittance


def _export(remittance: Remittance, path: Path) -> None:
    try:
        storage.export(remittance.stored, path)
    except OSError as error:
        raise Refused(f"{path} cannot be written: {error.strerror}. It is kept for the next time.") from error


def declare() -> None:
    kinds.register(REMITTANCE)
    jobs.declare(JOB)


REMITTANCE = RemittanceKind()
JOB = jobs.JobType(
    name="RemitClaims",
    help="Makes an 835 for each payee. Since it moves money, it is off until someone switches it on.",
    backlog=lambda companies: unremitted(*companies.values_list("pk", flat=True)).count(),
    start=_start_for_all,
    minutes=24 * 60,
    starts_on=False,
    parameter=jobs.Choice("Company", Company.objects.all, company_field="pk"),
    quick=True,
)
