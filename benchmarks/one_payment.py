"""One payment's answer from `sluice serve`, against its sign-in page. Exits with 1 if a ratio misses its target."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from benchmarks.dedupe import NAMESPACE
from benchmarks.measuring import Ratio, migrate, report, sluice
from benchmarks.payments import write_message

WARM_UP = 10
SENDER = """
from django.contrib.auth.models import Group, User
from guardian.shortcuts import assign_perm
from engine.models import Company
user = User.objects.create(username="sender")
user.groups.add(Group.objects.get(name="Intake operator"))
assign_perm("engine.access_company", user, Company.objects.get())
"""


def set_up(home: Path, items: int) -> str:
    """Make a history of so many items, and return the token of a user who is no superuser."""
    migrate(home)
    sluice(home, "dedupe", "define", NAMESPACE)
    for first in range(1, items + 1, 100_000):
        write_message(home / "unit", first, min(100_000, items + 1 - first))
        sluice(home, "dedupe", "send", home / "unit")
    sluice(home, "shell", "-v0", "-c", SENDER)
    return sluice(home, "token", "create", "sender")[1].decode().strip()


@contextmanager
def serving(home: Path) -> Iterator[HTTPConnection]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "sluice", "serve", "--port", str(port)]
    environment = {**os.environ, "SLUICE_HOME": str(home), "DATABASE_URL": ""}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            assert server.stdout
            if not any(f":{port}/".encode() in line for line in server.stdout):
                raise SystemExit("The server did not start.")
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                yield connection
        finally:
            server.terminate()


def timed(connection: HTTPConnection, path: str, body: bytes | None = None, token: str = "") -> tuple[float, bytes]:
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"} if token else {}
    started = time.perf_counter()
    connection.request("POST" if body else "GET", path, body, headers)
    response = connection.getresponse()
    content = response.read()
    if response.status != 200:
        raise SystemExit(f"{path} answered {response.status}: {content[:500]!r}")
    return time.perf_counter() - started, content


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=200, help="the median counts")
    arguments = parser.parse_args()
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as name, ExitStack() as servers:
        folder, message = Path(name), Path(name, "message")
        sizes = {"small": 100, "large": arguments.history}
        tokens = {history: set_up(folder / history, items) for history, items in sizes.items()}
        connections = {history: servers.enter_context(serving(folder / history)) for history in sizes}
        for number in range(arguments.history + 1, arguments.history + 1 + WARM_UP + arguments.rounds):
            write_message(message, number, 1)
            for history, connection in connections.items():
                seconds, answer = timed(connection, "/api/v1/dedupe/messages", message.read_bytes(), tokens[history])
                if json.loads(answer)["items"] != 1:
                    raise SystemExit(f"The payment was not checked: {answer!r}")
                times[history].append(seconds)
                times["sign-in"].append(timed(connection, "/admin/login/")[0])
    small, large, page = (median(times[each][WARM_UP:]) * 1000 for each in ("small", "large", "sign-in"))
    ratios: list[Ratio] = [
        (f"The answer ({small:.1f} ms), over the sign-in page ({page:.1f} ms)", small / page, "at most", 10),
        (f"With {arguments.history:,} items of history ({large:.1f} ms), over 100", large / small, "at most", 1.1),
    ]
    sys.exit(report("One payment over HTTP", {}, ratios))


if __name__ == "__main__":
    main()
