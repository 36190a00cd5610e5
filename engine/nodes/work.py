"""What a worker does: take the next eligible batch, compute it, store it, and go on."""

import logging
import time
from contextlib import suppress

from django.db import DatabaseError

from engine import statement_limits, test_hooks
from engine.database import despite_outage, is_outage, unless_outage
from engine.errors import Refused, full_disk_message
from engine.failures import describe, logging_as
from engine.models import Node, Run
from engine.nodes.shared_memory import ClusterState
from engine.runs import leases, lifecycle, run_log
from engine.runs.leases import Lease, LeaseLost, Stale

TASK_SECONDS = 60  # Far below django-q's time-out, since the task's last batch must also finish before that.
FULL_DISK_SECONDS = 2
LINGER_SECONDS = 2  # How long an idle task stays, to catch the next stage's batches sooner than a new task could.
SHORTEST_PAUSE, LONGEST_PAUSE = 0.01, 0.1  # Seconds.
logger = logging.getLogger(__name__)


def task() -> None:
    """The workers' django-q task. It only wakes a worker, so it may be lost, late or delivered twice."""
    cluster = ClusterState.current()
    started = worked = time.monotonic()
    while not cluster.over.is_set() and cluster.beat() < min(started + TASK_SECONDS, worked + LINGER_SECONDS):
        if unless_outage(lambda: work_one(cluster.node)):
            worked = time.monotonic()
        else:
            _pause(cluster, idle=time.monotonic() - worked)


def _pause(cluster: ClusterState, idle: float) -> None:
    """The longer a worker has been idle, the less often it looks. Soon it leaves the looking to its supervisor."""
    if (pause := SHORTEST_PAUSE + idle) < LONGEST_PAUSE:
        time.sleep(pause)
    else:
        time.sleep(LONGEST_PAUSE / 2)  # The flag may still be set for work that another worker has taken.
        cluster.wanted.wait(max(LINGER_SECONDS - idle, 0))


def drain() -> None:
    """Work in this process until no batch is eligible."""
    while work_one():
        pass


def work_one(node: Node | None = None) -> bool:
    """Take and work one batch. Returns whether there was one."""
    lease = leases.claim(node)
    if lease:
        work(lease, node)
    return lease is not None


def work(lease: Lease, node: Node | None = None) -> None:
    """Compute and store a leased batch. However that ends, the lease ends with it."""
    with logging_as(lease.run.pk, lease.batch.pk):
        try:
            run_log.taken(lease.batch)
            _attempt(lease)
        except Exception as error:
            if is_outage(error) and not statement_limits.was_cancelled(error):
                if full := full_disk_message(error):
                    _report_full_disk(lease, node, full)
                _wait_to_give_back(lease)
            else:
                logger.exception("The batch failed.")
                leases.fail(lease.held, describe(error))


def _report_full_disk(lease: Lease, node: Node | None, cause: str) -> None:
    """On a full disk, a node waits for room. A command with its own workers ends, as a person is waiting for it."""
    logger.error("The batch cannot be stored. %s", cause)
    with suppress(DatabaseError):  # A small write often fits where a large one did not.
        lease.held.update(error=cause)
    if node and node.temporary:
        ClusterState.current().disk_is_full.set()
    time.sleep(FULL_DISK_SECONDS)


def _attempt(lease: Lease) -> None:
    try:
        _until_stored(lease)
        test_hooks.reach("committed", lease=lease)
    except LeaseLost:
        leases.give_back(lease.held)
    except Refused as refusal:
        _refuse(lease, str(refusal))


def _until_stored(lease: Lease) -> None:
    try:
        test_hooks.reach("claimed", lease=lease)
        while not _compute_and_store(lease):
            lease.renew()
    except Exception:
        statement_limits.lift()  # As storing would have. What follows may have a whole file to clear away.
        raise


def _compute_and_store(lease: Lease) -> bool:
    lease.seen.clear()
    with statement_limits.watching(lease.row.seconds):
        result = lease.stage.compute(lease)
        test_hooks.reach("computed", lease=lease)
    try:
        with statement_limits.watching(lease.seconds_to_store):
            lease.finish(result)
    except Stale:
        return False
    return True


def _refuse(lease: Lease, cause: str) -> None:
    if lease.held.exists():
        with lifecycle.stopped(lease.run):
            if lease.run.status == Run.Status.RUNNING:
                lifecycle.abandon(lease.run, Run.Status.REFUSED, cause)


def _wait_to_give_back(lease: Lease) -> None:
    """Give the batch back once the database answers. A lease left to expire would count as a crash of the batch."""
    logger.warning("The database did not answer. The batch will be tried again.")
    despite_outage(lambda: leases.give_back(lease.held))
