"""The drill's nodes. Each is a `sluice worker` forked from the drill, so starting one again imports nothing."""

import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from django.db import connections

from benchmarks.drill import sabotage, traps
from engine.nodes.children import has_ended
from sluice import cli

WORKERS = 2
# In place of 20 and 25 seconds, so that a frozen node's locks hold up the others only briefly.
TIME_OUTS = "-c lock_timeout=2s -c idle_in_transaction_session_timeout=3s"


class Node:
    def __init__(self, name: str, folder: Path, without: str | None) -> None:
        self.name, self._folder, self._without = name, folder, without
        self._log = folder / f"{name}.log"
        self._start()

    def _start(self) -> None:
        connections.close_all()
        self._log.write_text("")
        self._process = multiprocessing.get_context("fork").Process(target=self._run)
        self._process.start()

    def _run(self) -> None:
        with self._log.open("a") as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        os.environ["PGOPTIONS"] = TIME_OUTS
        if self._without:
            sabotage.remove(self._without)
        traps.watch(self._folder)
        sys.argv = ["sluice", "worker", "--node", self.name, "--workers", str(WORKERS)]
        cli.main()

    def tend(self) -> None:
        """Start the node again if it met a restart of the database as it began. Later, it must ride that out."""
        if not self._process.is_alive():
            if "is running" in (log := self._log.read_text()):
                raise SystemExit(f"Node {self.name} ended by itself:\n{log[-3000:]}")
            self._start()

    def has(self, worker: psutil.Process) -> bool:
        return not has_ended(worker) and any(each.pid == self._process.pid for each in worker.parents())

    def signal_all(self, number: signal.Signals) -> None:
        if self._process.is_alive():
            for process in [main := psutil.Process(self._process.pid), *main.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)

    def kill(self) -> None:
        """Kill the main process. The others must go by themselves."""
        self._process.kill()
        self._process.join()

    def restart(self) -> None:
        self.kill()
        self._start()
