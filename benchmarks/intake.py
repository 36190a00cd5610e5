"""Loading speed and memory, as ratios within one run. Exits with 1 if one misses its target."""

import argparse
import json
import math
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.measuring import Cost, measure, migrate, report, sluice, typical
from benchmarks.rosters import write_xml
from engine.nodes.cores import usable_cores

EXAMPLES = Path(__file__).parent.parent / "examples" / "intake"
TEXTS = [part for name in ("schema", "file", "record") for part in (f"--{name}", f"{EXAMPLES / name}.xml")]
DEFINE_PROFILE = [
    ["intake", "define", "Members", "--company", "Prototype", "--type", "Enrollment", *TEXTS],
    ["intake", "profile", "Enrollment", "--definition", "Members", "--group", "2012"],
]


def set_up(home: Path) -> None:
    """A new database with the example's profile."""
    migrate(home)
    for command in DEFINE_PROFILE:
        sluice(home, *command)


def load(roster: Path, records: int, workers: int) -> Cost:
    """The whole command on a new database, from its start to the end of its last process."""
    with tempfile.TemporaryDirectory(dir=roster.parent) as name:
        set_up(home := Path(name))
        sluice(home, "setting", "CpuSharePercent", str(min(100, math.ceil(100 * workers / usable_cores()))))
        cost, out = sluice(home, "intake", "load", roster, "--json")
    if json.loads(out)["added"] != records:
        raise SystemExit(f"The load did not add {records} members: {out[:500]!r}")
    return cost


def bare_load(roster: Path) -> Cost:
    with tempfile.TemporaryDirectory(dir=roster.parent) as folder:
        return measure([sys.executable, "-m", "benchmarks.bare_load", roster, Path(folder, "bare.sqlite3")])[0]


def measure_all(records: int, rounds: int) -> dict[str, Cost]:
    costs = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        rosters = {count: Path(folder, f"{count}.xml") for count in (records // 10, records, records * 10)}
        for count, path in rosters.items():
            write_xml(path, count)
        for _ in range(rounds):  # In turns, so that a slow minute hits all of them.
            costs["bare"].append(bare_load(rosters[records]))
            costs["two workers"].append(load(rosters[records], records, 2))
            costs["one worker"].append(load(rosters[records], records, 1))
            costs["a tenth"].append(load(rosters[records // 10], records // 10, 2))
        costs["ten times"].append(load(rosters[records * 10], records * 10, 2))
    return {name: typical(found) for name, found in costs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()
    costs = measure_all(arguments.records, arguments.rounds)
    bare, two, one, tenth, tenfold = costs.values()
    ratios = [
        ("CPU time, over the bare load's", two.cpu / bare.cpu, "at most", 5),
        ("Speed of two workers, over one's", one.wall / two.wall, "at least", 1.25),
        ("Time, over that of a tenth", two.wall / tenth.wall, "at most", 12),
        ("Peak memory, over that of a tenth", two.peak_mb / tenth.peak_mb, "at most", 1.5),
        ("Time of ten times the records", tenfold.wall / two.wall, "at most", 12),
        ("Peak memory of ten times the records", tenfold.peak_mb / two.peak_mb, "at most", 1.5),
    ]
    sys.exit(report(f"{arguments.records:,} XML records on SQLite", costs, ratios))


if __name__ == "__main__":
    main()
