"""The fault drill. Exits with 1 unless the disturbed nodes, left to themselves, store what undisturbed ones do."""

import argparse
import os
import random
import secrets
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import django
from django.db import connection

from benchmarks.node_processes import NodeProcess
from benchmarks.postgres import Server, postgres
from enrichment.stand_in import CLIENT_ID, CLIENT_SECRET, StandIn

PATIENCE_SECONDS = 240  # With no progress.
DATABASE = "drill"


@contextmanager
def three_nodes(folder: Path) -> Iterator[list[NodeProcess]]:
    nodes = [NodeProcess(name, 2, os.environ, folder) for name in ("east", "north", "west")]
    try:
        yield nodes
    finally:
        for node in nodes:
            node.signal_all(signal.SIGCONT)
            node.end()


def play(
    server: Server, reltio: StandIn, folder: Path, seed: int, faults: int, waves: int
) -> tuple[int, dict[str, list[Any]]]:
    """Feed at least that many waves, and more for as long as faults are left. Gives how many, and what is stored."""
    from benchmarks.drill import faults as faulting  # These need Django.
    from benchmarks.drill import workload
    from engine.database import riding_out_outages

    folder.mkdir()
    connection.close()
    server.create(DATABASE)
    feeder = workload.Feeder(folder, reltio)
    with three_nodes(folder) as nodes:
        saboteur = faulting.Saboteur(server, nodes, random.Random(seed), faults)
        seen, deadline = None, 0.0
        while True:
            saboteur.tend()
            with riding_out_outages():
                left, progress = workload.unfinished(), workload.progress()
                if feeder.is_amid_a_wave or (left < workload.BUSY and (saboteur.left or feeder.waves < waves)):
                    feeder.feed()
                elif not (left or saboteur.left or saboteur.frozen):
                    break
                if progress != seen:
                    seen, deadline = progress, time.monotonic() + PATIENCE_SECONDS
                saboteur.strike()
            if time.monotonic() > deadline > 0:
                raise SystemExit(f"The work stands still: {workload.describe_unfinished()}")
            time.sleep(0.1)
    if faults:
        print(f"Faults: {', '.join(f'{count} {name}' for name, count in sorted(saboteur.done.items()))}.")
    return feeder.waves, workload.stored(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000), help="of the faults' kinds and pauses")
    arguments, started = parser.parse_args(), time.monotonic()
    print(f"Seed {arguments.seed}.")
    with tempfile.TemporaryDirectory() as name, postgres() as server, StandIn() as reltio:
        real = ("DEDUPE_BROKER_URL", "EMAIL_URL", "SLUICE_DROP_ROOT")
        os.environ |= dict.fromkeys(real, "") | {"RELTIO_CLIENT_ID": CLIENT_ID, "RELTIO_CLIENT_SECRET": CLIENT_SECRET}
        os.environ |= {"DATABASE_URL": server.url(DATABASE), "SECRET_KEY": secrets.token_hex(32), "SLUICE_HOME": name}
        os.environ["DJANGO_SETTINGS_MODULE"] = "sluice.settings"
        django.setup()
        waves, disturbed = play(server, reltio, Path(name, "disturbed"), arguments.seed, arguments.faults, 1)
        _, calm = play(server, reltio, Path(name, "calm"), arguments.seed, 0, waves)
    for part, rows in calm.items():
        print(f"{part}: {len(rows):,}, {'the same' if rows == disturbed[part] else 'DIFFERENT'}")
    print(f"{waves} waves of all five kinds of work, twice, in {time.monotonic() - started:.0f} s.")
    sys.exit(calm != disturbed or not all(calm.values()))


main()
