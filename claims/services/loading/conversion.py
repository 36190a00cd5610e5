"""X12BatchEDIProcessor: the job that turns waiting N837 rows into claims."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver

from claims.models import N837, Claim, ClaimFile, ServiceLine
from claims.rules.adjudication.comparing import billing_provider
from claims.rules.x12.values import ClaimFields
from claims.services.adjudication import job as adjudication
from claims.services.loading.context import ACCEPTED, BATCH_SIZE, CONDITIONS, assign_to_agents, file_of
from claims.services.loading.editions import with_fields
from engine import bulk, rows
from engine.jobs import job_types, routing
from engine.jobs.job_types import RoutedJobType
from engine.models import Company, Run
from engine.runs import lifecycle, stages
from engine.runs.kinds import Done, Kind, Stage, Work
from engine.runs.leases import Lease
from engine.system_settings import Setting

WAITING, CONVERTED = "waiting", "converted"  # A run's counts, of rows.
UNDECIDED = {"status": Claim.Status.NEW.value, "sequence": 0, "paid": 0, "pend_reason": "", "pend_detail": ""}
# A claim's columns: those that it copies from its row, those that a batch's claims share, and those of `_billed`.
CLAIM_COLUMNS = (
    *("row_id", "number", "patient_control", "charged", "unpayable"),
    *("type", "company_id", "received", "batch_id", *UNDECIDED),
    *("billing_npi", "payee", "frequency", "names_claim", "prior_payers_paid"),
    *("insured", "group_number", "birth_date", "first_name"),
)
LINE_COLUMNS = (
    *("claim_id", "number", "code", "modifiers", "revenue_code"),
    *("units", "charged", "date", "prior_payers_paid"),
)


class Converted(NamedTuple):
    """The columns by which claims are listed, searched and matched. Rules read `ClaimFields`, not these."""

    claims: list[bulk.Row]
    lines: list[bulk.Row]


class Convert(Stage[Converted]):
    name, label = "convert", "Converting rows to claims"

    def batches(self, run: Run) -> Iterator[Work]:
        accepted = N837.objects.filter(file=run.subject_id, status=N837.Status.ACCEPTED)
        numbers = accepted.order_by("number").values_list("number", flat=True)
        return assign_to_agents(JOB.name, run.subject_id, numbers.iterator(), BATCH_SIZE.get())

    def compute(self, lease: Lease) -> Converted:
        file, batch = file_of(lease.run), lease.batch
        assert batch.facts
        [claim_type] = batch.facts["claim_type"]
        shared = (claim_type, file.company_id, str(file.received), batch.pk, *UNDECIDED.values())
        numbers = batch.payload["items"][batch.part]
        in_list, listed = bulk.one_of(numbers)
        converted = Converted([], [])
        # Without BETWEEN, PostgreSQL reads the whole file for each batch if its statistics do not know the file.
        found = bulk.select(
            'SELECT id, number, patient_control, charged, unpayable, fields FROM "N837"'
            f" WHERE file_id = %s AND number BETWEEN %s AND %s AND number {in_list}",
            *(file.pk, min(numbers, default=0), max(numbers, default=0), listed),
        )
        for row, fields in with_fields(found):
            converted.claims.append((*row, *shared, *_billed(fields)))
            converted.lines.extend(_lines(row[0], fields))
        return converted

    def store(self, lease: Lease, result: Converted) -> Done:
        bulk.insert(Claim, CLAIM_COLUMNS, result.claims)
        bulk.insert(ServiceLine, LINE_COLUMNS, result.lines)
        return Done({WAITING: -len(result.claims), CONVERTED: len(result.claims)})


def _claim_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def _billed(fields: ClaimFields) -> bulk.Row:
    return (
        fields.provider.id,
        billing_provider(fields),
        fields.frequency[:1],
        _claim_number(fields.original_claim.strip()),
        fields.prior_payers_paid,
        fields.subscriber.id,
        fields.group,
        fields.patient.birth_date,
        fields.patient.first,
    )


def _lines(claim_id: int, fields: ClaimFields) -> Iterator[bulk.Row]:
    for number, line in enumerate(fields.lines, 1):
        yield (
            claim_id,
            number,
            line.code,
            " ".join(line.modifiers),
            line.revenue_code and line.revenue_code.zfill(4),
            line.units,
            line.charged,
            line.date or fields.statement_from or None,
            line.prior_payers_paid,
        )


class ConversionKind(Kind):
    """Converts one file's rows. If the run is cancelled, unconverted rows stay waiting until the run is retried."""

    name, label = "conversion", "Conversion of a claim file"
    stages = (Convert(),)


@transaction.atomic(savepoint=False)
def start_for(file_id: int) -> None:
    [file] = bulk.by_key(ClaimFile, file_id, lock=True)
    if file.to_adjudicate and file.conversion_id is None:
        bulk.follow(file, "run", "company")
        load, title = file.run, f"Claims of {file.name}"
        with lifecycle.starting(CONVERSION, load.company, file, title, JOB.name, parent=load) as run:
            run.counts, file.conversion = {WAITING: load.counts[ACCEPTED]}, run
            rows.save(file, ["conversion"])


@receiver(stages.ended)
def _start_adjudication(run: Run, **_: Any) -> None:
    if run.kind == CONVERSION.name and run.status == Run.Status.COMPLETED and job_types.begin(adjudication.JOB.name):
        adjudication.start_for(run.company_id, just_converted=run.subject_id)


def waiting_rows(file: ClaimFile) -> int:
    """How many of a loaded file's accepted rows are not claims yet."""
    return int(file.conversion.counts.get(WAITING, 0) if file.conversion else file.run.counts.get(ACCEPTED, 0))


def _start_for_waiting_files() -> None:
    files = ClaimFile.objects.filter(to_adjudicate=True, conversion=None)
    for file_id in list(files.order_by("run__receipt").values_list("pk", flat=True)):
        start_for(file_id)


def _backlog(companies: QuerySet[Company]) -> int:
    files = ClaimFile.objects.filter(to_adjudicate=True, company__in=companies)
    return sum(map(waiting_rows, files.select_related("run", "conversion").iterator()))


CONVERSION = ConversionKind()
JOB = RoutedJobType(
    name="X12BatchEDIProcessor",
    title="Make claims from 837 files",
    waits="Rows waiting",
    help="Makes a claim of each accepted row of an 837 file.",
    table="DetermineX12BatchAgentNumber",
    table_title="Where 837 rows become claims",
    agents=Setting(
        "NumberofAgentsN837",
        4,
        1,
        routing.MOST_AGENTS,
        "Agents that convert N837 rows to claims.",
        "Agents for 837 files",
    ),
    conditions=CONDITIONS,
    backlog=_backlog,
    start=_start_for_waiting_files,
    minutes=1,
    quick=True,
)
