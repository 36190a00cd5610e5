"""Mapping and the stream, as ratios within one run. Exits with 1 if one misses its target."""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from benchmarks.installations import Installation, OnSQLite
from benchmarks.mapping import compare
from benchmarks.measuring import Cost, report
from benchmarks.queues import sqs_server
from enrichment.stand_in import CLIENT_ID, CLIENT_SECRET, StandIn

EXAMPLES = Path(__file__).parent.parent / "examples" / "enrichment"
DELAY = 0.05


def make_cases(count: int, first: int = 0) -> list[dict[str, Any]]:
    """The examples in turn, each as a DCR of its own."""
    folders = sorted(path for path in EXAMPLES.iterdir() if path.is_dir())
    cases = []
    for number in range(first, first + count):
        case = {path.stem: json.loads(path.read_text()) for path in folders[number % len(folders)].iterdir()}
        case["event"]["object"]["uri"] = case["dcr"]["uri"] = f"changeRequests/D{number}"
        cases.append(case)
    return cases


@contextmanager
def reltio_with(cases: list[dict[str, Any]]) -> Iterator[StandIn]:
    os.environ |= {"RELTIO_CLIENT_ID": CLIENT_ID, "RELTIO_CLIENT_SECRET": CLIENT_SECRET}
    with StandIn(delay=DELAY) as reltio:
        for case in cases:
            reltio.put(case["dcr"], case["main"], case["tasks"])
        yield reltio


def one_at_a_time(reltio: StandIn, cases: list[dict[str, Any]]) -> Cost:
    """Only the three requests of each event, on one open connection."""
    tenant = reltio.addresses["tenant"]
    with httpx.Client(base_url=reltio.url, trust_env=False) as client:
        token = client.post("/oauth/token", auth=(CLIENT_ID, CLIENT_SECRET), data={"grant_type": "client_credentials"})
        client.headers.update({"Authorization": f"Bearer {token.json()['access_token']}", "EnvironmentURL": reltio.url})
        started = time.perf_counter()
        for case in cases:
            dcr = case["dcr"]["uri"]
            client.get(f"/reltio/api/{tenant}/{dcr}?showObjectsInfo=true").raise_for_status()
            client.get(f"/reltio/api/{tenant}/{case['main']['uri']}").raise_for_status()
            client.get(f"/workflow/{tenant}/tasks?objectURI={dcr}&offset=0&max=100").raise_for_status()
    return Cost(time.perf_counter() - started, 0, 0)


def stream(sluice: Installation, reltio: StandIn, cases: list[dict[str, Any]]) -> Cost:
    """The whole command, from a queue to a file."""
    with tempfile.TemporaryDirectory() as name, sqs_server() as queues:
        config, output = Path(name, "config.json"), Path(name, "output.jsonl")
        addresses = reltio.addresses | {"inputQueue": (source := queues.create()), "output": str(output)}
        config.write_text(json.dumps(json.loads((EXAMPLES / "config.json").read_text()) | addresses))
        queues.put(source, [case["event"] for case in cases])
        sluice.sluice("enrichment", "deploy", "DCR", config)
        cost, _ = sluice.sluice("enrichment", "run", "DCR", "--once")
        if (written := len(output.read_text().splitlines())) != len(cases):
            raise SystemExit(f"{len(cases)} events gave {written} outputs.")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=500)
    count = parser.parse_args().events
    bare, mapped = compare()
    cases = make_cases(count)
    with reltio_with(cases) as reltio, tempfile.TemporaryDirectory() as folder:
        (sluice := OnSQLite(Path(folder))).empty()
        few = cases[: max(1, count // 10)]
        serial, streamed = one_at_a_time(reltio, few), stream(sluice, reltio, cases)
    costs = {f"{len(few):,} events, one at a time": serial, f"{count:,} events, the stream": streamed}
    faster = (count / streamed.wall) / (len(few) / serial.wall)
    ratios = [
        ("Events mapped per CPU second, over the bare loop's", bare / mapped, "at least", 0.5),
        ("Events per second, over fetching one at a time", faster, "at least", 8),
    ]
    sys.exit(report("Enrichment", costs, ratios))


if __name__ == "__main__":
    main()
