"""The drill's work, in waves that each have all five kinds, and what it leaves in the database."""

import io
import json
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.db import transaction
from django.db.models import Count, Max

from benchmarks import claim_files, payments, rosters
from benchmarks.enrichment import EXAMPLES as EVENTS
from benchmarks.enrichment import make_cases
from benchmarks.intake import EXAMPLES, SET_UP
from claims.models import Claim
from claims.services.file_type import CLAIM_FILES
from dedupe.models import Hit, Item
from dedupe.services.units import CHANNEL
from engine import system_settings
from engine.messages import inbox
from engine.models import Batch, Company, OutboxMessage, Run
from engine.nodes import work
from enrichment.models import Stream
from enrichment.services import receiving, streams
from enrichment.stand_in import StandIn
from intake.models import IntakeFile, IntakeProfile, MemberChange
from intake.services.file_type import ENROLLMENT_FILES
from revenue import samples
from revenue.models import DailyReadingSummary, Finding, LikeDayAlgorithm, Score, TaskRun
from revenue.services import tasks
from revenue.services.file_type import METER_FILES
from revenue.services.reporting import views

ACTOR = "drill"
BUSY = 12  # Runs under way, below which the next wave comes.
PATIENTS, PAYMENTS, DCRS, POINTS = 300, 1000, 30, 8
SETTINGS = {
    "LeaseSeconds": system_settings.LEASE_SECONDS.least,
    "NodeTimeoutSeconds": 3600,  # So that it is the lease that runs out on a frozen node.
    "IntakeBatchSize": 200,
    "ClaimBatchSize": 50,
    "DedupeBatchSize": 200,
    "EnrichmentBatchSize": 15,
    "MeterImportBatchSize": 1000,
}


def _command(*arguments: str | Path) -> Any:
    call_command(*map(str, arguments), stdout=(out := io.StringIO()), stderr=io.StringIO())
    return json.loads(out.getvalue()) if "--json" in arguments else None


class Feeder:
    def __init__(self, folder: Path, reltio: StandIn) -> None:
        self.file, self.reltio, self.waves = folder / "input", reltio, 0
        self._steps: list[Callable[[], object]] = []
        for command in SET_UP:
            _command(*command)
        _command("intake", "profile", "Census", "--definition", "Members", "--group", "2013")
        _command("claims", "reference", EXAMPLES.parent / "claims" / "reference")
        _command("dedupe", "define", EXAMPLES.parent / "dedupe" / "namespace.xml")
        for name, value in SETTINGS.items():
            system_settings.change(name, str(value), ACTOR)
        IntakeProfile.objects.update(ending_percent=100)
        self.company = Company.objects.get()
        configuration = json.loads((EVENTS / "config.json").read_text()) | reltio.addresses
        streams.deploy(self.company, "DCR", json.dumps(configuration | {"output": str(folder / "output")}), ACTOR)
        rosters.write_xml(self.file, PATIENTS, claim_files.patients(PATIENTS))
        ENROLLMENT_FILES.submit(self._written(), "patients.xml", actor=ACTOR, companies=Company.objects.all())
        work.drain()

    def _written(self) -> io.BytesIO:
        return io.BytesIO(self.file.read_bytes())

    @property
    def is_amid_a_wave(self) -> bool:
        return bool(self._steps)

    def feed(self) -> None:
        """One file or message. If a frozen node's lock stops it, it is all undone, and comes again."""
        if not self._steps:
            self.waves += 1
            self._steps = [self._census, self._claims, self._payments, self._events, self._readings, self._task]
        with transaction.atomic():
            self._steps[0]()
        del self._steps[0]

    def _census(self) -> None:
        """A full file of another length each time, so that coverage ends and reopens, with other addresses."""
        rosters.write_csv(self.file, 700 + self.waves * 137 % 300)
        data = self.file.read_bytes().replace(b"7 Elm St", b"7 Lane %d" % self.waves)
        options: dict[str, Any] = {"profile": IntakeProfile.objects.get(name="Census"), "as_of": date(2026, 10, 1)}
        ENROLLMENT_FILES.submit(
            io.BytesIO(data), "census.csv", actor=ACTOR, companies=Company.objects.all(), full=True, **options
        )

    def _claims(self) -> None:
        claim_files.write_837(self.file, 150, PATIENTS, self.waves)
        CLAIM_FILES.submit(
            self._written(), "claims.837", companies=[self.company], actor=ACTOR, received=date(2026, 9, 1)
        )

    def _payments(self) -> None:
        payments.write_message(self.file, 1 + (self.waves - 1) * (PAYMENTS - 20), PAYMENTS)
        inbox.receive(CHANNEL, self._written(), "payments", ACTOR)

    def _events(self) -> None:
        cases = make_cases(DCRS, first=self.waves * DCRS)
        for case in cases:
            self.reltio.put(case["dcr"], case["main"], case["tasks"])
        events = [case["event"] for case in cases + cases[:5]]
        receiving.receive(Stream.objects.get(), [(str(at), json.dumps(each)) for at, each in enumerate(events)], ACTOR)

    def _readings(self) -> None:
        data = samples.readings_csv(POINTS).replace(b"SP-", b"W%d-" % self.waves)
        METER_FILES.submit(io.BytesIO(data), "readings.csv", companies=[self.company], actor=ACTOR)

    def _task(self) -> None:
        points = "\n".join(f"W{self.waves}-{number:04}" for number in range(1, POINTS + 1))
        view = views.named(self.company, "findings")
        tasks.start(TaskRun(company=self.company, points=points, chunk_size=3, view=view), ACTOR)


