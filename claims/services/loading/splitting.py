"""The Split stage: stores a file's envelopes, and cuts its sets into claim ranges."""

from claims.models import FunctionalGroup, Interchange, TransactionSet
from claims.rules.x12 import values
from claims.rules.x12.splitting.splitter import split
from claims.services.loading.context import BATCH_SIZE, file_of
from engine.errors import refusal
from engine.files.storage import open_stored
from engine.runs.kinds import Done, Stage
from engine.runs.leases import Lease
from formats.errors import FormatError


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
