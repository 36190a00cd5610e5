"""Simulated tampering on real homes: the figures of docs/revenue/tampering.md. Exits with 1 if one misses its target.

The rules are called directly on each half of the homes, with every home once honest and once in each case. Then the
real commands run on all homes, of which a tenth are tampered with.
"""

import argparse
import csv
import gzip
import os
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.measuring import Ratio, migrate, report, sluice
from revenue.rules.analysis import assess, learn, peer_levels
from revenue.rules.evidence import Day, Facts, Period
from revenue.rules.vocabulary import DayKind

HONEST = "honest"
CASES = ["scaled", "scaled", "varying", "on-off", "capped", "flat", "stopped"]
BASELINE_ENDS = [date(2013, *each) for each in [(5, 5), (6, 10), (7, 15), (8, 20), (9, 30), (10, 31), (12, 3)]]
BEFORE_HOLIDAYS = date(2013, 10, 31)
ANALYSED_DAYS = 92
HALVES = {"development": (0, True), "held-out": (1, True), "without-peers": (1, False)}  # First home, and with peers.
Homes = dict[str, list[Day]]


class Outcome(NamedTuple):
    kind: str
    score: float
    flagged: bool


class Figures(NamedTuple):
    auc: float
    caught: float
    false_alarms: float


def read_homes(corpus: Path) -> Homes:
    homes: Homes = defaultdict(list)
    with gzip.open(corpus, "rt") as rows:
        for row in csv.DictReader(rows):
            day = date.fromisoformat(row["timestamp"])
            homes[row["service_point"]].append(Day(day.toordinal(), float(row["kwh"]), DayKind(day.weekday() >= 5)))
    return {home: sorted(days) for home, days in sorted(homes.items())}


def well_read(homes: Homes, end: int) -> Homes:
    """Those with a reading on most days of the year before `end` and of the quarter after it, up to that quarter."""
    return {
        home: [each for each in days if each.day <= end + ANALYSED_DAYS]
        for home, days in homes.items()
        if len(year_before(days, end)) >= 300 and sum(0 < each.day - end <= 90 for each in days) >= 75
    }


def year_before(days: list[Day], end: int) -> list[float]:
    return [each.kwh for each in days if 0 <= end - each.day < 365]


def tampered(days: list[Day], kind: str, end: int, rng: random.Random) -> list[Day]:
    """A home's days, under-reported from one of the 45 after `end`."""
    start, factor = end + rng.randint(1, 45), rng.uniform(0.1, 0.8)
    level = median(year_before(days, end)) * factor

    def reported(kwh: float) -> float:
        return {
            HONEST: kwh,
            "scaled": kwh * factor,
            "varying": kwh * rng.uniform(0.1, 0.8),
            "on-off": kwh * (rng.random() < 0.5),
            "capped": min(kwh, level),
            "flat": level,
            "stopped": 0.0,
        }[kind]

    return [each._replace(kwh=round(reported(each.kwh), 3)) if each.day >= start else each for each in days]


def with_a_tenth_tampered(homes: Homes, end: int, rng: random.Random) -> tuple[dict[str, str], Homes]:
    kinds = {home: rng.choice(CASES) if rng.random() < 0.1 else HONEST for home in homes}
    return kinds, {home: tampered(days, kinds[home], end, rng) for home, days in homes.items()}


def judged(homes: Homes, end: int, *, with_peers: bool, seconds: list[float]) -> Iterator[Outcome]:
    """Every home in every case. Adds to `seconds` the CPU time of each honest home's baseline and assessment."""
    rng, period = random.Random(end), Period(end + 1, end + ANALYSED_DAYS)
    _, population = with_a_tenth_tampered(homes, end, rng)
    peers = peer_levels(list(population.values()), end) if with_peers else None
    for days in homes.values():
        cases = [(kind, tampered(days, kind, end, rng)[-ANALYSED_DAYS:]) for kind in [HONEST, *CASES]]
        started = time.process_time()
        baseline = learn(days, peers, end)
        for kind, reported in cases:
            found = assess(baseline, reported, peers, period, Facts())
            if kind == HONEST:
                seconds.append(time.process_time() - started)
            yield Outcome(kind, found.score or 0, bool(found.signals))


def share_flagged(outcomes: Sequence[Outcome], *kinds: str) -> float:
    return fmean(each.flagged for each in outcomes if each.kind in kinds)


def figures(outcomes: Sequence[Outcome]) -> Figures:
    honest = np.array([each.score for each in outcomes if each.kind == HONEST])
    thefts = (each.score for each in outcomes if each.kind != HONEST)
    auc = fmean(np.sign(score - honest).mean() + 1 for score in thefts) / 2
    return Figures(auc, share_flagged(outcomes, *CASES), share_flagged(outcomes, HONEST))


