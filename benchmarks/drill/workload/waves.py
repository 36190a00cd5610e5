"""All the apps' work together, and all that comes of it."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Sum

from benchmarks.drill.workload import claims, duplicates, enrollment, events, meters, replies
from benchmarks.drill.workload.steps import ACTOR, Outcomes, Race, Step
from engine import system_settings
from engine.files.file_types import FileType
from engine.files.registry import file_types
from engine.models import Run
from engine.nodes import work
from engine.terminal import json_texts
from enrichment.stand_in import StandIn

# So that even these small files have several batches in a stage.
BATCH_SIZES = {"Intake": 40, "Claim": 15, "Dedupe": 30, "Enrichment": 4, "MeterImport": 800}


class Workload:
    def __init__(self, reltio: StandIn, output: Path) -> None:
        self.reltio, self.output = reltio, output

    def set_up(self) -> None:
        """Fill an empty database. Wave 0 gives the later waves members to change, and payments to repeat."""
        for name, size in BATCH_SIZES.items():
            system_settings.change(f"{name}BatchSize", str(size), ACTOR)
        enrollment.set_up()
        claims.set_up()
        duplicates.set_up()
        events.set_up(self.reltio, self.output)
        self.work_undisturbed(0)

    def wave(self, number: int) -> list[Sequence[Step | Race]]:
        """Each app's steps, which must be taken in order."""
        return [
            *(app.wave(number) for app in (claims, enrollment, duplicates, meters)),
            events.wave(number, self.reltio),
        ]

    def work_undisturbed(self, number: int) -> None:
        """Work a wave in this process, each step to its end before the next."""
        for steps in self.wave(number):
            for step in steps:
                for action in (step.change, step.send) if isinstance(step, Race) else (step.action,):
                    transaction.atomic(action)()
                    work.drain()

    def outcomes(self) -> dict[str, list[str]]:
        """What users would see, as rows of JSON, without internal ids and times."""
        parts = _of_the_engine() | enrollment.outcomes() | claims.outcomes() | duplicates.outcomes()
        parts |= events.outcomes(self.output) | meters.outcomes()
        return {part: [json.dumps(row, default=str, sort_keys=True) for row in rows] for part, rows in parts.items()}


def _of_the_engine() -> Outcomes:
    """No batch has a reason to raise an error, so a run's failures count too, even if trying again made up for them."""
    runs = Run.objects.annotate(failures=Sum("batches__failures", default=0))
    files = [(file_type, file) for file_type in file_types() for file in file_type.files()]
    return {
        "Runs": list(runs.values("kind", "status", "counts", "failures")),
        "Files": [(file.name, _outcome(file_type, file)) for file_type, file in files],
        "Acknowledgments and replies": [
            (file.name, replies.comparable(reply.stored))
            for file_type, file in files
            if file_type.sends_back
            for reply in file_type.replies(file)
        ],
    }


def _outcome(file_type: FileType[Any], file: Any) -> Any:
    """The JSON that the file's command prints."""
    text = re.sub(r"(?<=\b[Ff]ile )\d+", "N", "".join(json_texts(file_type.as_json(file))))
    return {name: value for name, value in json.loads(text).items() if name not in ("file", "came_before")}
