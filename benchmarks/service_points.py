"""A whole utility's daily readings, and a tenth of them. Exits with 1 if time or memory grows past its target."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from benchmarks.measuring import Cost, Ratio, migrate, report, sluice

DAYS = 400
FIRST_DAY = date(2025, 1, 1)
AT_ONCE = 250  # Points. A command's peak memory starts from that of this process, which must therefore stay small.
TAMPERED = 100  # One point in so many records a third of its use, from 45 days before the history's end.


def write_readings(path: Path, points: int, days: range) -> None:
    """Write each point's readings on these of the days from FIRST_DAY. A day's use is the same in every file."""
    day = np.arange(DAYS + 1)
    usual = (1 + 0.3 * np.cos(day / 58)) * np.where(day % 7 < 5, 1, 1.1)
    row = np.dtype([("point", "S7"), ("date", "S11"), ("kwh", "S7")])
    amounts = np.fromiter((f"{wh / 1000:06.3f}\n" for wh in range(100_000)), "S7")
    with path.open("wb") as file:
        file.write(b"service_point,timestamp,kwh\n")
        for first in range(0, points, AT_ONCE):
            chance, numbers = np.random.default_rng(first), np.arange(first, min(first + AT_ONCE, points))
            wh = (
                chance.lognormal(9, 0.5, (len(numbers), 1)) * usual * chance.lognormal(0, 0.2, (len(numbers), DAYS + 1))
            )
            wh[numbers % TAMPERED == 0, DAYS - 45 :] /= 3
            rows = np.empty((len(numbers), len(days)), row)
            rows["point"] = [[f"{number:06},"] for number in numbers]
            rows["date"] = [f"{FIRST_DAY + timedelta(each)}," for each in days]
            rows["kwh"] = amounts[wh[:, days].astype(int) % len(amounts)]
            file.write(rows.tobytes())


def steps(points: int) -> Iterator[tuple[str, Cost]]:
    with tempfile.TemporaryDirectory() as name:
        home, file = Path(name, "home"), Path(name, "readings.csv")
        migrate(home)
        for label, days in ("first", range(DAYS)), ("night's", range(DAYS, DAYS + 1)):
            write_readings(file, points, days)
            yield f"{label} import", sluice(home, "revenue", "import", file)[0]
            cost, out = sluice(home, "revenue", "run", "--baseline-interval", "30", "--json")
            done = json.loads(out)
            judged = done.get("flagged", 0) + done.get("not_flagged", 0)
            if (done["days_summarized"], judged) != (points * len(days), points) or not done.get("flagged"):
                raise SystemExit(f"The {label} run did not summarize the new days and judge every point: {done}")
            yield f"{label} run", cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=100_000, help="from 100 to 100,000, which fill a file")
    large = parser.parse_args().points
    small, costs = large // 10, dict[tuple[str, int], Cost]()
    for points in small, large:
        for step, cost in steps(points):
            costs[step, points] = cost
            print(
                f"{points:,} points, {step}: {cost.wall:.1f} s, {cost.cpu:.1f} CPU s, {cost.peak_mb:.0f} MB", flush=True
            )
    ratios: list[Ratio] = []
    for step in dict.fromkeys(step for step, _ in costs):
        few, many = costs[step, small], costs[step, large]
        ratios.append((f"Time of the {step}, with ten times the points", many.wall / few.wall, "at most", 12))
        ratios.append(("Peak memory of the same", many.peak_mb / few.peak_mb, "at most", 1.5))
    named = {f"{step}, {points:,} points": cost for (step, points), cost in costs.items()}
    sys.exit(report(f"Service points with {DAYS} daily readings each", named, ratios))


if __name__ == "__main__":
    main()
