"""A real `sluice worker`, and the processes that it has started."""

import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil


class NodeProcess:
    def __init__(self, name: str, workers: int, environment: Mapping[str, str], folder: Path) -> None:
        self.name, self.log = name, folder / f"{name}.log"
        self._command = [sys.executable, "-m", "sluice", "worker", "--node", name, "--workers", str(workers)]
        self._environment = {**environment, "SLUICE_HOME": str(folder / name)}  # Nodes share no files.
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(self._command, env=self._environment, stdout=log, stderr=log)

    @property
    def has_come_up(self) -> bool:
        return b"is running" in self.log.read_bytes()[self._log_start :]

    def wait_until_up(self) -> None:
        while not self.has_come_up:
            if self.process.poll() is not None:
                raise SystemExit(f"Node {self.name} did not start:\n{self.log.read_text()}")
            time.sleep(0.1)

    def descendants(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def cpu_seconds(self) -> float:
        """Of all its processes, living and ended."""
        total = 0.0
        for process in [psutil.Process(self.process.pid), *self.descendants()]:
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    def signal_all(self, number: int) -> None:
        self.process.send_signal(number)
        for process in self.descendants():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def end(self) -> None:
        """Its descendants go by themselves."""
        self.process.kill()
        self.process.wait()
