"""The cost of a command, with all the processes that it starts and waits for."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

Ratio = tuple[str, float, str, float]  # Its name, its value, "at most" or "at least", and its target.


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float  # Of the largest process.


def measure(command: Sequence[str | Path], environment: Mapping[str, str] = {}) -> tuple[Cost, bytes]:
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        started = time.perf_counter()
        process = subprocess.Popen(command, env={**os.environ, **environment}, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        cost = Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} ended with {process.returncode}:\n{err.read().decode()}")
        return cost, out.read()


def sluice(home: Path, *arguments: str | Path) -> tuple[Cost, bytes]:
    return measure([sys.executable, "-m", "sluice", *arguments], {"SLUICE_HOME": str(home), "DATABASE_URL": ""})


@cache
def _migrated() -> tempfile.TemporaryDirectory[str]:
    sluice(Path((home := tempfile.TemporaryDirectory()).name), "migrate")
    return home


def migrate(home: Path) -> None:
    """Migrating is slow, so a benchmark does it once and makes copies."""
    shutil.copytree(_migrated().name, home, dirs_exist_ok=True)


def typical(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def report(title: str, costs: Mapping[str, Cost], ratios: Sequence[Ratio]) -> bool:
    """Prints both as tables, and tells whether a target was missed."""
    measured = Table("Run", "Wall s", "CPU s", "Peak MB", title=title)
    for name, cost in costs.items():
        measured.add_row(name, *(f"{number:.2f}" for number in cost))
    judged, missed = Table("Ratio", "Measured", "Target", ""), False
    for name, ratio, bound, target in ratios:
        met = ratio <= target if bound == "at most" else ratio >= target
        judged.add_row(name, f"{ratio:.3f}", f"{bound} {target}", "met" if met else "MISSED")
        missed = missed or not met
    Console().print(measured if costs else title, judged)
    return missed