def targets(trials: Sequence[Figures]) -> list[Ratio]:
    return [
        ("AUC, at worst", min(each.auc for each in trials), "at least", 0.97),
        ("Caught, at worst", min(each.caught for each in trials), "at least", 0.88),
        ("False alarms, at worst", max(each.false_alarms for each in trials), "at most", 0.02),
    ]


def show(title: str, rows: Mapping[str, Sequence[Outcome]]) -> None:
    overall = Table("Baseline ends", "Homes", "AUC", "Caught", "False alarms", title=title)
    kinds = list(dict.fromkeys(CASES))
    by_kind = Table("Caught", *kinds)
    for name, outcomes in rows.items():
        auc, caught, false_alarms = figures(outcomes)
        homes = sum(each.kind == HONEST for each in outcomes)
        overall.add_row(name, str(homes), f"{auc:.3f}", f"{caught:.1%}", f"{false_alarms:.1%}")
        by_kind.add_row(name, *(f"{share_flagged(outcomes, kind):.1%}" for kind in kinds))
    Console().print(overall, by_kind)


def by_rules(everyone: Homes, half: str, ends: Sequence[date]) -> bool:
    """Prints a half's figures, and tells whether a target was missed."""
    first, with_peers = HALVES[half]
    homes, seconds = dict(list(everyone.items())[first::2]), list[float]()
    dates = {
        str(end): list(
            judged(well_read(homes, end.toordinal()), end.toordinal(), with_peers=with_peers, seconds=seconds)
        )
        for end in ends
    }
    together = [each for outcomes in dates.values() for each in outcomes]
    show(half, {**dates, "All": together})
    fixed_factor: Ratio = ("Caught with a fixed factor", share_flagged(together, "scaled"), "at least", 0.7)
    ratios = [*targets([figures(outcomes) for outcomes in dates.values()]), fixed_factor] if with_peers else []
    return report(f"A baseline and an assessment take {median(seconds) * 1000:.1f} ms of CPU.", {}, ratios)


def by_commands(everyone: Homes, baseline_end: date, seed: int) -> None:
    """Prints the figures of one run. It has some 45 thefts, too few to hold against a target."""
    end = baseline_end.toordinal()
    kinds, homes = with_a_tenth_tampered(well_read(everyone, end), end, random.Random(seed))
    with tempfile.TemporaryDirectory() as name:
        folder, readings, scores = Path(name, "home"), Path(name, "readings.csv"), Path(name, "scores.csv")
        lines = (f"{home},{date.fromordinal(each.day)},{each.kwh}\n" for home, days in homes.items() for each in days)
        readings.write_text("service_point,timestamp,kwh\n" + "".join(lines))
        migrate(folder)
        sluice(folder, "revenue", "import", readings)
        dates = ["--baseline-end-date", str(baseline_end), "--end-date", str(date.fromordinal(end + ANALYSED_DAYS))]
        cost, _ = sluice(folder, "revenue", "run", "--full-etl", *dates, "--view", "scores", "--export", scores)
        with scores.open(encoding="utf-8-sig") as exported:
            rows = {row["service_point"]: row for row in csv.DictReader(exported)}
    auc, caught, false_alarms = figures(
        [Outcome(kind, float(rows[home]["score"] or 0), rows[home]["flagged"] == "yes") for home, kind in kinds.items()]
    )
    print(
        f"By the commands, {len(homes)} homes after {baseline_end}, in {cost.cpu:.0f} s of CPU: "
        f"AUC {auc:.3f}, {caught:.1%} caught, {false_alarms:.1%} false alarms."
    )


def main() -> None:
    parser, parts = argparse.ArgumentParser(description=__doc__), [*HALVES, "commands"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="choose rules on development alone")
    parser.add_argument("--after", nargs="+", type=date.fromisoformat, help="other last days for the baseline")
    parser.add_argument("--seed", type=int, default=1, help="of the run through the commands")
    arguments = parser.parse_args()
    if not (corpora := os.environ.get("SLUICE_CORPORA")):
        print("Tampering is skipped: set SLUICE_CORPORA to the folder that holds meters/london-daily.csv.gz.")
        return
    homes = read_homes(Path(corpora, "meters", "london-daily.csv.gz"))
    missed = [by_rules(homes, half, arguments.after or BASELINE_ENDS) for half in HALVES if half in arguments.only]
    if "commands" in arguments.only:
        for end in arguments.after or [BEFORE_HOLIDAYS]:
            by_commands(homes, end, arguments.seed)
    sys.exit(any(missed))


if __name__ == "__main__":
    main()
