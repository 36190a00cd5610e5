"""The Acknowledge stage, a load's last: writes the acknowledgments from the N837 rows, and starts the conversion."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, NamedTuple, cast

import orjson
from django.utils import timezone

from claims.models import Acknowledgment, ClaimFile
from claims.rules.acknowledgments import replies
from claims.rules.acknowledgments.echoes import AckClaim, AckSet
from claims.rules.x12.values import Fault, is_rejected
from claims.services.loading import conversion, reports
from claims.services.loading.context import ACCEPTED, REJECTED, TakenSet, file_of, taken_sets
from claims.services.loading.editions import with_fields
from claims.services.loading.reports import LooseFaults
from engine import bulk, rows
from engine.files import storage
from engine.jobs import job_types
from engine.runs.kinds import Done, Stage
from engine.runs.leases import Lease
from formats.batching import batched
from formats.x12.ack_999 import write_999
from formats.x12.replies import Stamp

ROWS_PER_READ = 500


class Acknowledged(NamedTuple):
    file: ClaimFile
    written: list[tuple[int, int]]  # The ids of each stored file and of its acknowledgment.


class Acknowledge(Stage[Acknowledged]):
    name, label = "acknowledge", "Writing acknowledgments"

    def compute(self, lease: Lease) -> Acknowledged:
        file, written = file_of(lease.run), []
        sets, loose = taken_sets(file.pk), reports.loose_faults(file.pk)
        by_group = defaultdict[int | None, list[TakenSet]](list)
        for found in sets:
            by_group[found.group_id].append(found)
        for planned in bulk.objects(Acknowledgment, "WHERE file_id = %s", file.pk):
            with SpooledTemporaryFile(storage.CHUNK_SIZE) as spool:
                for text in _text_of(planned, file, by_group[planned.group_id], loose, lease):
                    spool.write(text.encode())
                    lease.renew()
                written.append((storage.store(cast(BinaryIO, spool)).pk, planned.pk))
        file.has_errors = REJECTED in lease.run.counts or is_rejected(reports.of_no_claim(file.pk, sets, loose))
        file.to_adjudicate = ACCEPTED in lease.run.counts
        return Acknowledged(file, written)

    def store(self, lease: Lease, result: Acknowledged) -> Done:
        bulk.update(Acknowledgment, ["stored_id"], result.written)
        rows.save(result.file, ["has_errors", "to_adjudicate"])
        if job_types.begin(conversion.JOB.name):
            conversion.start_for(result.file.pk)
        return Done()


def _text_of(
    planned: Acknowledgment, file: ClaimFile, sets: Sequence[TakenSet], loose: LooseFaults, lease: Lease
) -> Iterator[str]:
    bulk.follow(planned, "interchange")
    bulk.follow(planned, "group")
    stamp = Stamp(planned.control, timezone.localtime(planned.made_at), file.received)
    interchange, group = planned.interchange.envelope, planned.group
    if group is None:
        return replies.write_ta1(stamp, interchange)
    if planned.type == Acknowledgment.Type.IMPLEMENTATION:
        return write_999(stamp, interchange, group.envelope, (_as_set(found, loose, lease) for found in sets))
    with_claims = (_as_set(found, loose, lease) for found in sets if found.numbers)
    return replies.write_277(stamp, interchange, group.envelope, with_claims)


def _as_set(found: TakenSet, loose: LooseFaults, lease: Lease) -> AckSet:
    def read(columns: str, condition: str = "TRUE") -> Iterator[bulk.Row]:
        sql = (
            f'SELECT id, number, {columns} FROM "N837" WHERE file_id = %s AND number BETWEEN %s AND %s AND {condition}'
        )
        for numbers in batched(found.numbers, ROWS_PER_READ):
            lease.renew()  # A reply's totals come first, so nothing is written until every row has been read.
            some = bulk.select(sql, lease.run.subject_id, numbers[0], numbers[-1])
            yield from sorted(some, key=itemgetter(1))

    def claims() -> Iterator[AckClaim]:
        stored = with_fields(read("patient_control, charged, faults, fields"))
        for (_, number, control, charged, faults), fields in stored:
            yield AckClaim(number, control, charged, fields, orjson.loads(faults) if faults else [])

    def flawed() -> Iterator[list[Fault]]:
        return (orjson.loads(faults) for _, _, faults in read("faults", "faults IS NOT NULL"))

    return AckSet(found.envelope, loose.get(found.id, []), flawed, claims)
