"""What the stages of a claim file's load share."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple, cast, get_args

import orjson

from claims.models import ClaimFile
from claims.rules.x12.values import ClaimType, Fault, GroupEnvelope, InterchangeEnvelope, SetEnvelope
from engine import bulk
from engine.jobs import routing
from engine.jobs.job_types import Condition
from engine.models import Run
from engine.runs.kinds import Work
from engine.system_settings import Setting

BATCH_SIZE = Setting("ClaimBatchSize", 2000, 1, 5000, "Claims in one batch. Adjudication keeps families whole.")
# A load's counts. The two in the middle are also the statuses of N837 rows.
PENDING, ACCEPTED, REJECTED, NOT_LOADED = "pending", "accepted", "rejected", "not_loaded"
CONDITIONS = {
    "submitter": Condition("Submitter's id or name"),
    "claim_type": Condition("Claim type", get_args(ClaimType)),
}

_TAKEN_SETS = """SELECT s.id, s.first_number, s.group_id, s.pieces, s.envelope, g.envelope, i.envelope
    FROM claims_transactionset s JOIN claims_functionalgroup g ON g.id = s.group_id
    JOIN claims_interchange i ON i.id = g.interchange_id WHERE {which} AND i.taken"""


class TakenSet(NamedTuple):
    """A stored transaction set whose claims are loaded from its file, with the envelopes around it."""

    id: int
    first_number: int
    group_id: int
    claim_ranges: list[list[Any]]
    envelope: SetEnvelope
    group: GroupEnvelope
    interchange: InterchangeEnvelope

    @property
    def numbers(self) -> range:
        """Its claims' numbers, rejected claims' too."""
        return range(self.first_number, self.first_number + claims_in(self.claim_ranges))

    @property
    def envelope_faults(self) -> list[Fault]:
        return [*self.interchange["faults"], *self.group["faults"], *self.envelope["faults"]]


def company_key(company_id: int) -> str:
    """The key under which a company's claim files are admitted and numbered in order of receipt."""
    return f"claims of company {company_id}"


def file_of(run: Run) -> ClaimFile:
    """The file of a load, a conversion or an adjudication."""
    return cast(ClaimFile, run.subject)


def claims_in(claim_ranges: Iterable[Sequence[Any]]) -> int:
    return sum(claims for claims, _ in claim_ranges)


def taken_sets(file_id: int) -> list[TakenSet]:
    """A file's sets, in order."""
    return _read_sets("i.file_id = %s", file_id)


def sets_by_id(ids: Iterable[int]) -> dict[int, TakenSet]:
    in_list, parameter = bulk.one_of(set(ids))
    return {found.id: found for found in _read_sets(f"s.id {in_list}", parameter)}


def _read_sets(which: str, parameter: object) -> list[TakenSet]:
    shared = cache(orjson.loads)  # Many sets have one group and one interchange.
    return [
        TakenSet(pk, first, group_id, orjson.loads(ranges), orjson.loads(own), shared(group), shared(interchange))
        for pk, first, group_id, ranges, own, group, interchange in sorted(
            bulk.select(_TAKEN_SETS.format(which=which), parameter)
        )
    ]


def assign_to_agents(job: str, file_id: int, numbers: Iterable[int], size: int) -> Iterator[Work]:
    """Cut a file's claim numbers, in order, into batches for a job's agents, each with one submitter and claim type."""
    sets = taken_sets(file_id)
    starts, facts = [found.first_number for found in sets], [_facts(found.envelope) for found in sets]
    return routing.assign(job, groupby(numbers, key=lambda number: facts[bisect_right(starts, number) - 1]), size)


def _facts(said: SetEnvelope) -> routing.Facts:
    return {"submitter": [said["submitter_id"], said["submitter_name"]], "claim_type": [said["claim_type"]]}
