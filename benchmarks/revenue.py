"""The ETL over half-hourly readings, as ratios within one run. Exits with 1 if one misses its target."""

import argparse
import json
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path

from benchmarks.measuring import Cost, migrate, report, sluice, typical

DAYS = 350
NEW_DAY = date(2026, 1, 20)
BARE = 'SELECT point_id, "day", SUM(energy), COUNT(*) FROM revenue_reading GROUP BY point_id, "day"'


def write_readings(path: Path, points: int, first: date, days: int) -> None:
    chance, start = random.Random(1), datetime.fromordinal(first.toordinal())
    times = [f"{start + timedelta(minutes=30 * place):%Y-%m-%d %H:%M}" for place in range(48 * days)]
    with path.open("w") as file:
        file.write("service_point,timestamp,kwh\n")
        for point in range(points):
            file.writelines(f"P{point:05},{time},{chance.random():.3f}\n" for time in times)


def etl(home: Path, days: int, *options: str) -> Cost:
    cost, out = sluice(home, "revenue", "run", "--subtask", "etl", "--json", *options)
    if json.loads(out)["days_summarized"] != days:
        raise SystemExit(f"The ETL did not summarize {days:,} days: {out!r}")
    return cost


def bare(home: Path) -> Cost:
    """On Sluice's own table, whose index spares it a sort."""
    with closing(sqlite3.connect(next(home.glob("*.sqlite3")))) as database:
        started, cpu = time.perf_counter(), time.process_time()
        database.execute(BARE).fetchall()
        return Cost(time.perf_counter() - started, time.process_time() - cpu, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readings", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()
    points, measured = -(-arguments.readings // (48 * DAYS)), defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder, file = Path(name), Path(name, "readings.csv")
        for label, days in [("a tenth of the history", DAYS // 10), ("the whole history", DAYS)]:
            write_readings(file, points, NEW_DAY - timedelta(days), days)
            migrate(home := folder / "home")
            measured[f"import, {label}"].append(sluice(home, "revenue", "import", file)[0])
            for _ in range(arguments.rounds):
                measured[f"GROUP BY, {label}"].append(bare(home))
                measured[f"full ETL, {label}"].append(etl(home, points * days, "--full-etl"))
            for later in range(arguments.rounds):
                write_readings(file, points, NEW_DAY + timedelta(later), 1)
                sluice(home, "revenue", "import", file)
                measured[f"one new day, {label}"].append(etl(home, points))
            shutil.rmtree(home)
    costs = {name: typical(found) for name, found in measured.items()}
    *_, small, _, group_by, full, large = costs.values()
    ratios = [
        ("CPU time of a full ETL, over the GROUP BY's", full.cpu / group_by.cpu, "at most", 6),
        ("Time after one new day, with ten times the history", large.wall / small.wall, "at most", 1.5),
    ]
    sys.exit(report(f"{points * DAYS * 48:,} readings of {points:,} service points", costs, ratios))


if __name__ == "__main__":
    main()
