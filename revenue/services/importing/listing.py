"""The stage that stores a file of service points. One batch follows another, so that a later line wins."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.conf import settings

from engine.models import Run
from engine.runs.kinds import Done, Stage, Work
from engine.runs.leases import Lease
from revenue.services import points
from revenue.services.importing import staging

if TYPE_CHECKING:
    from revenue.rules.importing.rows import Fault

Listed = tuple[list[tuple[str, dict[str, Any]]], list["Fault"]]


class StorePoints(Stage[Listed]):
    name, label = "points", "Store service points"

    def batches(self, run: Run) -> Iterable[Work]:
        file = run.import_file
        if file.contents != file.Contents.POINTS:
            return []
        first = file.staged.order_by("pk").values_list("pk", flat=True)[:1]
        return [Work(payload={"piece": pk}) for pk in first]

    def compute(self, lease: Lease) -> Listed:
        rows = staging.parser_of(lease.run.import_file, staging.load(lease.batch))
        return rows.points(), list(rows.faults.values())

    def store(self, lease: Lease, result: Listed) -> Done:
        (listed, faults), file = result, lease.run.import_file
        zone, actor = file.options.get("timezone") or settings.TIME_ZONE, lease.run.started_by
        counts = Counter(points.change(file.company_id, *point, actor, zone=zone)[1] for point in listed)
        rows = len(listed) + len(faults)
        staging.finish(lease.batch, rows, faults)
        return Done({**counts, staging.REJECTED: len(faults), staging.PENDING: -rows}, back_to=self.name)
