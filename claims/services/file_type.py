"""837 files as a type of received file: what counts as a repeat, how the outcome is told, and what is sent back."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from claims.models import N837, Acknowledgment, ClaimFile, Remittance
from claims.rules.x12.checking.whole_file import Faults, Totals, error_json, outcome_json, outcome_lines
from claims.services import retention
from claims.services.adjudication import job as adjudication
from claims.services.loading import reports
from claims.services.loading.admitting import Admit
from claims.services.loading.context import ACCEPTED, NOT_LOADED, PENDING, REJECTED, company_key
from claims.services.loading.conversion import CONVERSION
from claims.services.loading.conversion import JOB as CONVERSION_JOB
from claims.services.loading.kind import LOAD
from claims.services.remittance.by_hand import unsent
from engine import bulk
from engine.errors import Refused
from engine.files.drops.folders import Outgoing
from engine.files.file_types import FileType, Print, Submission
from engine.files.options import Day, Offer, Option, Switch
from engine.files.statuses import CANCELLED, COMPLETED, OPEN_STATUSES, REFUSED, Status, counted
from engine.files.storage import chunks_of
from engine.models import Company, DropFolder, Run
from engine.models.jobs import job_in_words
from engine.runs import lifecycle

_LOADED = COMPLETED & ~Q(run__stage=Admit.name)
SEND_REMITTANCES = Switch(
    "remittances",
    "Send remittances",
    "The outbound folder gets the company's new 835s, for every payee. Only one of the company's folders can.",
    default=True,
)


class DateReceived(Day):
    """The form refuses a future date, as a slip of the hand. The command takes one, with a caution."""

    def field(self, offer: Offer) -> forms.Field:
        field = super().field(offer)
        field.validators.append(_not_in_the_future)
        return field


def _not_in_the_future(received: date) -> None:
    if received > timezone.localdate():
        raise forms.ValidationError("This date is in the future.")


class ClaimFiles(FileType[ClaimFile]):
    model, kind, reply_model = ClaimFile, LOAD, Acknowledgment
    label, command = "Claim files", "claims"
    help = "An X12 837 of professional, institutional or dental claims."
    options = [DateReceived("received", "Date received", "By default, today.")]
    outcomes = (ACCEPTED, REJECTED, NOT_LOADED, PENDING)
    statuses = [
        Status("completed", _LOADED & Q(has_errors=False), "success"),
        Status("completed_with_errors", _LOADED & Q(has_errors=True) & counted(ACCEPTED)),
        Status("completed_with_errors", _LOADED & Q(has_errors=True) & ~counted(ACCEPTED), "failed"),
        Status("refused", REFUSED, "failed"),
        *OPEN_STATUSES,
        Status("already_loaded", COMPLETED & Q(run__stage=Admit.name)),
        Status("cancelled", CANCELLED),
    ]

    def columns(self, company: Company, options: dict[str, Any]) -> dict[str, Any]:
        return {"company": company, "received": options["received"] or timezone.localdate()}

    def guard(self, file: ClaimFile, company: Company) -> str:
        return company_key(company.pk)

    def find_repeat(self, file: ClaimFile, company: Company, actor: str) -> Submission[ClaimFile] | None:
        """Resume an unfinished file with these contents. The run finds repeats of finished ones, by interchange."""
        same = "stored_id IN (SELECT id FROM engine_storedfile WHERE size = %s AND sha256 = %s)"
        copies = bulk.objects(
            ClaimFile, f"WHERE {same} AND company_id + 0 = %s", file.stored.size, file.stored.sha256, company.pk
        )
        earlier = next(filter(_is_unfinished, sorted(copies, key=attrgetter("pk"))), None)
        if earlier is None:
            return None
        for run in super().runs(earlier):
            if run.status == Run.Status.CANCELLED:
                lifecycle.retry(run, actor)
        return Submission(earlier, resumed=True)

    def caution(self, file: ClaimFile) -> str:
        if file.received > timezone.localdate():
            return f"The date received, {file.received}, is in the future. Filing limits count up to it."
        return ""

    def runs(self, file: ClaimFile) -> Iterator[Run]:
        for run in super().runs(file):
            yield run
            if run.kind == CONVERSION.name:
                yield from filter(None, (earlier.conversion for earlier in _unadjudicated_up_to(file)))
        if run.kind == adjudication.ADJUDICATION.name and run.status == Run.Status.COMPLETED:
            yield file.run  # So that the progress bar ends on a count of all the file's claims.

    def why_stopped(self, file: ClaimFile) -> str:
        for earlier in _unadjudicated_up_to(file):
            if earlier.conversion is None:
                return _waiting_for(CONVERSION_JOB.name, earlier)
            if why := self.why_run_stopped(earlier.conversion):
                return why
            if earlier == file and earlier.conversion.status == Run.Status.COMPLETED:
                return _waiting_for(adjudication.JOB.name, file)
        return self.why_run_stopped(file.adjudication or file.run)

    def has_errors(self, file: ClaimFile) -> bool:
        return file.has_errors

    def outcome_is_personal(self, file: ClaimFile) -> bool:
        return file.has_errors or file.rows.filter(faults__isnull=False).exists()

    def notices(self, file: ClaimFile) -> list[str]:
        return reports.notices(file)

    def details(self, file: ClaimFile) -> dict[str, Any]:
        errors, warnings = ((error_json(*found) for found in _faults(file, warnings=each)) for each in (False, True))
        return outcome_json(_totals(file), errors, warnings)

    def print_outcome(self, file: ClaimFile, write: Print, say: Print) -> None:
        faults = chain(_faults(file, warnings=False), _faults(file, warnings=True))
        for line in outcome_lines(faults, _totals(file), file.name):
            write(line)
        decided = sorted(file.adjudication.counts.items()) if file.adjudication else []
        outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in decided)
        write(self.headline(file) + (outcomes and f" Claims: {outcomes}."))

    def replies(self, file: ClaimFile) -> QuerySet[Acknowledgment]:
        """An interchange that came before is answered with the acknowledgments that it got then."""
        if file.run.status != Run.Status.COMPLETED:
            return Acknowledgment.objects.none()
        return Acknowledgment.objects.filter(Q(file=file) | Q(interchange__in=file.interchanges.values("repeats")))

    def finished(self, before: datetime) -> Q:
        return retention.finished(before)

    def folder_options(self) -> Sequence[Option]:
        return [SEND_REMITTANCES]

    def check_folder(self, folder: DropFolder) -> None:
        others = DropFolder.objects.filter(company=folder.company, kind=folder.kind).exclude(pk=folder.pk or 0)
        for other in others.exclude(outbound=""):
            if folder.outbound and _sends_remittances(folder) and _sends_remittances(other):
                raise Refused(f"Remittances already go to {other.outbound}. Clear “Send remittances” here or there.")

    def outgoing(self, folder: DropFolder) -> Iterator[Outgoing]:
        yield from super().outgoing(folder)
        if _sends_remittances(folder):
            free = unsent(Remittance.objects.filter(company=folder.company_id))
            for remittance in free.filter(made_at__gte=folder.outbound_since).select_related("stored").order_by("pk"):
                take = partial(free.filter(pk=remittance.pk).update, written_at=Now())
                content = chunks_of(remittance.stored)
                yield Outgoing("remittance", remittance.pk, str(remittance), content, take, [remittance])

    def is_trial(self, run: Run) -> bool:
        rows = N837.objects.filter(file__run=run)
        return rows.exists() and not rows.exclude(unpayable=N837.Unpayable.TEST).exists()


def _is_unfinished(file: ClaimFile) -> bool:
    if file.adjudication:
        return file.adjudication.status != Run.Status.COMPLETED
    return file.to_adjudicate or file.run.status in Run.OPEN


def _sends_remittances(folder: DropFolder) -> bool:
    return bool(folder.options.get(SEND_REMITTANCES.name, SEND_REMITTANCES.default))


def _waiting_for(job: str, file: ClaimFile) -> str:
    return f"The claims of file {file.pk} are waiting for the job “{job_in_words(job)}”, which is switched off."


def _unadjudicated_up_to(file: ClaimFile) -> list[ClaimFile]:
    """The files that this one's adjudication waits on: it starts once this file and those before it are converted."""
    files = ClaimFile.objects.filter(company=file.company_id, to_adjudicate=True)
    if not files.filter(pk=file.pk).exists():
        return []
    return list(files.filter(run__receipt__lte=file.run.receipt).order_by("run__receipt"))


def _faults(file: ClaimFile, *, warnings: bool) -> Faults:
    return ((fault, row.patient_control if row else None) for fault, row in reports.faults_in(file, warnings))


def _totals(file: ClaimFile) -> Totals:
    accepted, rejected = (file.run.counts.get(outcome, 0) for outcome in (ACCEPTED, REJECTED))
    return Totals(claims=accepted + rejected, rejected=rejected, charged=file.charged, service_lines=file.service_lines)


CLAIM_FILES = ClaimFiles()
