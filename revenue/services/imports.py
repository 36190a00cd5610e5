"""The import of a file of readings, meter events or service points, as a kind of run."""

from collections.abc import Sequence
from typing import Any

from engine.errors import Refused
from engine.models import Run
from engine.runs.kinds import Counts, Done, Kind, Stage
from revenue.services.importing.reading import Read
from revenue.services.importing.staging import NOT_IMPORTED, PENDING
from revenue.services.importing.storing import StoreRows
from revenue.services.importing.storing_points import StorePoints


class MeterImport(Kind):
    name, label = "meter import", "Meter import"
    stages: Sequence[Stage[Any]] = (Read(), StorePoints(), StoreRows())

    def abandon(self, run: Run) -> Counts:
        run.import_file.staged.all().delete()
        return {NOT_IMPORTED if outcome == PENDING else outcome: count for outcome, count in run.counts.items()}

    def resume(self, run: Run) -> Done:
        if run.status == Run.Status.HELD:
            return Done()
        raise Refused("A cancelled import cannot go on. Import the file again.")


IMPORT = MeterImport()


def key_of(company_id: int) -> str:
    return f"meter imports {company_id}"
