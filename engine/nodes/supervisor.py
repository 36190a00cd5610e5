"""A node's main process. It keeps its workers and listeners running, and reports its heartbeat to other nodes."""

import logging
import signal
import time
from contextlib import ExitStack
from types import TracebackType

from django.db.models import QuerySet

from engine.database import riding_out_outages
from engine.errors import Refused
from engine.models import Batch, Node
from engine.nodes import heartbeats, listeners, sweeps
from engine.nodes.clusters import Cluster
from engine.runs import eligibility, leases, turns

TICK_SECONDS = 0.1
HEARTBEAT_SECONDS = 2
LATE_SECONDS = 10
HUNG_SECONDS = 15
GRACE_SECONDS = 20
logger = logging.getLogger(__name__)


class StopRequests:
    """Counts Ctrl-C and SIGTERM within its block, where they would otherwise end the process anywhere."""

    def __enter__(self) -> "StopRequests":
        self.count = 0
        self._before = {number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _note(self, *signal: object) -> None:
        self.count += 1


class Supervisor:
    def __init__(
        self, stops: StopRequests, name: str | None = None, workers: int | None = None, temporary: bool = False
    ) -> None:
        self.stops, self.asked_workers = stops, workers
        self.listeners = [] if temporary else listeners.configured()
        self.node = heartbeats.join(name, heartbeats.worker_count(workers), temporary)
        self.cluster: Cluster | None = None
        self.dead_pids: list[int] = []
        self.reported = time.monotonic()

    def __enter__(self) -> "Supervisor":
        sweeps.node_started.send(Node)
        sweeps.sweep()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        for listener in self.listeners:
            listener.stop()
        with riding_out_outages():
            heartbeats.report(self.node, Node.Status.STOPPING)
        self._end_cluster(GRACE_SECONDS)
        with riding_out_outages():
            self._take_back_batches()
            heartbeats.report(self.node, Node.Status.STOPPED)

    def tick(self) -> None:
        """Do one round of supervision. Call this about every `TICK_SECONDS`."""
        if self.cluster and self.cluster.state.disk_is_full.is_set():
            raise Refused("The disk is full. The run is kept: free some space, and run the same command again.")
        for listener in self.listeners:
            if not self.stops.count:
                listener.tick()
        with riding_out_outages(until_full=self.node.temporary):
            if self.cluster:
                self._watch(self.cluster)
            if time.monotonic() - self.reported > HEARTBEAT_SECONDS:
                self._report()
            if self.cluster is None:
                self._take_back_batches()
                self.cluster = Cluster(self.node)

    def _report(self) -> None:
        self.node.workers = heartbeats.worker_count(self.asked_workers)
        heartbeats.report(self.node, Node.Status.ALIVE)
        previous, self.reported = self.reported, time.monotonic()
        if self.reported - previous < LATE_SECONDS:
            sweeps.sweep()
        elif self.cluster:
            # A long write or outage delayed this heartbeat, and so those of other nodes and workers. None is dead.
            self.cluster.state.beat()
        if self.cluster and self.cluster.workers != self.node.workers:
            self._end_cluster(GRACE_SECONDS)

    def _watch(self, cluster: Cluster) -> None:
        self.dead_pids = cluster.dead_pids()
        if (cluster.sentinel.exit_status or 0) > 0 and not cluster.state.begun.is_set():
            raise Refused("The workers could not be started.")
        if self.dead_pids or not cluster.sentinel.is_alive():
            if not self.stops.count:  # A service manager sends SIGTERM to all the processes at once.
                logger.warning("A worker process died. Starting the workers again.")
            self._end_cluster(0)
        elif not (turns.any_is_running() and eligibility.next_batch(self.node.name)):
            cluster.rest()
        elif cluster.state.silence() > HUNG_SECONDS and not self._batches().exists():
            logger.warning("The workers have stopped taking batches. Starting them again.")
            self._end_cluster(0)
        else:
            cluster.wake()

    def _end_cluster(self, grace: float) -> None:
        """Stop the workers. They get `grace` seconds to finish their batches, unless Ctrl-C is pressed again."""
        if cluster := self.cluster:
            cluster.ask_to_stop()
            deadline = time.monotonic() + grace
            while cluster.sentinel.is_alive() and time.monotonic() < deadline and self.stops.count < 2:
                cluster.sentinel.wait(TICK_SECONDS)
            cluster.sentinel.kill()
            self.cluster = None

    def _take_back_batches(self) -> None:
        leases.fail(self._batches().filter(worker__in=self.dead_pids), "Its worker died.", crashed=True)
        leases.give_back(self._batches())

    def _batches(self) -> QuerySet[Batch]:
        return Batch.objects.filter(node=self.node, status=Batch.Status.LEASED)


def keep_listening(listener: listeners.Listener, stops: StopRequests) -> None:
    """Run a listener for a command until it ends or is stopped. While no node is alive, run workers as well."""
    with ExitStack() as own_node:
        supervisor, looked = None, 0.0
        try:
            while not (stops.count or listener.has_ended):
                listener.tick()
                with riding_out_outages():
                    if time.monotonic() - looked > 1:
                        looked = time.monotonic()
                        if supervisor is None and not heartbeats.alive().exists():
                            supervisor = own_node.enter_context(Supervisor(stops, temporary=True))
                        elif supervisor and heartbeats.alive().filter(temporary=False).exists():
                            supervisor = None
                            own_node.close()
                if supervisor:
                    supervisor.tick()
                time.sleep(TICK_SECONDS)
        finally:
            listener.stop()
