"""CE_ProcessNewClaims: the job that adjudicates new claims, file by file in order of receipt."""

from collections import Counter
from collections.abc import Iterator
from itertools import starmap

from django.db import transaction
from django.db.models import Min, QuerySet
from django.db.models.functions import Now
from msgspec.structs import astuple

from claims.models import Claim, ClaimFile
from claims.rules.adjudication.pends import Pend
from claims.rules.adjudication.records import REPLACEMENT, VOID
from claims.services.adjudication import differences, matching, reading
from claims.services.adjudication.batch import AdjudicationBatch, keep_pend_reasons
from claims.services.adjudication.duplicates import ensure_namespace
from claims.services.adjudication.other_members import linked_households
from claims.services.loading.context import ACCEPTED, BATCH_SIZE, CONDITIONS, PENDING, assign_to_agents, file_of
from engine import bulk, rows
from engine.jobs import routing
from engine.jobs.job_types import RoutedJobType
from engine.models import Batch, Run
from engine.runs import guards, lifecycle
from engine.runs.kinds import Counts, Done, Kind, Stage, Work
from engine.runs.leases import Lease, Stale
from engine.system_settings import Setting
from intake.rules.loading.family_groups import joined
from intake.services import covered

NEW = Claim.Status.NEW.value
CLAIMS_PER_MATCH = 4  # Times the batch size: finding a member costs far less than the rest.
# A file's new claims are sought either by their numbers or by their ordering keys, whose column is `lane`. The other
# condition is disguised, so that no statistics can lead the database to the wrong index.
_NEW_IN_RANGE = f"company_id = %s AND number BETWEEN %s AND %s AND status || '' = '{NEW}'"
_NEW_WITH_KEYS = f"company_id = %s AND status = '{NEW}' AND number + 0 BETWEEN %s AND %s AND lane"
_TO_ADJUDICATE = """SELECT id FROM claims_claimfile WHERE company_id = %s AND to_adjudicate
    ORDER BY (SELECT receipt FROM engine_run WHERE id = run_id)"""
_END_OF_FILE = '(SELECT number FROM "N837" WHERE file_id = %s ORDER BY number {} LIMIT 1)'


def _key(company_id: int) -> str:
    return f"adjudication of company {company_id}"


def _numbers(run: Run) -> tuple[int, int]:
    """The first and last claim number of the run's file. A file's claims are numbered without a gap."""
    sql = f"SELECT {_END_OF_FILE.format('ASC')}, {_END_OF_FILE.format('DESC')}"
    [(first, last)] = bulk.select(sql, run.subject_id, run.subject_id)
    return first, last


def _new_claims(run: Run) -> QuerySet[Claim]:
    return Claim.objects.filter(company=run.company_id, number__range=_numbers(run), status=NEW)


class Wait(Stage[Run | None]):
    name, label = "wait", "Waiting for earlier files"
    ordered = True

    def batches(self, run: Run) -> list[Work]:
        """The engine itself waits for earlier claim files, so only an enrollment file calls for a batch."""
        return [Work()] if covered.has_open_load(run.company_id, before=_receipt_of_file(run)) else []

    def compute(self, lease: Lease) -> Run | None:
        return covered.unfinished_load(lease.run.company_id, before=_receipt_of_file(lease.run))

    def store(self, lease: Lease, result: Run | None) -> Done:
        return Done(back_to=self.name, after=result) if result else Done()


def _receipt_of_file(run: Run) -> int:
    bulk.follow(file := file_of(run), "run")
    return file.run.receipt


class FindMembers(Stage[list[bulk.Row]]):
    name, label = "members", "Finding members"

    def batches(self, run: Run) -> Iterator[Work]:
        (first, last), size = _numbers(run), BATCH_SIZE.get() * CLAIMS_PER_MATCH
        return (Work(min(size, last + 1 - start), {"first": start}) for start in range(first, last + 1, size))

    def compute(self, lease: Lease) -> list[bulk.Row]:
        first, company_id = lease.batch.payload["first"] + lease.batch.skip, lease.run.company_id
        columns = ", ".join(matching.Patient.__struct_fields__)
        found = bulk.select_in_index_order(
            f"SELECT {columns} FROM claims_claim WHERE {_NEW_IN_RANGE} ORDER BY number",
            *(company_id, first, first + lease.batch.size - 1),
        )
        patients = list(starmap(matching.Patient, found))
        matches = zip(patients, matching.find_members(company_id, patients), strict=True)
        return [(*astuple(match), match.household or -patient.row_id, patient.row_id) for patient, match in matches]

    def store(self, lease: Lease, result: list[bulk.Row]) -> Done:
        ensure_namespace(lease.run.company_id)
        bulk.update(Claim, [*matching.Match.__struct_fields__, "ordering_key"], result)
        return Done()

    def discard(self, batch: Batch) -> Counts:
        return _pend(_new_claims(batch.run).filter(number=batch.payload["first"] + batch.skip))


