"""Duplicate checking against a large history, as ratios within one run. Exits with 1 if one misses its target."""

import argparse
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.measuring import Cost, measure, migrate, report, sluice, typical
from benchmarks.payments import write_bare_history, write_message
from benchmarks.payrolls import write_as_message, write_payroll

NAMESPACE = Path(__file__).parent.parent / "examples" / "dedupe" / "namespace.xml"
SENDINGS = (2, 11, 30)  # From the eleventh on, each hit has all of its ten matches.


def build_histories(folder: Path, items: int) -> None:
    """In ten units. `small` is a copy of `large` after the first."""
    large, tenth = folder / "large", items // 10
    migrate(large)
    sluice(large, "dedupe", "define", NAMESPACE)
    for first in range(1, items, tenth):
        write_message(folder / "unit", first, tenth)
        sluice(large, "dedupe", "send", folder / "unit")
        if first == 1:
            shutil.copytree(large, folder / "small")
    write_bare_history(folder / "bare", items)


def check(history: Path, items: int, *arguments: str | Path) -> Cost:
    """The whole command, on a copy of the history."""
    with tempfile.TemporaryDirectory(dir=history.parent) as home:
        shutil.copytree(history, home, dirs_exist_ok=True)
        cost, out = sluice(Path(home), "dedupe", *arguments, "--json")
    if len(json.loads(out)["hits"]) != items // 100:
        raise SystemExit(f"The check did not find every hundredth item: {out[:500]!r}")
    return cost


def compare_formats(folder: Path, entries: int, rounds: int) -> bool:
    """A NACHA file against the same items as a message, each into an empty history. Tells whether it missed."""
    home, payroll, message = folder / "ach", folder / "payroll.ach", folder / "payroll.txt"
    migrate(home)
    sluice(home, "dedupe", "define", "--preset", "ach")
    write_payroll(payroll, entries)
    write_as_message(message, payroll, entries)
    measured = defaultdict(list)
    for _ in range(rounds):
        measured["NACHA"].append(check(home, entries, "check", payroll, "--namespace", "DUP_ACH"))
        measured["XML"].append(check(home, entries, "send", message))
    costs = {name: typical(found) for name, found in measured.items()}
    ratio = costs["NACHA"].cpu / costs["XML"].cpu
    return report(f"{entries:,} entries", costs, [("CPU time of NACHA, over that of XML", ratio, "at most", 1)])


def standing_orders(folder: Path, orders: int, *, cleared: bool) -> bool:
    """The same items again and again, as hits or each time with a new serial number. Tells whether it missed."""
    kind = "cleared" if cleared else "repeated"
    home, message, costs = folder / kind, folder / "orders", {}
    migrate(home)
    sluice(home, "dedupe", "define", NAMESPACE)
    for sending in range(1, max(SENDINGS) + 1):
        write_message(message, 1, orders, group=sending, AUX_ONUS=str(sending if cleared else 0))
        cost, out = sluice(home, "dedupe", "send", message, "--json")
        if len(json.loads(out)["hits"]) != (orders // 100 if cleared or sending == 1 else orders):
            raise SystemExit(f"Sending {sending} had the wrong hits: {out[:500]!r}")
        if sending in SENDINGS:
            costs[f"sending {sending}"] = cost
    base = 2 if cleared else 11
    ratio = costs["sending 30"].cpu / costs[f"sending {base}"].cpu
    ratios = [(f"CPU time of sending 30, over that of sending {base}", ratio, "at most", 1.25)]
    return report(f"{orders:,} standing orders, {kind}", costs, ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history", type=int, default=1_000_000)
    parser.add_argument("--items", type=int, default=50_000)
    parser.add_argument("--entries", type=int, default=100_000, help="of the NACHA file")
    parser.add_argument("--orders", type=int, default=5000, help="standing orders")
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()
    measured = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder, message = Path(name), Path(name, "message")
        missed = compare_formats(folder, arguments.entries, arguments.rounds)
        build_histories(folder, arguments.history)
        write_message(message, arguments.history + 1, arguments.items)
        for _ in range(arguments.rounds):
            copy = shutil.copy(folder / "bare", folder / "copy")
            measured["bare"].append(measure([sys.executable, "-m", "benchmarks.payments", message, copy])[0])
            measured["whole history"].append(check(folder / "large", arguments.items, "send", message))
            measured["a tenth of it"].append(check(folder / "small", arguments.items, "send", message))
        for cleared in (False, True):
            missed |= standing_orders(folder, arguments.orders, cleared=cleared)
    costs = {name: typical(found) for name, found in measured.items()}
    bare, large, small = costs.values()
    ratios = [
        ("Items per CPU second, over the bare check's", bare.cpu / large.cpu, "at least", 0.25),
        ("The same, over that with a tenth of the history", small.cpu / large.cpu, "at least", 0.7),
    ]
    sys.exit(report(f"{arguments.items:,} items against {arguments.history:,}", costs, ratios) or missed)


if __name__ == "__main__":
    main()
