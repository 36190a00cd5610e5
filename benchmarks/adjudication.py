"""From an 837 file to adjudicated claims, as ratios within one run. Exits with 1 if one misses its target."""

import argparse
import json
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.claim_files import patients, write_837
from benchmarks.claims import PYX12
from benchmarks.intake import EXAMPLES, set_up
from benchmarks.measuring import Cost, measure, report, sluice, typical
from benchmarks.rosters import write_xml

RECEIVED = ("--received", "2026-09-01")


def build(folder: Path, claims: int) -> None:
    """`empty` has as many members as a file has claims. `full` has ten files of their claims as well."""
    empty, full = folder / "empty", folder / "full"
    set_up(empty)
    write_xml(folder / "roster", claims, patients(claims))
    sluice(empty, "intake", "load", folder / "roster")
    sluice(empty, "claims", "reference", EXAMPLES.parent / "claims" / "reference")
    shutil.copytree(empty, full)
    write_837(folder / "earlier", claims * 10, members=claims, interchange=2)
    sluice(full, "claims", "load", folder / "earlier", *RECEIVED)


def load(start: Path, path: Path, claims: int) -> Cost:
    """The whole command, on a copy of that database."""
    with tempfile.TemporaryDirectory(dir=start.parent) as name:
        shutil.copytree(start, home := Path(name), dirs_exist_ok=True)
        cost, out = sluice(home, "claims", "load", path, *RECEIVED, "--json")
        if json.loads(out)["accepted"] != claims:
            raise SystemExit(f"The load did not accept {claims} claims: {out[:500]!r}")
        if start.name == "empty":
            statuses = Counter(claim["status"] for claim in json.loads(sluice(home, "claims", "list", "--json")[1]))
            if statuses["paid"] < claims * 0.8 or statuses["new"] or statuses["pended"] > claims * 0.01:
                raise SystemExit(f"The claims were not adjudicated as expected: {statuses}")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--claims", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3, help="the median counts; pyx12 runs once")
    arguments = parser.parse_args()
    claims, measured = arguments.claims, defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        build(folder := Path(name), claims)
        write_837(path := folder / "claims.837", claims, members=claims)
        for _ in range(arguments.rounds):
            measured["no earlier claims"].append(load(folder / "empty", path, claims))
            measured["ten times as many stored"].append(load(folder / "full", path, claims))
        measured["pyx12"].append(measure([sys.executable, "-c", PYX12, path])[0])
    costs = {name: typical(found) for name, found in measured.items()}
    empty, full, pyx12 = costs.values()
    ratios = [
        ("Claims per CPU second, over pyx12's", pyx12.cpu / empty.cpu, "at least", 5.0),
        ("The rate with earlier claims, over that without", empty.cpu / full.cpu, "at least", 0.7),
    ]
    sys.exit(report(f"Adjudicating {claims:,} claims of {claims:,} members", costs, ratios))


if __name__ == "__main__":
    main()
