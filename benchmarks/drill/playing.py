"""The drill from start to end: the same waves of work under faults and then undisturbed, each in its own database."""

import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.db import OperationalError, connection
from django.db.models import Max

from benchmarks.drill import comparing
from benchmarks.drill.faults import Saboteur
from benchmarks.drill.feeding import Feeder
from benchmarks.drill.nodes import Node
from benchmarks.drill.workload import events
from benchmarks.drill.workload.waves import Workload
from benchmarks.postgres import Server
from engine.models import Batch, Run
from enrichment.stand_in import StandIn

MOST_IDLE_WAVES = 4  # With no fault inflicted.
BUSY = 6  # Runs under way, below which the next wave comes.
# With no progress. The longer one lets a scheduled job come by, and the shorter is for a run that needs a person.
PATIENCE_SECONDS, STUCK_SECONDS = 150, 5


def drill(server: Server, reltio: StandIn, folder: Path, seed: int, faults: int, without: str | None) -> list[str]:
    """Give the parts of the outcome that differ."""
    database, workload = connection.settings_dict["NAME"], Workload(reltio, folder / "output")
    with _timed("Setting up"):
        server.create(database)
        # In its own process, which leaves this one small enough to fork quickly.
        subprocess.run([sys.executable, "-m", "sluice", "migrate", "--verbosity", "0"], check=True)
        workload.set_up()
        _expect_all_completed()
        connection.close()
        server.create("start", like=database)
        first_outputs = workload.output.read_bytes()
    os.environ["PGOPTIONS"] = "-c lock_timeout=200ms"  # The lock's holder may be a worker that waits for the drill.
    with _timed("Working under faults"), _three_nodes(folder, without) as nodes:
        feeder, saboteur = Feeder(workload, folder), Saboteur(server, nodes, folder, random.Random(seed), faults)
        _disturb(feeder, saboteur)
        done = ", ".join(f"{count} {name}" for name, count in sorted(saboteur.done.items())) or "none"
        print(f"Faults: {done}. Stages hit: {len(saboteur.stages)}. Waves: {feeder.waves}.")
    del os.environ["PGOPTIONS"]
    with _timed("Working undisturbed"):
        connection.close()
        events.send_the_rest()
        disturbed = workload.outcomes()
        connection.close()
        server.create(database, like="start")
        workload.output.write_bytes(first_outputs)
        for number in range(1, feeder.waves + 1):
            workload.work_undisturbed(number)
        _expect_all_completed()
        undisturbed = workload.outcomes()
    return comparing.report(undisturbed, disturbed)


@contextmanager
def _timed(what: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    print(f"{what} took {time.monotonic() - started:.0f} s.")


@contextmanager
def _three_nodes(folder: Path, without: str | None) -> Iterator[list[Node]]:
    nodes = [Node(name, folder, without) for name in ("east", "north", "west")]
    try:
        yield nodes
    finally:
        for node in nodes:
            node.signal_all(signal.SIGCONT)
            node.kill()


def _disturb(feeder: Feeder, saboteur: Saboteur) -> None:
    """Feed waves for as long as faults are left, and let the nodes finish."""
    seen, seen_at, left_by_wave = None, time.monotonic(), list[int]()
    while True:
        saboteur.tend()
        saboteur.strike()
        statuses = list(Run.objects.filter(status__in=Run.OPEN).values_list("status", flat=True))
        if not feeder.is_amid_a_wave:
            if len(statuses) < BUSY and (saboteur.left or not feeder.waves):
                if left_by_wave.count(saboteur.left) == MOST_IDLE_WAVES:
                    raise SystemExit("The faults hit nothing. Do the workers still reach the points in traps.py?")
                left_by_wave.append(saboteur.left)
                feeder.begin_wave()
            elif not (statuses or saboteur.frozen):
                return
        if (progress := Run.objects.aggregate(Max("served_at"))) != seen:
            seen, seen_at = progress, time.monotonic()
        is_stuck = Run.Status.STALLED in statuses or Run.Status.HELD in statuses
        if time.monotonic() - seen_at > (STUCK_SECONDS if is_stuck else PATIENCE_SECONDS):
            print("The work stands still:", _describe_unfinished() or "no batch came to a race's trap.")
            return
        with suppress(OperationalError):
            if not feeder.feed():
                time.sleep(0.05)


def _expect_all_completed() -> None:
    if unfinished := _describe_unfinished():
        raise SystemExit(f"Even undisturbed, some work was not completed: {unfinished}")


def _describe_unfinished() -> str:
    runs = Run.objects.exclude(status=Run.Status.COMPLETED)
    errors = Batch.objects.filter(run__in=runs, failures__gt=0).values_list("error", flat=True)
    listed = (f"{run} is {run.status} in the stage {run.stage}. {run.message}" for run in runs.order_by("receipt"))
    return "".join(f"\n  {each}" for each in [*listed, *sorted(set(errors))])
