"""Each kind of work on PostgreSQL against SQLite, and a weekly roster on both. Exits with 1 on a missed target."""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks import enrichment, rosters, service_points
from benchmarks.adjudication import RECEIVED
from benchmarks.claim_files import patients, write_837
from benchmarks.dedupe import NAMESPACE
from benchmarks.installations import Installation, on_each
from benchmarks.intake import DEFINE_PROFILE, EXAMPLES
from benchmarks.measuring import Cost, Ratio, report, typical
from benchmarks.payments import write_message
from benchmarks.postgres import postgres

Steps = Iterator[tuple[str, Cost]]
Work = Callable[[Installation, float], Steps]  # The number scales the input.
AS_ROSTER = ("--profile", "Enrollment", "--group", "2012", "--full", "--as-of", "2026-10-01")


def checked(sluice: Installation, is_right: Callable[[Any], bool], *command: str | Path) -> Cost:
    cost, out = sluice.sluice(*command, "--json")
    if not is_right(json.loads(out)):
        raise SystemExit(f"On {sluice.name}, {command} had the wrong outcome: {out[:500]!r}")
    return cost


def define_profile(sluice: Installation) -> None:
    for command in DEFINE_PROFILE:
        sluice.sluice(*command)


def census(sluice: Installation, scale: float) -> Steps:
    define_profile(sluice)
    members = rosters.write_csv(file := sluice.folder / "census.csv", rows := int(60_000 * scale))
    cost = checked(sluice, lambda done: done["added"] == members, "intake", "load", file, *AS_ROSTER)
    yield f"A census of {rows:,} rows", cost


def xml_roster(sluice: Installation, scale: float) -> Steps:
    define_profile(sluice)
    rosters.write_xml(file := sluice.folder / "roster.xml", members := int(60_000 * scale))
    yield f"{members:,} XML records", checked(sluice, lambda done: done["added"] == members, "intake", "load", file)


def claims(sluice: Installation, scale: float) -> Steps:
    count, file = int(8_000 * scale), sluice.folder / "input"
    define_profile(sluice)
    rosters.write_xml(file, count, patients(count))
    sluice.sluice("intake", "load", file)
    sluice.sluice("claims", "reference", EXAMPLES.parent / "claims" / "reference")
    for day, name in enumerate([f"{count:,} claims", "As many the next day"], 1):
        write_837(file, count, members=count, interchange=day)
        yield name, checked(sluice, lambda done: done["accepted"] == count, "claims", "load", file, *RECEIVED)

    def pays_most(done: Any) -> bool:
        return bool(sum(each["claims"] for each in done["remittances"]) > 2 * count * 0.9)

    with tempfile.TemporaryDirectory() as out:
        yield "Remitting both days", checked(sluice, pays_most, "claims", "remit", "--out", out)


def payments(sluice: Installation, scale: float) -> Steps:
    new, repeated, file = int(50_000 * scale), int(9_000 * scale), sluice.folder / "message"
    sluice.sluice("dedupe", "define", NAMESPACE)
    write_message(file, 1, new)
    yield f"{new:,} payments", checked(sluice, lambda done: len(done["hits"]) == new // 100, "dedupe", "send", file)
    write_message(file, 1, repeated, group=2)
    cost = checked(sluice, lambda done: len(done["hits"]) == repeated, "dedupe", "send", file)
    yield f"{repeated:,} of them again", cost


def meters(sluice: Installation, scale: float) -> Steps:
    points, file = int(1_500 * scale), sluice.folder / "readings.csv"
    service_points.write_readings(file, points, range(service_points.DAYS))
    yield f"Importing {points:,} service points", sluice.sluice("revenue", "import", file)[0]
    yield "Run All on them", checked(sluice, lambda done: done["flagged"] > 0, "revenue", "run")


def events(sluice: Installation, scale: float) -> Steps:
    cases = enrichment.make_cases(int(500 * scale))
    with enrichment.reltio_with(cases) as reltio:
        yield f"{len(cases):,} events", enrichment.stream(sluice, reltio, cases)


KINDS: dict[str, Work] = {work.__name__: work for work in (census, xml_roster, claims, payments, meters, events)}


def compare(installations: tuple[Installation, ...], kinds: list[Work], scale: float, rounds: int) -> bool:
    """Against the first installation. Tells whether a target was missed."""
    measured = defaultdict(list)
    for work in kinds:
        for sluice in installations * rounds:
            sluice.empty()
            for step, cost in work(sluice, scale):
                measured[step, sluice.name].append(cost)
    costs, yardstick = {key: typical(found) for key, found in measured.items()}, installations[0].name
    ratios: list[Ratio] = [
        (f"{step}, on {name}", cost.wall / costs[step, yardstick].wall, "at most", 1.5)
        for (step, name), cost in costs.items()
        if name != yardstick
    ]
    return report(f"Wall time over {yardstick}'s", {", on ".join(key): cost for key, cost in costs.items()}, ratios)


def weekly_roster(sluice: Installation, scale: float) -> bool:
    """A full roster, and the same a week later with one member in 50 at a new address. Tells whether it missed."""
    members, file = int(100_000 * scale), sluice.folder / "roster.csv"
    sluice.empty()
    define_profile(sluice)
    rosters.write_roster(file, members)
    first = checked(sluice, lambda done: done["added"] == members, "intake", "load", file, *AS_ROSTER)
    moved, size = rosters.write_roster(file, members, moved_every=50), sluice.size()
    expected = (moved, members - moved)
    later = checked(
        sluice, lambda done: (done["changed"], done["unchanged"]) == expected, "intake", "load", file, *AS_ROSTER
    )
    ratios: list[Ratio] = [
        ("Wall time of the second week, over the first's", later.wall / first.wall, "at most", 0.7),
        (
            "What it adds to the database, over the file's size",
            (sluice.size() - size) / file.stat().st_size,
            "at most",
            1,
        ),
    ]
    return report(f"{members:,} members on {sluice.name}", {"First week": first, "Second week": later}, ratios)


def main() -> None:
    choices = [*KINDS, "weekly"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=choices, default=choices)
    parser.add_argument("--scale", type=float, default=1, help="such as 0.2, for a fifth of each input")
    parser.add_argument("--rounds", type=int, default=3, help="the median counts; the weekly roster runs once")
    arguments, missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as folder, postgres(durable=True) as server:
        sqlite, _, analyzed = installations = on_each(Path(folder), server)
        if kinds := [work for name, work in KINDS.items() if name in arguments.only]:
            missed = compare(installations, kinds, arguments.scale, arguments.rounds)
        if "weekly" in arguments.only:
            for sluice in sqlite, analyzed:
                missed |= weekly_roster(sluice, arguments.scale)
    sys.exit(missed)


if __name__ == "__main__":
    main()
