"""Two nodes against one on PostgreSQL, and what a batch costs the server. Exits with 1 if the target is missed."""

import argparse
import json
import os
import secrets
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import psycopg

from benchmarks.intake import DEFINE_PROFILE
from benchmarks.measuring import Cost, measure, report, typical
from benchmarks.node_processes import NodeProcess
from benchmarks.postgres import Server, postgres
from benchmarks.rosters import write_xml

SLUICE = [sys.executable, "-m", "sluice"]


def load(server: Server, environment: dict[str, str], roster: Path, count: int) -> tuple[Cost, Cost, int]:
    """What the nodes spend and what the server does, and on how many batches. Each node has one worker."""
    environment = environment | {"DATABASE_URL": server.create("measured", like="prepared")}
    nodes = [NodeProcess(f"node{number}", 1, os.environ | environment, roster.parent) for number in range(count)]

    def nodes_cpu() -> float:
        return sum(node.cpu_seconds() for node in nodes)

    try:
        for node in nodes:
            node.wait_until_up()
        time.sleep(1)
        ours, theirs = nodes_cpu(), server.cpu_seconds()
        cost, out = measure([*SLUICE, "intake", "load", roster, "--json"], environment)
        ours, theirs = nodes_cpu() - ours, server.cpu_seconds() - theirs
    finally:
        for node in nodes:
            node.end()
    if json.loads(out)["status"] != "completed":
        raise SystemExit(f"The load did not complete: {out[:500]!r}")
    with psycopg.connect(environment["DATABASE_URL"]) as connection:
        [(batches,)] = connection.execute("SELECT COUNT(*) FROM engine_batch").fetchall()
    return Cost(cost.wall, ours, 0), Cost(cost.wall, theirs, 0), batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    arguments, measured, batches = parser.parse_args(), defaultdict(list), 0
    with tempfile.TemporaryDirectory() as folder, postgres(durable=True) as server:
        environment = {"SLUICE_HOME": folder, "SECRET_KEY": secrets.token_hex(32)}
        prepared = environment | {"DATABASE_URL": server.create("prepared")}
        for command in [["migrate"], *DEFINE_PROFILE]:
            measure([*SLUICE, *command], prepared)
        write_xml(roster := Path(folder, "roster.xml"), arguments.records)
        for _ in range(arguments.rounds):
            for count, name in [(1, "one node"), (2, "two nodes")]:
                ours, theirs, batches = load(server, environment, roster, count)
                measured[name].append(ours)
                measured[f"the server, with {name}"].append(theirs)
    costs = {name: typical(found) for name, found in measured.items()}
    one, database, two, _ = costs.values()
    each = f"{one.cpu / batches:.3f} s of a node's, and {database.cpu / batches:.3f} s of the server's"
    print(f"Each of {batches} batches took, in CPU time, {each}.")
    ratios = [("Speed of two nodes, over one's", one.wall / two.wall, "at least", 1.25)]
    sys.exit(report(f"{arguments.records:,} XML records on PostgreSQL", costs, ratios))


if __name__ == "__main__":
    main()
