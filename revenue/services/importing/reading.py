"""The stage that goes through a file once, settles what holds for all of it, and cuts it into pieces."""

from django.conf import settings
from django.utils import timezone

from engine.errors import refusal
from engine.files import storage
from engine.runs.kinds import Done, Stage
from engine.runs.leases import Lease
from engine.system_settings import Setting
from formats.errors import FormatError
from revenue.models import ImportFile, ServicePoint
from revenue.services.importing import staging

BATCH_SIZE = Setting("MeterImportBatchSize", 25_000, 1, 100_000, "Rows of a meter file in one batch.")
# Their rows cost more than a reading.
MOST_IN_A_BATCH: dict[str, int] = {ImportFile.Contents.POINTS: 250, ImportFile.Contents.EVENTS: 2000}


class Read(Stage[tuple[ImportFile, int]]):
    name, label = "read", "Read the file"
    ordered = True

    def compute(self, lease: Lease) -> tuple[ImportFile, int]:
        from revenue.rules.importing.detection import Survey
        from revenue.rules.importing.layouts import Options, open_meter_table
        from revenue.services.importing.reviewing import review

        file = lease.run.import_file
        options = Options(**file.options)
        try:
            source = open_meter_table(storage.open_stored(file.stored), options, lease.renew)
            survey = Survey(source, options, [options.timezone] if options.timezone else _zones(file))
            size = BATCH_SIZE.get()
            staging.replace(file, survey.pieces(min(size, MOST_IN_A_BATCH.get(source.contents, size))), lease)
            settled = survey.settle(timezone.localdate(lease.run.started_at).toordinal())
            file.contents, file.settled, file.notices = source.contents, settled._asdict(), survey.notices(settled)
            if file.contents == ImportFile.Contents.READINGS:
                review(file, lease)
        except FormatError as error:
            raise refusal(file.name, error) from None
        return file, survey.rows

    def store(self, lease: Lease, result: tuple[ImportFile, int]) -> Done:
        file, rows = result
        file.save(update_fields=["contents", "settled", "notices"])
        return Done({staging.PENDING: rows})


def _zones(file: ImportFile) -> set[str]:
    in_use = ServicePoint.objects.filter(company=file.company_id).values_list("timezone", flat=True).distinct()
    return {settings.TIME_ZONE, *in_use}
