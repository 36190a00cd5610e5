"""A node's django-q cluster: starting it, waking its workers, and noticing their deaths."""

import time
import uuid
from functools import partial
from typing import Any

import psutil
from django_q.brokers import get_broker
from django_q.brokers.orm import ORM
from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.tasks import async_task

from engine.database import despite_outage, unless_outage
from engine.models import Node
from engine.nodes.children import Child, has_ended
from engine.nodes.shared_memory import ClusterState, Flag

IDLE_POLL_SECONDS = 2  # How soon an idle node sees a task that it has not queued itself, such as the schedules'.
ROLL_CALL_SECONDS = 0.5


class PatientBroker(ORM):  # type: ignore[misc]
    """django-q's task queue, which waits for a database that is away or locked.

    django-q's own broker lets the error end its process. The node would then restart the cluster, and so kill the
    worker whose long write held the lock, each time that write was tried.
    """

    def __init__(self, wanted: Flag) -> None:
        despite_outage(super().__init__)  # It connects.
        self._wanted = wanted

    def dequeue(self) -> Any:
        self._wanted.wait(IDLE_POLL_SECONDS)
        return unless_outage(super().dequeue)

    def delete(self, task_id: int) -> None:
        despite_outage(partial(super().delete, task_id))


class Cluster:
    def __init__(self, node: Node) -> None:
        self.workers = node.workers
        self.state = ClusterState(node)
        self._processes: list[psutil.Process] = []
        self._called_roll = 0.0
        self.wake()
        self.sentinel = Child(self._run)

    def _run(self) -> None:
        self.state.enter()
        Conf.WORKERS = self.workers
        Sentinel(self.state.over, self.state.begun, uuid.uuid4(), PatientBroker(self.state.wanted))

    def wake(self) -> None:
        if get_broker().queue_size() == 0:
            for _ in range(self.workers):
                async_task("engine.nodes.work.task")
        self.state.wanted.set()

    def rest(self) -> None:
        self.state.wanted.clear()
        self.state.beat()  # With nothing to do, silence is no sign of a hang.

    def ask_to_stop(self) -> None:
        self.state.over.set()
        self.state.wanted.set()  # For the idle processes to notice.

    def dead_pids(self) -> list[int]:
        """The ids of the cluster's dead processes. django-q replaces them, but one may have died holding a lock."""
        if not self._processes and self.state.begun.is_set():
            self._processes = self.sentinel.descendants()
        if time.monotonic() - self._called_roll < ROLL_CALL_SECONDS and self.sentinel.is_alive():
            return []
        self._called_roll = time.monotonic()
        return [process.pid for process in self._processes if has_ended(process)]
