"""Simulated tampering on real homes, through the real commands. Exits with 1 if a figure misses its target."""

import argparse
import csv
import gzip
import os
import random
import sys
import tempfile
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path
from statistics import fmean, median

from benchmarks.measuring import Cost, report, sluice

KINDS = ["scaled", "scaled", "varying", "on-off", "capped", "flat", "stopped"]
Homes = dict[str, dict[date, float]]


def read_homes(corpus: Path, after: date) -> Homes:
    """Those with a reading on most days of the year before `after` and of the quarter after it."""
    homes: Homes = defaultdict(dict)
    with gzip.open(corpus, "rt") as rows:
        for row in csv.DictReader(rows):
            homes[row["service_point"]][date.fromisoformat(row["timestamp"])] = float(row["kwh"])
    return {
        home: days
        for home, days in sorted(homes.items())
        if len(year_before(days, after)) >= 300 and sum(0 < (day - after).days <= 90 for day in days) >= 75
    }


def year_before(days: dict[date, float], after: date) -> list[float]:
    return [kwh for day, kwh in days.items() if 0 <= (after - day).days < 365]


def inject(homes: Homes, after: date, seed: int, readings: Path) -> set[str]:
    """A tenth of the homes start to under-report in the 45 days after `after`. Gives their numbers."""
    rng, tampered = random.Random(seed), set()
    with readings.open("w") as out:
        out.write("service_point,timestamp,kwh\n")
        for home, days in homes.items():
            kind = rng.choice(KINDS) if rng.random() < 0.1 else ""
            start, factor = after + timedelta(rng.randint(1, 45)), rng.uniform(0.1, 0.8)
            level = median(year_before(days, after)) * factor
            for day, kwh in sorted(days.items()):
                if kind and day >= start:
                    tampered.add(home)
                    kwh = {
                        "scaled": kwh * factor,
                        "varying": kwh * rng.uniform(0.1, 0.8),
                        "on-off": kwh * (rng.random() < 0.5),
                        "capped": min(kwh, level),
                        "flat": level,
                        "stopped": 0.0,
                    }[kind]
                out.write(f"{home},{day},{kwh:.3f}\n")
    return tampered


def trial(homes: Homes, after: date, seed: int) -> tuple[Cost, tuple[float, float, float]]:
    """The run's cost, then its AUC and the shares of tampered and of honest homes that it flagged."""
    with tempfile.TemporaryDirectory() as name:
        folder, readings, scores = Path(name, "home"), Path(name, "readings.csv"), Path(name, "scores.csv")
        tampered = inject(homes, after, seed, readings)
        sluice(folder, "migrate")
        sluice(folder, "revenue", "import", readings)
        dates = ["--baseline-end-date", str(after), "--end-date", str(after + timedelta(92))]
        cost, _ = sluice(folder, "revenue", "run", "--full-etl", *dates, "--view", "scores", "--export", scores)
        with scores.open(encoding="utf-8-sig") as lines:
            rows = {row["service_point"]: row for row in csv.DictReader(lines)}
    score = {home: float(rows[home]["score"] or "-inf") for home in homes}
    honest = homes.keys() - tampered
    auc = fmean((score[bad] > score[good]) + (score[bad] == score[good]) / 2 for bad in tampered for good in honest)
    caught, false_alarms = (fmean(rows[home]["flagged"] == "yes" for home in group) for group in (tampered, honest))
    return cost, (auc, caught, false_alarms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--after", type=date.fromisoformat, default=date(2013, 9, 30), help="the baseline's last day")
    parser.add_argument("--seeds", type=int, default=5, help="the mean counts")
    arguments = parser.parse_args()
    if not (corpora := os.environ.get("SLUICE_CORPORA")):
        print("Tampering is skipped: set SLUICE_CORPORA to the folder that holds meters/london-daily.csv.gz.")
        return
    homes = read_homes(Path(corpora, "meters", "london-daily.csv.gz"), arguments.after)
    trials = {f"seed {seed}": trial(homes, arguments.after, seed) for seed in range(1, arguments.seeds + 1)}
    auc, caught, false_alarms = map(fmean, zip(*(figures for _, figures in trials.values()), strict=True))
    ratios = [
        ("AUC", auc, "at least", 0.97),
        ("Tampered homes flagged", caught, "at least", 0.85),
        ("Honest homes flagged", false_alarms, "at most", 0.025),
    ]
    costs = {name: cost for name, (cost, _) in trials.items()}
    sys.exit(report(f"{len(homes)} homes, after {arguments.after}", costs, ratios))


if __name__ == "__main__":
    main()
