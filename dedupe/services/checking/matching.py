"""Match: compare the items that share a primary key. Keys are independent, so their batches run side by side."""

from dedupe.models import Hit, Unit
from dedupe.services import history
from dedupe.services.checking.context import BATCH_SIZE, request_of
from engine import bulk
from engine.models import Run
from engine.runs.kinds import Done, Stage, Work, in_batches
from engine.runs.leases import Lease


class Match(Stage[list[bulk.Row]]):
    name, label = "match", "Comparing items"

    def batches(self, run: Run) -> list[Work]:
        unit = request_of(run).unit
        if unit is None or unit.status != Unit.Status.CHECKING:
            return []
        return list(in_batches("keys", history.shared_keys(unit), BATCH_SIZE.get()))

    def compute(self, lease: Lease) -> list[bulk.Row]:
        unit = request_of(lease.run).unit
        assert unit
        return list(history.hits_among(unit, lease.batch.payload["keys"][lease.batch.part]))

    def store(self, lease: Lease, result: list[bulk.Row]) -> Done:
        bulk.insert(Hit, history.HIT_COLUMNS, result)
        return Done()
