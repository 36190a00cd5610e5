"""A preview: an import's own stages, run on the whole file, which keep the first day and store nothing."""

from collections.abc import Mapping
from typing import Any

from engine.errors import Refused
from engine.models import Company, Run
from engine.runs import lifecycle
from engine.runs.kinds import Counts, Done, recounted
from engine.runs.leases import Lease
from revenue.models import ImportFile
from revenue.rules.multipliers import in_words
from revenue.services.importing import staging
from revenue.services.importing.reading import Read
from revenue.services.importing.storing import Parsed, StoreRows
from revenue.services.importing.storing_points import Listed, StorePoints
from revenue.services.imports import MeterImport

MOST_ROWS = 300  # A day of five-minute readings, when the clocks go back.
POINTS_SHOWN = 10


class PreviewRead(Read):
    """Unknown codes and a refusal are shown on the preview's page. They hold nothing up, and alert nobody."""

    def compute(self, lease: Lease) -> tuple[ImportFile, Counts]:
        try:
            return super().compute(lease)
        except Refused as refusal:
            file = lease.run.import_file
            file.preview = {"refusal": str(refusal)}
            return file, {}

    def store(self, lease: Lease, result: tuple[ImportFile, Counts]) -> Done:
        file, _ = result
        if not file.preview:
            return Done(super().store(lease, result).counts)
        file.save(update_fields=["preview"])
        file.staged.all().delete()
        return Done(complete=True)


class PreviewPoints(StorePoints):
    label = "Check service points"

    def store(self, lease: Lease, result: Listed) -> Done:
        listed, faults = result
        shown = [[number, _as_text(fields)] for number, fields in listed[:POINTS_SHOWN]]
        ImportFile.objects.filter(run=lease.run, preview={}).update(preview={"points": shown})
        rows = len(listed) + len(faults)
        staging.finish(lease.batch, rows, faults)
        counts = {staging.IMPORTED: len(listed), staging.REJECTED: len(faults), staging.PENDING: -rows}
        return Done(counts, back_to=self.name)


def _as_text(fields: Mapping[str, Any]) -> dict[str, str]:
    """A service point's fields, and its further columns beside them."""
    texts: dict[str, str] = {}
    for name, value in fields.items():
        if name == "multiplier":
            texts[name] = in_words(value)
        elif isinstance(value, Mapping):
            texts |= _as_text(value)
        else:
            texts[name] = ("Yes" if value else "No") if isinstance(value, bool) else str(value or "")
    return texts


class PreviewRows(StoreRows):
    label = "Check readings or events"

    def write(self, file: ImportFile, result: Parsed, actor: str) -> None:
        """Keep the rows of the earliest day: all of its events, or the readings of its first service point."""
        if not result.columns[0]:  # The batch has only energy received.
            return
        kept = ImportFile.objects.select_for_update(no_key=True).get(pk=file.pk).preview
        earliest = min(result.columns[1])
        ours = (row for row in zip(*result.columns, strict=True) if row[1] == earliest)
        rows = [*kept.get("rows", []), *([number, result.zones[number], *others] for number, *others in ours)]
        rows.sort(key=lambda row: (row[2], row[0], row[3]))
        number, _, day, *_ = rows[0]
        is_readings = file.contents == ImportFile.Contents.READINGS
        first = [row for row in rows if row[2] == day and (row[0] == number or not is_readings)]
        ImportFile.objects.filter(pk=file.pk).update(preview={"rows": first[:MOST_ROWS]})


class MeterPreview(MeterImport):
    name, label = "meter preview", "Preview of a meter import"
    stages = (PreviewRead(), PreviewPoints(), PreviewRows())

    def was_dry_run(self, run: Run) -> bool:
        return True


PREVIEW = MeterPreview()


def is_preview(file: ImportFile) -> bool:
    return bool(file.run.kind == PREVIEW.name)


def start(file: ImportFile, company: Company, actor: str) -> None:
    """Preview a file that is not saved yet. The run has no key, so it neither waits for imports nor delays them."""
    with lifecycle.starting(PREVIEW, company, file, f"Preview of {file.name}", actor) as file.run:
        file.save()


def again(file: ImportFile, options: Mapping[str, Any]) -> None:
    with lifecycle.stopped(file.run):
        file.options, file.preview, file.vendor_codes, file.notices = dict(options), {}, {}, []
        file.save()
        file.rejections.all().delete()
        lifecycle.reopen(file.run, Done(recounted(file.run, {}), back_to=PreviewRead.name), "")
