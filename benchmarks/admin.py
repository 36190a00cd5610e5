"""The admin's lists and the dashboard, with 1,000 rows in each table and with 1,000,000. Exits with 1 on a miss."""

import argparse
import json
import sys
import tempfile

from benchmarks.measuring import Ratio, measure, report
from enrichment import stand_in

FEW = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as home:
        environment = {
            "SLUICE_HOME": home,
            "DATABASE_URL": "",
            "RELTIO_CLIENT_ID": stand_in.CLIENT_ID,
            "RELTIO_CLIENT_SECRET": stand_in.CLIENT_SECRET,
        }
        script = f"from benchmarks.admin_pages import run; run([{FEW}, {rows}])"
        cost, out = measure([sys.executable, "-m", "sluice", "shell", "-v0", "-c", script], environment)
    few, many = json.loads(out)
    ratios: list[Ratio] = []
    for page, times in many.items():
        user = max(times, key=lambda user: times[user] / few[page][user])
        name = f"{page} ({user}: {few[page][user] * 1000:.0f} to {times[user] * 1000:.0f} ms)"
        ratios.append((name, times[user] / few[page][user], "at most", 3))
    title = f"{rows:,} rows over {FEW:,} on SQLite, each page for the user who fares worst"
    sys.exit(report(title, {"Filling the tables and timing the pages": cost}, ratios))


if __name__ == "__main__":
    main()
