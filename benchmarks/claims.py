"""The speed and memory of `claims check`, as ratios within one run. Exits with 1 if one misses its target."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.claim_files import write_837
from benchmarks.measuring import Cost, measure, report, typical

PYX12 = """
import sys
from pyx12.params import params
from pyx12.x12n_document import x12n_document
sys.exit(not x12n_document(params(), sys.argv[1], None, None))
"""


def check(path: Path, claims: int) -> Cost:
    """The whole command, with its start-up."""
    environment = {"SLUICE_HOME": str(path.parent / "home"), "DATABASE_URL": ""}
    cost, out = measure([sys.executable, "-m", "sluice", "claims", "check", path, "--json"], environment)
    if json.loads(out)["accepted"] != claims:
        raise SystemExit(f"The check did not accept {claims} claims: {out[:500]!r}")
    return cost


def measure_all(claims: int, rounds: int) -> dict[str, Cost]:
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, count in (("check", claims), ("a tenth", claims // 10), ("ten times", claims * 10)):
            write_837(path := Path(folder, f"{count}.837"), count)
            costs[name] = typical([check(path, count) for _ in range(rounds)])
        costs["pyx12"] = measure([sys.executable, "-c", PYX12, Path(folder, f"{claims}.837")])[0]
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--claims", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3, help="the median counts; pyx12 runs once")
    arguments = parser.parse_args()
    costs = measure_all(arguments.claims, arguments.rounds)
    ours, tenth, tenfold, pyx12 = costs.values()
    ratios = [
        ("Claims per CPU second, over pyx12's", pyx12.cpu / ours.cpu, "at least", 25.0),
        ("Time, over that of a tenth", ours.wall / tenth.wall, "at most", 12),
        ("Peak memory, over that of a tenth", ours.peak_mb / tenth.peak_mb, "at most", 1.5),
        ("Time of ten times the claims", tenfold.wall / ours.wall, "at most", 12),
        ("Peak memory of ten times the claims", tenfold.peak_mb / ours.peak_mb, "at most", 1.5),
    ]
    sys.exit(report(f"Checking {arguments.claims:,} professional claims", costs, ratios))


if __name__ == "__main__":
    main()
