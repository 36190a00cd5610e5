"""Taking a file apart: Split stores its envelopes and claim ranges, and Debatch checks and stores each claim."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from django.db.models import F

from claims.models import N837, ClaimFile, FunctionalGroup, Interchange, LooseFault, TransactionSet
from claims.rules.x12 import values
from claims.rules.x12.checking.checker import check
from claims.rules.x12.fields import read_fields
from claims.rules.x12.splitting.splitter import split
from claims.rules.x12.values import CheckedClaim, ClaimFields, Finding, InterchangeEnvelope, SetEnvelope, is_rejected
from claims.services.loading.context import (
    ACCEPTED,
    BATCH_SIZE,
    PENDING,
    REJECTED,
    envelope_faults,
    file_of,
    taken_sets,
)
from engine import bulk
from engine.errors import refusal
from engine.files.storage import open_stored
from engine.models import Batch, Run
from engine.runs.kinds import Counts, Done, Stage, Work
from engine.runs.leases import Lease
from formats.batching import packed
from formats.errors import FormatError

ROW_WAITING, ROW_REJECTED = N837.Status.WAITING.value, N837.Status.REJECTED.value
DISCARDED = Finding("ST", "", "", "", "invalid", "Checking a part of this set kept failing, and staff discarded it.")


class Split(Stage[list[values.Interchange]]):
    name, label = "split", "Reading the envelopes"

    def compute(self, lease: Lease) -> list[values.Interchange]:
        file = file_of(lease.run)
        try:
            return split(open_stored(file.stored), BATCH_SIZE.get(), lease.renew)
        except FormatError as error:
            raise refusal(file.name, error) from None

    def store(self, lease: Lease, result: list[values.Interchange]) -> Done:
        file = file_of(lease.run)
        file.interchanges.all().delete()  # A retried file is read afresh.
        interchanges, groups, sets = [], [], []
        for envelope, its_groups in result:
            isa = envelope["header"]
            names = {"sender": f"{isa[5]} {isa[6]}", "control": isa[13], "digest": envelope["digest"]}
            interchanges.append(Interchange(file=file, company_id=file.company_id, envelope=envelope, **names))
            for group in its_groups:
                groups.append(FunctionalGroup(interchange=interchanges[-1], envelope=group.envelope))
                sets += [TransactionSet(group=groups[-1], **found._asdict()) for found in group.sets]
        Interchange.objects.bulk_create(interchanges, batch_size=100)
        FunctionalGroup.objects.bulk_create(groups, batch_size=100)
        TransactionSet.objects.bulk_create(sets, batch_size=100)
        return Done()


class RangeToCheck(NamedTuple):
    """One claim range of a set, as a batch's payload has it. Each claim is an item, and an empty range is one item."""

    set_id: int
    range_number: int  # Its place in the set's `claim_ranges`.
    first_number: int
    claims: int


@dataclass
class Rows:
    file: ClaimFile
    rows: list[bulk.NamedRow] = field(default_factory=list)
    loose: list[LooseFault] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    charged: int = 0
    service_lines: int = 0

    def add(self, found: TransactionSet, number: int, claim: CheckedClaim) -> None:
        rejected = is_rejected(claim.faults)
        envelope, interchange = found.envelope, found.group.interchange.envelope
        delimiters = interchange["delimiters"]
        fields = read_fields(envelope["claim_type"], claim.blocks, delimiters, envelope.get("transaction_type", ""))
        row = {
            "file_id": self.file.pk,
            "set_id": found.pk,
            "number": number,
            "position": claim.position,
            "line": claim.line,
            "patient_control": claim.control,
            "charged": claim.charged,
            "service_lines": claim.service_lines,
            "unpayable": _unpayable(interchange, envelope, fields),
            "status": ROW_REJECTED if rejected else ROW_WAITING,
            "fields": bulk.as_json(fields),
            "blocks": bulk.as_json(claim.blocks),
            "faults": bulk.as_json(claim.faults) if claim.faults else None,
        }
        self.rows.append(row)
        self.counts[REJECTED if rejected else ACCEPTED] += 1
        self.counts[PENDING] -= 1
        self.charged += claim.charged
        self.service_lines += claim.service_lines

    def store(self) -> Counts:
        bulk.insert_named(N837, self.rows)
        LooseFault.objects.bulk_create(self.loose)
        ClaimFile.objects.filter(pk=self.file.pk).update(
            charged=F("charged") + self.charged, service_lines=F("service_lines") + self.service_lines
        )
        return self.counts


class Debatch(Stage[Rows]):
    name, label = "debatch", "Checking claims"

    def batches(self, run: Run) -> Iterator[Work]:
        """Many senders put each claim in a set of its own, so a batch may have claim ranges of several sets."""
        for parts in packed(((part, max(part.claims, 1)) for part in _parts(file_of(run))), BATCH_SIZE.get()):
            yield Work(sum(max(part.claims, 1) for part in parts), {"parts": parts})

    def compute(self, lease: Lease) -> Rows:
        rows = Rows(file_of(lease.run))
        stream = open_stored(rows.file.stored)
        for found, part, places in _items(rows.file, lease.batch):
            claims, loose = check(stream, found.claim_ranges[part.range_number][1], envelope_faults(found))
            if len(claims) != part.claims:
                raise AssertionError("The claim range has other claims than the split counted.")
            if places[0] == 0:
                rows.loose += [LooseFault(set=found, fault=fault) for fault in loose]
            for place in places if claims else ():
                rows.add(found, part.first_number + place, claims[place])
        return rows

    def store(self, lease: Lease, result: Rows) -> Done:
        return Done(result.store())

    def discard(self, batch: Batch) -> Counts:
        rows = Rows(file_of(batch.run))
        for found, part, [place] in _items(rows.file, batch):
            fault = DISCARDED.at("claim", found.envelope["position"], 0)
            if part.claims:
                rows.add(found, part.first_number + place, CheckedClaim(fault["position"], 0, "", 0, 0, [], [fault]))
            else:
                rows.loose.append(LooseFault(set=found, fault=fault))
        return rows.store()


def _parts(file: ClaimFile) -> Iterator[RangeToCheck]:
    for found in taken_sets(file).iterator():
        number = found.first_number or 0
        for range_number, (claims, _) in enumerate(found.claim_ranges):
            yield RangeToCheck(found.pk, range_number, number, claims)
            number += claims


def _items(file: ClaimFile, batch: Batch) -> Iterator[tuple[TransactionSet, RangeToCheck, list[int]]]:
    """The batch's claim ranges, each with the indexes of the claims that this batch has to work."""
    parts = [RangeToCheck(*part) for part in batch.payload["parts"]]
    items = [(part, place) for part in parts for place in range(max(part.claims, 1))][batch.part]
    sets = {found.pk: found for found in taken_sets(file).filter(pk__range=(parts[0].set_id, parts[-1].set_id))}
    for part, its_items in groupby(items, key=lambda item: item[0]):
        yield sets[part.set_id], part, [place for _, place in its_items]


def _unpayable(interchange: InterchangeEnvelope, envelope: SetEnvelope, fields: ClaimFields) -> str:
    if interchange["header"][15] != "P":
        return N837.Unpayable.TEST.value
    if envelope["encounter"]:
        return N837.Unpayable.ENCOUNTER.value
    return N837.Unpayable.PREDETERMINATION.value if fields["predetermination"] else ""
