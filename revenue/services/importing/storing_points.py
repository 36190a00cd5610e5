"""The stage that stores a file of service points."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.conf import settings

from engine.models import Run
from engine.runs.kinds import Done, Stage, Work
from engine.runs.leases import Lease
from revenue.models import ServicePoint
from revenue.services import multipliers, points
from revenue.services.importing import staging

if TYPE_CHECKING:
    from revenue.rules.importing.rows import Fault

Listed = tuple[list[tuple[str, dict[str, Any]]], list["Fault"]]


class StorePoints(Stage[Listed]):
    """One batch follows another, so that a later line wins."""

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
        points.add_columns(file.company_id, file.detected_format["headings"])
        changed = points.change_all(file.company_id, listed, actor, zone=zone)
        counts = Counter(
            _set_multiplier(*each, values, actor) for each, (_, values) in zip(changed, listed, strict=True)
        )
        rows = len(listed) + len(faults)
        staging.finish(lease.batch, rows, faults)
        return Done({**counts, staging.REJECTED: len(faults), staging.PENDING: -rows}, back_to=self.name)


def _set_multiplier(point: ServicePoint, outcome: str, values: dict[str, Any], actor: str) -> str:
    """Store a row's multiplier, if it has one. Gives the row's outcome, with the multiplier taken into account."""
    since, value = values.get("multiplier_since"), values.get("multiplier")
    is_new = value is not None and multipliers.change(point, since, value, actor)
    return "changed" if is_new and outcome == "unchanged" else outcome
