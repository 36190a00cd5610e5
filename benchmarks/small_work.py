"""Small files and messages for `small_files`. It runs in `sluice shell`, to spare each the start of a command."""

import tempfile
import time
from datetime import date
from pathlib import Path

from benchmarks.payments import write_message
from benchmarks.small_files import ONE_FILE_IN, write_claim, write_members
from claims.services.file_type import CLAIM_FILES
from dedupe.services.units import CHANNEL
from engine.messages import inbox
from engine.models import Company, Run
from intake.services.file_type import ENROLLMENT_FILES

ACTOR = "benchmark"


def queue(count: int) -> None:
    companies = list(Company.objects.all())
    with tempfile.TemporaryDirectory() as folder:
        for number in range(1, count + 1):
            write = {0: write_members, 1: write_claim}.get(number % ONE_FILE_IN, _write_payment)
            write(path := Path(folder, "input"), number)
            with path.open("rb") as stream:
                if write is write_members:
                    ENROLLMENT_FILES.submit(stream, "members.xml", companies=companies, actor=ACTOR)
                elif write is write_claim:
                    CLAIM_FILES.submit(stream, "claim.837", companies=companies, actor=ACTOR, received=date(2026, 9, 1))
                else:
                    inbox.receive(CHANNEL, stream, "payment", ACTOR)


def _write_payment(path: Path, number: int) -> None:
    write_message(path, number, 1)


def wait_for_all() -> None:
    while Run.objects.filter(status__in=Run.OPEN).exists():
        if Run.objects.filter(status__in=(Run.Status.HELD, Run.Status.STALLED)).exists():
            break
        time.sleep(1)
    if others := set(Run.objects.exclude(status="completed").values_list("kind", "status")):
        raise SystemExit(f"Not every run completed: {others}")
