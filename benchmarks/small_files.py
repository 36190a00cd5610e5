"""What one small file costs a running node, alone and in a long queue, on both databases. Exits with 1 on a miss."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import rosters
from benchmarks.adjudication import RECEIVED
from benchmarks.claim_files import patients, write_837
from benchmarks.dedupe import NAMESPACE
from benchmarks.everyday import checked, define_profile
from benchmarks.installations import Installation, on_each
from benchmarks.intake import EXAMPLES
from benchmarks.measuring import Cost, Ratio, report
from benchmarks.node_processes import NodeProcess
from benchmarks.postgres import postgres

PATIENTS, MEMBERS_IN_A_FILE = 999, 5
ONE_FILE_IN = 10  # Of so many in a queue, one is an enrollment file, one an 837, and the rest are payments.
WORKERS, WARM_UP, IDLE_SECONDS = 2, 4, 30
MOST_MS = {"claim": 97.5, "members": 56.5}  # For a machine like that of docs/performance.md.


def write_claim(path: Path, number: int) -> None:
    write_837(path, 1, members=PATIENTS, interchange=number)


def write_members(path: Path, number: int) -> None:
    """Five whom no other file has, from the start of a family."""
    first = PATIENTS + number * 6
    rosters.write_xml(path, MEMBERS_IN_A_FILE, patients(MEMBERS_IN_A_FILE, first))


def set_up(sluice: Installation) -> None:
    sluice.empty()
    define_profile(sluice)
    rosters.write_xml(file := sluice.folder / "patients.xml", PATIENTS, patients(PATIENTS))
    sluice.sluice("intake", "load", file)
    sluice.sluice("claims", "reference", EXAMPLES.parent / "claims" / "reference")
    sluice.sluice("dedupe", "define", NAMESPACE)


def node_ms(node: NodeProcess, send: Callable[[int], object], files: int) -> float:
    """The node's CPU time for each of so many files, sent one by one. It includes the waiting between them."""
    for number in range(1, WARM_UP + 1):
        send(number)
    before = node.cpu_seconds()
    for number in range(files):
        send(WARM_UP + 1 + number)
    return (node.cpu_seconds() - before) / files * 1000


def one_at_a_time(sluice: Installation, files: int) -> list[Ratio]:
    file = sluice.folder / "input"

    def send_claim(number: int) -> None:
        write_claim(file, number)
        checked(sluice, lambda done: done["accepted"] == 1, "claims", "load", file, *RECEIVED)

    def send_members(number: int) -> None:
        write_members(file, number)
        checked(sluice, lambda done: done["added"] == MEMBERS_IN_A_FILE, "intake", "load", file)

    set_up(sluice)
    with sluice.node(WORKERS) as node:
        claim, members = node_ms(node, send_claim, files), node_ms(node, send_members, files)
        before = node.cpu_seconds() + sluice.server_cpu()
        time.sleep(IDLE_SECONDS)
        idle = (node.cpu_seconds() + sluice.server_cpu() - before) / IDLE_SECONDS
    return [
        ("A file of one claim, in ms of the node's CPU", claim, "at most", MOST_MS["claim"]),
        ("A file of five members, likewise", members, "at most", MOST_MS["members"]),
        ("The share of a core that an idle node takes, with the server's part", idle, "at most", 0.02),
    ]


def queued_at_once(sluice: Installation, count: int) -> tuple[Cost, Cost]:
    """What it costs to queue so many while no node runs, and then to work them. Both include the server's CPU."""
    set_up(sluice)
    queuing, _ = sluice.sluice("shell", "-v0", "-c", f"from benchmarks.small_work import queue; queue({count})")
    started, before = time.perf_counter(), sluice.server_cpu()
    with sluice.node(WORKERS) as node:
        sluice.sluice("shell", "-v0", "-c", "from benchmarks.small_work import wait_for_all; wait_for_all()")
        return queuing, Cost(time.perf_counter() - started, node.cpu_seconds() + sluice.server_cpu() - before, 0)


def long_queues(installations: tuple[Installation, ...], count: int) -> bool:
    """A queue of `count`, against a tenth of it and against the first installation. Tells whether it missed."""
    costs, ratios = dict[str, Cost](), list[Ratio]()
    for sluice in installations:
        few, many = queued_at_once(sluice, count // 10), queued_at_once(sluice, count)
        for step, small, large in zip(("Queuing", "Working"), few, many, strict=True):
            costs |= {f"{step} {count // 10:,} on {sluice.name}": small, f"{step} {count:,} on {sluice.name}": large}
            ratios.append((f"{step} ten times as many on {sluice.name}: CPU", large.cpu / small.cpu, "at most", 12))
    first, *others = (f"Working {count:,} on {sluice.name}" for sluice in installations)
    ratios += [
        (f"{each}: wall time over SQLite's", costs[each].wall / costs[first].wall, "at most", 1.5) for each in others
    ]
    return report("Queued at once", costs, ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20, help="sent one at a time, of each kind")
    parser.add_argument("--queued", type=int, default=10_000, help="files and messages, queued at once")
    arguments, missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as folder, postgres(durable=True) as server:
        both = on_each(Path(folder), server)[:2]
        for sluice in both if arguments.files else ():
            missed |= report(f"One at a time on {sluice.name}", {}, one_at_a_time(sluice, arguments.files))
        if arguments.queued:
            missed |= long_queues(both, arguments.queued)
    sys.exit(missed)


if __name__ == "__main__":
    main()
