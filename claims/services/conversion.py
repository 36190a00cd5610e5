"""X12BatchEDIProcessor: the job that turns waiting N837 rows into claims."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import orjson
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from claims.models import N837, Claim, ClaimFile, ServiceLine
from claims.rules.values import ClaimFields
from claims.services.adjudicating import job as adjudication
from claims.services.loading.context import BATCH_SIZE, CONDITIONS, facts_of_sets
from engine import bulk, jobs, routing, runs
from engine.jobs import RoutedJobType
from engine.kinds import Done, Kind, Stage, Work
from engine.leases import Lease
from engine.models import Company, Run
from engine.system_settings import Setting

WAITING, CONVERTED = N837.Status.WAITING.value, N837.Status.CONVERTED.value
CLAIM_COLUMNS = [
    *("row_id", "number", "patient_control", "charged", "unpayable"),
    *("billing_npi", "payee", "frequency", "names_claim", "others_paid"),
    *("insured", "group_number", "birth_date", "first_name"),
    *("type", "company_id", "received", "status", "batch_id", "sequence", "paid", "pend_reason", "pend_detail"),
]
LINE_COLUMNS = ["claim_id", "number", "code", "modifiers", "revenue_code", "units", "charged", "date", "others_paid"]


class Converted(NamedTuple):
    claims: list[bulk.Row]
    lines: list[bulk.Row]


class Convert(Stage[Converted]):
    name, label = "convert", "Converting rows to claims"

    def batches(self, run: Run) -> Iterator[Work]:
        file = ClaimFile.objects.get(conversion=run)
        facts = facts_of_sets(file)
        rows = file.rows.filter(status=WAITING).order_by("number").values_list("set", "number").iterator()
        hands = groupby(rows, key=lambda row: facts[row[0]])
        return routing.deal(JOB.name, ((same, map(itemgetter(1), some)) for same, some in hands), BATCH_SIZE.get())

    def compute(self, lease: Lease) -> Converted:
        file, batch = ClaimFile.objects.get(conversion=lease.run), lease.batch
        assert batch.facts
        [claim_type] = batch.facts["claim_type"]
        shared = (
            claim_type,
            file.company_id,
            file.received.isoformat(),
            Claim.Status.NEW.value,
            batch.pk,
            0,
            0,
            "",
            "",
        )
        among, numbers = bulk.one_of(batch.payload["items"][batch.part])
        converted = Converted([], [])
        for *row, text in bulk.select(
            'SELECT id, number, patient_control, charged, unpayable, fields FROM "N837"'
            f" WHERE file_id = %s AND number {among}",
            *(file.pk, numbers),
        ):
            fields = orjson.loads(text)
            converted.claims.append((*row, *_particulars(fields), *shared))
            converted.lines.extend(_lines(row[0], fields))
        return converted

    def store(self, lease: Lease, result: Converted) -> Done:
        bulk.insert(Claim, CLAIM_COLUMNS, result.claims)
        bulk.insert(ServiceLine, LINE_COLUMNS, result.lines)
        bulk.update(N837, ["status"], [(CONVERTED, claim[0]) for claim in result.claims])
        return Done({WAITING: -len(result.claims), CONVERTED: len(result.claims)})


def _particulars(fields: ClaimFields) -> bulk.Row:
    provider, patient, named = fields["provider"], fields["patient"], fields["original_claim"].strip()
    names_claim = int(named) if named.isascii() and named.isdigit() and len(named) < 19 else None
    return (
        *(provider["id"], provider["id"] or f"TIN {provider['tax_id']}", fields["frequency"][:1], names_claim),
        *(fields["others_paid"], fields["subscriber"]["id"], fields["group"], patient["birth_date"], patient["first"]),
    )


def _lines(claim_id: int, fields: ClaimFields) -> Iterator[bulk.Row]:
    for number, line in enumerate(fields["lines"], 1):
        codes = (line["code"], " ".join(line["modifiers"]), line["revenue_code"] and line["revenue_code"].zfill(4))
        day = line["date"] or fields["statement_from"] or None
        yield claim_id, number, *codes, line["units"], line["charged"], day, line["others_paid"]


class HandOn(Stage[None]):
    name, label = "hand on", "Handing them on"

    def compute(self, lease: Lease) -> None:
        return None

    def store(self, lease: Lease, result: None) -> Done:
        if jobs.begin(adjudication.JOB.name):
            adjudication.start_for(lease.run.company_id)
        return Done()


class ConversionKind(Kind):
    """Rows that a cancelled run leaves stay waiting until it is retried."""

    name, label = "conversion", "Conversion of a claim file"
    stages = (Convert(), HandOn())

    def subject(self, run: Run) -> ClaimFile:
        return ClaimFile.objects.get(conversion=run)


@transaction.atomic
def start_for(file_id: int) -> None:
    file = ClaimFile.objects.select_for_update(no_key=True).get(pk=file_id)
    if file.conversion_id is None and (waiting := file.rows.filter(status=WAITING).count()):
        with runs.starting(CONVERSION, file.company, f"Claims of {file.name}", JOB.name) as run:
            run.counts, file.conversion = {WAITING: waiting}, run
            file.save(update_fields=["conversion"])


def _start_for_waiting_files() -> None:
    has_rows = Exists(N837.objects.filter(file=OuterRef("pk"), status=WAITING))
    files = ClaimFile.objects.filter(has_rows, conversion=None, run__status=Run.Status.COMPLETED)
    for file_id in list(files.order_by("run__receipt").values_list("pk", flat=True)):
        start_for(file_id)


def _backlog(companies: QuerySet[Company]) -> int:
    loaded = N837.objects.filter(file__run__status=Run.Status.COMPLETED)
    return loaded.filter(status=WAITING, file__company__in=companies).count()


CONVERSION = ConversionKind()
JOB = RoutedJobType(
    name="X12BatchEDIProcessor",
    help="Turns waiting N837 rows into claims.",
    table="DetermineX12BatchAgentNumber",
    agents=Setting("NumberofAgentsN837", 4, 1, routing.MOST_AGENTS, "Agents that convert N837 rows to claims."),
    conditions=CONDITIONS,
    backlog=_backlog,
    start=_start_for_waiting_files,
    minutes=1,
    quick=True,
)
