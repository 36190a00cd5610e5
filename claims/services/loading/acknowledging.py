"""A load's last stages: they write the acknowledgments from the stored N837 rows, and start the conversion."""

import tempfile
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from django.db.models import QuerySet
from django.utils import timezone

from claims.models import N837, Acknowledgment, ClaimFile, TransactionSet
from claims.rules.acknowledgments import replies
from claims.rules.acknowledgments.echoes import AckClaim, AckSet
from claims.services.loading import conversion
from claims.services.loading.context import claims_in, file_of
from claims.services.loading.reports import faults_in
from engine.files import storage
from engine.jobs import job_types
from engine.models import Run, StoredFile
from engine.runs.kinds import Done, Stage, Work
from engine.runs.leases import Lease
from formats.x12.ack_999 import write_999
from formats.x12.replies import Stamp


class Acknowledge(Stage[StoredFile]):
    name, label = "acknowledge", "Writing acknowledgments"

    def batches(self, run: Run) -> list[Work]:
        return [Work(1, {"id": pk}) for pk in file_of(run).acknowledgments.values_list("pk", flat=True)]

    def compute(self, lease: Lease) -> StoredFile:
        planned = Acknowledgment.objects.select_related("file", "interchange", "group")
        with tempfile.TemporaryFile() as spool:
            for text in _text_of(planned.get(pk=lease.batch.payload["id"]), lease):
                spool.write(text.encode())
                lease.renew()
            return storage.store(cast(BinaryIO, spool))

    def store(self, lease: Lease, result: StoredFile) -> Done:
        Acknowledgment.objects.filter(pk=lease.batch.payload["id"]).update(stored=result)
        return Done()


def _text_of(planned: Acknowledgment, lease: Lease) -> Iterator[str]:
    stamp = Stamp(planned.control, timezone.localtime(planned.made_at), planned.file.received)
    interchange, group = planned.interchange.envelope, planned.group
    if group is None:
        return replies.write_ta1(stamp, interchange)
    sets = group.sets.order_by("pk").prefetch_related("loose_faults").iterator(chunk_size=200)
    if planned.type == Acknowledgment.Type.IMPLEMENTATION:
        return write_999(stamp, interchange, group.envelope, (_as_set(found, lease) for found in sets))
    with_claims = (_as_set(found, lease) for found in sets if claims_in(found))
    return replies.write_277(stamp, interchange, group.envelope, with_claims)


def _as_set(found: TransactionSet, lease: Lease) -> AckSet:
    rows, columns = found.rows.order_by("number"), ("number", "patient_control", "charged", "fields", "faults")

    def streamed(rows: QuerySet[N837, Any]) -> Iterator[Any]:
        for row in rows.iterator(chunk_size=200):
            lease.renew()  # A reply's totals come first, so nothing is written until every row has been read.
            yield row

    def claims() -> Iterator[AckClaim]:
        for number, control, charged, fields, faults in streamed(rows.values_list(*columns)):
            yield AckClaim(number, control, charged, fields, faults or [])

    loose = sorted((row.fault for row in found.loose_faults.all()), key=lambda fault: fault["position"])
    flawed = rows.filter(faults__isnull=False).values_list("faults", flat=True)
    return AckSet(found.envelope, loose, lambda: streamed(flawed), claims)


class Finish(Stage[bool]):
    name, label = "finish", "Finishing"

    def compute(self, lease: Lease) -> bool:
        return next(faults_in(file_of(lease.run)), None) is not None

    def store(self, lease: Lease, result: bool) -> Done:
        ClaimFile.objects.filter(run=lease.run).update(has_errors=result)
        if job_types.begin(conversion.JOB.name):
            conversion.start_for(lease.run.subject_id)
        return Done()