class Adjudicate(Stage[AdjudicationBatch]):
    """Decides a file's new claims. A batch's items are families, each named by the number of its first claim."""

    name, label = "adjudicate", "Adjudicating families"

    def batches(self, run: Run) -> Iterator[Work]:
        if sum(run.counts.values()) > BATCH_SIZE.get():
            bulk.refresh_statistics(Claim)
        first, last = _numbers(run)
        _link_families(run.company_id, first, last)
        counting = f"SELECT COUNT(*), COUNT(DISTINCT lane) FROM claims_claim WHERE {_NEW_IN_RANGE}"
        [(claims, families)] = bulk.select(counting, run.company_id, first, last)
        families_in_a_batch = max(1, BATCH_SIZE.get() * families // max(1, claims))
        firsts = _new_claims(run).values("ordering_key").annotate(first=Min("number")).order_by("first")
        numbers = firsts.values_list("first", flat=True).iterator()
        return assign_to_agents(JOB.name, run.subject_id, numbers, families_in_a_batch)

    def compute(self, lease: Lease) -> AdjudicationBatch:
        company_id, numbers = lease.run.company_id, _numbers(lease.run)
        in_list, firsts = bulk.one_of(lease.batch.payload["items"][lease.batch.part])
        # As a subquery, PostgreSQL would run this for each new claim whenever its statistics know of none.
        found = bulk.select(
            f"SELECT lane FROM claims_claim WHERE company_id = %s AND number {in_list}", company_id, firsts
        )
        _, keys = bulk.one_of([key for (key,) in found])
        to_decide = reading.read_claims(f"{_NEW_WITH_KEYS} {in_list}", company_id, *numbers, keys)
        adjudicated = AdjudicationBatch(company_id, to_decide, lease.guard_all)
        for claim in to_decide:
            adjudicated.decide(claim)
        return adjudicated

    def store(self, lease: Lease, result: AdjudicationBatch) -> Done:
        if result.is_stale():
            raise Stale
        result.store(JOB.name)
        differences.mark_after_reversals(result)
        return Done({PENDING: -len(result.outcomes), **Counter(result.outcomes)})

    def discard(self, batch: Batch) -> Counts:
        claims = _new_claims(batch.run)
        keys = claims.filter(number__in=batch.payload["items"][batch.part]).values("ordering_key")
        return _pend(claims.filter(ordering_key__in=keys))


def _link_families(company_id: int, first: int, last: int) -> None:
    """Give two families one ordering key if a claim of one voids, replaces or is paid after one of the other."""
    new = f"FROM claims_claim WHERE {_NEW_IN_RANGE}"
    taking_back = f"frequency IN ('{VOID}', '{REPLACEMENT}') AND names_claim IS NOT NULL"
    named = bulk.select(f"SELECT lane, names_claim {new} AND {taking_back}", company_id, first, last)
    in_list, numbers = bulk.one_of({number for _, number in named})
    originals = dict(
        bulk.select(
            f"SELECT number, COALESCE(household, -row_id) FROM claims_claim WHERE company_id = %s AND number {in_list}",
            *(company_id, numbers),
        )
    )
    links = [(key or 0, originals[number]) for key, number in named if number in originals]
    if roots := joined([*links, *linked_households(company_id, first, last)]):
        moving = bulk.select(
            f"SELECT lane, row_id FROM claims_claim WHERE {_NEW_WITH_KEYS} {in_list}",
            *(company_id, first, last, bulk.one_of(roots)[1]),
        )
        bulk.update(Claim, ["ordering_key"], [(roots[key], pk) for key, pk in moving])


def _pend(claims: QuerySet[Claim]) -> Counts:
    detail = "Sluice failed on this claim or another of its family. That is no reason to deny it: adjudicate it again."
    keep_pend_reasons((pk, Pend.INTERNAL_ERROR) for pk in claims.values_list("pk", flat=True))
    pended = claims.update(
        status=Claim.Status.PENDED, pend_reason=Pend.INTERNAL_ERROR, pend_detail=detail, pended_at=Now()
    )
    return {PENDING: -pended, Claim.Status.PENDED.value: pended}


class AdjudicationKind(Kind):
    """Adjudicates one file's claims. If the run is cancelled, undecided claims stay new until the run is retried."""

    name, label = "adjudication", "Adjudication of a claim file"
    exceptions = ("pended",)
    stages = (Wait(), FindMembers(), Adjudicate())

    def resume(self, run: Run) -> Done:
        run.receipt = lifecycle.next_receipt()
        return Done(back_to=Wait.name)


@transaction.atomic(savepoint=False)
def start_for(company_id: int, just_converted: int | None = None) -> None:
    """Start adjudicating a company's converted files in order of receipt, up to the first that is unconverted.

    `just_converted` is the id of a file whose conversion completes in this transaction.
    """
    key = _key(company_id)
    guards.take([key])
    for (file_id,) in bulk.select(_TO_ADJUDICATE, company_id):
        [file] = bulk.by_key(ClaimFile, file_id)
        bulk.follow(file, "run")
        bulk.follow(file, "conversion", "company")
        conversion, title = file.conversion, f"Adjudication of {file.name}"
        if not conversion or (conversion.status != Run.Status.COMPLETED and file.pk != just_converted):
            break
        with lifecycle.starting(ADJUDICATION, conversion.company, file, title, JOB.name, key, parent=conversion) as run:
            run.counts, file.adjudication, file.to_adjudicate = {PENDING: file.run.counts[ACCEPTED]}, run, False
            rows.save(file, ["adjudication", "to_adjudicate"])


def _start_for_all() -> None:
    for company_id in sorted(set(ClaimFile.objects.filter(to_adjudicate=True).values_list("company", flat=True))):
        start_for(company_id)


ADJUDICATION = AdjudicationKind()
JOB = RoutedJobType(
    name="CE_ProcessNewClaims",
    title="Adjudicate new claims",
    waits="Claims waiting",
    help="Adjudicates new claims, each family's in order of receipt.",
    backlog=lambda companies: Claim.objects.filter(status=NEW, company__in=companies).count(),
    start=_start_for_all,
    minutes=1,
    quick=True,
    table="DetermineAdjudicationAgentNumber",
    table_title="Where claims are adjudicated",
    agents=Setting(
        "NumberofAgentsforAdjudication",
        4,
        1,
        routing.MOST_AGENTS,
        "Agents that adjudicate claims.",
        "Agents for adjudication",
    ),
    conditions=CONDITIONS,
)
