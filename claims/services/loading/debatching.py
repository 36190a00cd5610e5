"""The Debatch stage: checks each claim of a file, and stores it as an N837 row."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple, cast

from msgspec import json

from claims.models import N837, LooseFault, TransactionSet
from claims.rules.x12.checking.checker import check
from claims.rules.x12.fields import read_fields
from claims.rules.x12.values import (
    CheckedClaim,
    ClaimFields,
    ClaimType,
    Finding,
    InterchangeEnvelope,
    SetEnvelope,
    is_rejected,
)
from claims.services.loading.context import ACCEPTED, BATCH_SIZE, PENDING, REJECTED, TakenSet, file_of, sets_by_id
from claims.services.loading.editions import as_stored
from engine import bulk
from engine.files.storage import open_stored
from engine.models import Batch
from engine.runs.kinds import Counts, Done, Stage, Work
from engine.runs.leases import Lease
from formats.batching import packed

DISCARDED = Finding("ST", "", "", "", "invalid", "Checking a part of this set kept failing, and staff discarded it.")
COLUMNS = (
    *("file_id", "set_id", "number", "position", "line", "patient_control", "charged", "service_lines"),
    *("unpayable", "status", "fields", "blocks", "faults"),
)


class RangeToCheck(NamedTuple):
    """One claim range of a set, as a batch's payload has it. Each claim is an item, and an empty range is one item."""

    set_id: int
    range_number: int  # Its place in the set's `claim_ranges`.
    first_number: int
    claims: int


@dataclass
class Rows:
    file_id: int
    rows: list[bulk.Row] = field(default_factory=list)
    loose: list[LooseFault] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    charged: int = 0
    service_lines: int = 0

    def add(self, found: TakenSet, number: int, claim: CheckedClaim) -> None:
        outcome = REJECTED if is_rejected(claim.faults) else ACCEPTED
        envelope, interchange = found.envelope, found.interchange
        delimiters, claim_type = interchange["delimiters"], cast(ClaimType, envelope["claim_type"])
        fields = read_fields(claim_type, claim.blocks, delimiters, envelope.get("transaction_type", ""))
        row = (
            self.file_id,
            found.id,
            number,
            claim.position,
            claim.line,
            claim.control,
            claim.charged,
            claim.service_lines,
            _unpayable(interchange, envelope, fields),
            outcome,
            as_stored(fields),
            json.encode(claim.blocks).decode(),
            bulk.as_json(claim.faults) if claim.faults else None,
        )
        self.rows.append(row)
        self.counts[outcome] += 1
        self.charged += claim.charged
        self.service_lines += claim.service_lines

    def store(self) -> Counts:
        bulk.insert(N837, COLUMNS, self.rows)
        LooseFault.objects.bulk_create(self.loose)
        bulk.execute(
            "UPDATE claims_claimfile SET charged = charged + %s, service_lines = service_lines + %s WHERE id = %s",
            *(self.charged, self.service_lines, self.file_id),
        )
        return {**self.counts, PENDING: -len(self.rows)}


class Debatch(Stage[Rows]):
    name, label = "debatch", "Checking claims"
    handed_over = True

    def compute(self, lease: Lease) -> Rows:
        bulk.follow(file := file_of(lease.run), "stored")
        rows, stream = Rows(file.pk), open_stored(file.stored)
        for found, part, places in _items(lease.batch):
            claims, loose = check(stream, found.claim_ranges[part.range_number][1], found.envelope_faults)
            if len(claims) != part.claims:
                raise AssertionError("The claim range has other claims than the split counted.")
            if places[0] == 0:
                rows.loose += [LooseFault(set_id=found.id, fault=fault) for fault in loose]
            for place in places if claims else ():
                rows.add(found, part.first_number + place, claims[place])
        return rows

    def store(self, lease: Lease, result: Rows) -> Done:
        return Done(result.store())

    def discard(self, batch: Batch) -> Counts:
        rows = Rows(batch.run.subject_id)
        for found, part, [place] in _items(batch):
            fault = DISCARDED.at("claim", found.envelope["position"], 0)
            if part.claims:
                rows.add(found, part.first_number + place, CheckedClaim(fault["position"], 0, "", 0, 0, [], [fault]))
            else:
                rows.loose.append(LooseFault(set_id=found.id, fault=fault))
        return rows.store()


def ranges_to_check(sets: Iterable[TransactionSet]) -> Iterator[Work]:
    """The stage's batches. Many senders put each claim in a set of its own, so a batch may span several sets."""
    for parts in packed(((part, max(part.claims, 1)) for part in _parts(sets)), BATCH_SIZE.get()):
        yield Work(sum(max(part.claims, 1) for part in parts), {"parts": parts})


def _parts(sets: Iterable[TransactionSet]) -> Iterator[RangeToCheck]:
    for found in sets:
        number = found.first_number or 0
        for range_number, (claims, _) in enumerate(found.claim_ranges):
            yield RangeToCheck(found.pk, range_number, number, claims)
            number += claims


def _items(batch: Batch) -> Iterator[tuple[TakenSet, RangeToCheck, list[int]]]:
    """The batch's claim ranges, each with the indexes of the claims that this batch has to work."""
    parts = [RangeToCheck(*part) for part in batch.payload["parts"]]
    items = [(part, place) for part in parts for place in range(max(part.claims, 1))][batch.part]
    sets = sets_by_id(part.set_id for part in parts)
    for part, its_items in groupby(items, key=lambda item: item[0]):
        yield sets[part.set_id], part, [place for _, place in its_items]


def _unpayable(interchange: InterchangeEnvelope, envelope: SetEnvelope, fields: ClaimFields) -> str:
    if interchange["header"][15] != "P":
        return N837.Unpayable.TEST.value
    if envelope["encounter"]:
        return N837.Unpayable.ENCOUNTER.value
    return N837.Unpayable.PREDETERMINATION.value if fields.predetermination else ""
