"""The drill's faults. They reach only the processes that it has started."""

import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil

from benchmarks.node_processes import NodeProcess
from benchmarks.postgres import Server
from engine.models import Batch
from engine.system_settings import LEASE_SECONDS

WORKER, NODE, FREEZE, DATABASE = "workers killed", "nodes killed", "nodes frozen", "database restarts"


class Saboteur:
    def __init__(self, server: Server, nodes: list[NodeProcess], chance: random.Random, faults: int) -> None:
        self.server, self.nodes, self.chance, self.left = server, nodes, chance, faults
        self.done: Counter[str] = Counter()
        self.frozen: NodeProcess | None = None
        self._firsts = [DATABASE, NODE, WORKER, FREEZE]  # So that even a short drill has each.
        self._thaws_at = self._strikes_at = 0.0

    def tend(self) -> None:
        """Wake the frozen node when its lease is over, and do what a service manager would."""
        if self.frozen and time.monotonic() > self._thaws_at:
            self.frozen.signal_all(signal.SIGCONT)
            self.frozen = None
        for node in self.nodes:
            if node.process.poll() is not None:
                if node.has_come_up:
                    raise SystemExit(f"Node {node.name} ended by itself:\n{node.log.read_text()[-3000:]}")
                node.start()  # It met a restart of the database as it began.

    def strike(self) -> None:
        """Only ever at a moment when a batch is being worked, and at the node that works it."""
        if not self.left or time.monotonic() < self._strikes_at:
            return
        working = set(Batch.objects.filter(status=Batch.Status.LEASED).values_list("worker", flat=True))
        awake = (node for node in self.nodes if node is not self.frozen)
        if not (busy := [(node, each) for node in awake for each in node.descendants() if each.pid in working]):
            return
        kinds = [WORKER] * 4 + [NODE] * 3 + [DATABASE] * 2 + [FREEZE] * 4 * (self.frozen is None)
        kind = self._firsts.pop() if self._firsts else self.chance.choice(kinds)
        self._inflict(kind, *self.chance.choice(busy))
        self.done[kind] += 1
        self.left -= 1
        self._strikes_at = time.monotonic() + self.chance.uniform(0.2, 2.5)

    def _inflict(self, kind: str, node: NodeProcess, worker: psutil.Process) -> None:
        if kind == WORKER:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        elif kind == NODE:
            node.end()
            node.start()
        elif kind == FREEZE:
            node.signal_all(signal.SIGSTOP)
            self.frozen, self._thaws_at = node, time.monotonic() + LEASE_SECONDS.least + 3
        else:
            self.server.stop(self.chance.choice(["fast", "immediate"]))
            time.sleep(self.chance.uniform(0, 1))
            self.server.start()