def _unsent() -> int:
    return OutboxMessage.objects.filter(due=True).count()


def unfinished() -> int:
    """Outputs and claims that only a scheduled job will pick up count as one."""
    return Run.objects.filter(status__in=Run.OPEN).count() + bool(
        _unsent() or Claim.objects.filter(status="new").exists()
    )


def progress() -> object:
    return Run.objects.aggregate(Max("served_at")), _unsent()


def describe_unfinished() -> str:
    runs = Run.objects.filter(status__in=Run.OPEN).values_list("pk", "kind", "status", "stage")
    batches = Batch.objects.exclude(error="").exclude(status=Batch.Status.DONE).values_list("run", "status", "error")
    return f"{list(runs)}, {list(batches)}, {_unsent()} outputs unsent"


def stored(folder: Path) -> dict[str, list[Any]]:
    """Without internal ids and times."""
    history = MemberChange.objects.values_list("member_number", "version", "after", "applied")
    hits = Hit.objects.order_by("unit__name", "number").values_list("unit__name", "number", "status", "matches")
    reports = TaskRun.objects.order_by("run__receipt").values_list("run__counts", "figures", "chunks__stored__sha256")
    return {
        "Runs by kind and status": sorted(Run.objects.values_list("kind", "status").annotate(Count("pk"))),
        "Enrollment files": list(IntakeFile.objects.order_by("run__receipt").values_list("run__counts", "values")),
        "Members": _command("intake", "members", "--group", "2013", "--json"),
        "Changes to members": list(history.order_by("member_number", "version")),
        "Claims": _command("claims", "list", "--json"),
        "Payments": sorted(Item.objects.values_list("unit__name", "number", "name")),
        "Duplicates": [(*hit, [(each["uow"], each["item"]) for each in matches]) for *hit, matches in hits],
        "Enriched events": sorted((folder / "output").read_text().splitlines()),
        "Days": sorted(DailyReadingSummary.objects.values_list("point__number", "day", "energy")),
        "Like days": sorted(LikeDayAlgorithm.objects.values_list("point__number", "season", "kind", "days")),
        "Scores": sorted(Score.objects.values_list("point__number", "score")),
        "Findings": sorted(Finding.objects.values_list("point__number", "tamper_type", "start_date", "lost_kwh")),
        "Reports": list(reports),
    }
