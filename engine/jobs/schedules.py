"""Firing schedules. Each has a due time, by the database's clock, and django-q only wakes the check for due ones."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from django.db import Error, connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from engine import cron, leasing, statement_limits, system_settings, test_hooks
from engine.database import is_outage
from engine.errors import Refused
from engine.failures import describe
from engine.jobs import job_types
from engine.models import Job, Schedule
from engine.nodes.shared_memory import ClusterState

LEASE_SECONDS = 60
RENEW_SECONDS = 5
TURN_SECONDS = 20  # After this, a check leaves the jobs that are still due to the next one, and frees its worker.
logger = logging.getLogger(__name__)

_on_temporary_nodes = False


def fire_on_own_workers() -> None:
    """Let a command's own workers fire schedules too, where the command is left running in place of a node."""
    global _on_temporary_nodes
    _on_temporary_nodes = True


def wake() -> None:
    """The django-q task. It may be lost, late or delivered twice."""
    cluster = ClusterState.current()
    if _on_temporary_nodes or not cluster.node.temporary:
        fire_due(cluster)


def fire_due(cluster: ClusterState | None = None) -> None:
    """Fire the schedules that are due: quick jobs first, then the jobs that have waited longest."""
    declared, deadline = job_types.declared(), time.monotonic() + TURN_SECONDS
    due = Schedule.objects.filter(enabled=True, due_at__lte=Now(), job__in=declared)
    for schedule in sorted(due, key=lambda each: (not declared[each.job_id].quick, each.due_at)):
        if time.monotonic() > deadline or (cluster and cluster.over.is_set()):
            return
        try:
            _fire(schedule, due.filter(pk=schedule.pk, due_at=schedule.due_at), cluster)
        except Error:
            logger.warning("Schedule %s: the database did not answer. It is still due.", schedule.pk)
            connection.close_if_unusable_or_obsolete()


def run_now(schedule: Schedule) -> None:
    """Fire a schedule at once, even if the schedule is switched off."""
    if not schedule.job.enabled:
        raise Refused(f"“{schedule.job}” is off. Switch it on first, under Jobs and schedules.")
    if not _fire(schedule, Schedule.objects.filter(pk=schedule.pk), None):
        raise Refused(f"“{schedule.job}” is running now. Try again when it has finished.")
    schedule.refresh_from_db()


def save(schedule: Schedule, value: Any = None) -> None:
    """Save a schedule, with `value` for its job's parameter. Only what staff set is written: the job may be running."""
    parameter = job_types.declared()[schedule.job_id].parameter
    schedule.argument, schedule.company_id, about = parameter.for_schedule(value) if parameter else (None, None, "")
    schedule.about, schedule.cron = about[:200], cron.check_cron(schedule.cron)
    fields = ["argument", "company", "about", "cron", "enabled"]
    if not Schedule.objects.filter(pk=schedule.pk, cron=schedule.cron, enabled=True).exists():
        schedule.due_at = job_types.next_due(schedule.job_id, schedule.cron)
        fields.append("due_at")
    schedule.save(update_fields=fields if schedule.pk else None)


def switch(schedule: Schedule, on: bool) -> None:
    """Pause or resume one schedule. The times that it missed meanwhile do not fire."""
    due_at = job_types.next_due(schedule.job_id, schedule.cron)
    Schedule.objects.filter(pk=schedule.pk, enabled=not on).update(enabled=on, due_at=due_at)


def _fire(schedule: Schedule, unfired: QuerySet[Schedule], cluster: ClusterState | None) -> bool:
    """A quick job commits with its due time. A slow one is leased, and stays due until it has finished."""
    lease = leasing.RowLease(Schedule.objects.filter(pk=schedule.pk), LEASE_SECONDS)
    with transaction.atomic():
        job = Job.objects.select_for_update(no_key=True).get(pk=schedule.job_id)  # One of its schedules at a time.
        busy = job.schedules.filter(lease_until__gt=Now()).exists()
        if busy or not lease.take(unfired, last_run_at=Now()):
            return False
        if not job_types.begin(job.name):
            _finish(lease.held, Schedule.Outcome.SKIPPED, "The job was switched off.")
            return True
        if job_types.declared()[job.name].quick:
            _finish(lease.held, *_attempt(schedule))
            return True
    with _renewing(lease, cluster):
        result = _attempt(schedule)
    _finish(lease.held, *result)
    return True


def _attempt(schedule: Schedule) -> tuple[Schedule.Outcome, str]:
    job = job_types.declared()[schedule.job_id]
    start = transaction.atomic(job.start) if job.quick else job.start
    try:
        with statement_limits.limited(system_settings.LEASE_SECONDS.get() * statement_limits.LEASES_FOR_LONG_WORK):
            if job.parameter and schedule.argument is not None:
                start(job.parameter.value(schedule.argument))
            else:
                start()
    except job_types.Skipped as cause:
        return Schedule.Outcome.SKIPPED, str(cause)
    except Refused as refusal:
        return Schedule.Outcome.FAILED, str(refusal)
    except Exception as error:
        if is_outage(error) and not statement_limits.was_cancelled(error):
            raise
        logger.exception("Schedule %s, of %s, failed.", schedule.pk, job.name)
        return Schedule.Outcome.FAILED, describe(error)
    test_hooks.reach("job started")
    return Schedule.Outcome.DONE, ""


def _finish(ours: QuerySet[Schedule], outcome: Schedule.Outcome, message: str) -> None:
    """Record the outcome and the next due time. That is counted from now, so missed times fire only once."""
    for job, text in ours.values_list("job", "cron"):
        leasing.end(ours, due_at=job_types.next_due(job, text), outcome=outcome, message=message)


@contextmanager
def _renewing(lease: leasing.RowLease[Schedule], cluster: ClusterState | None) -> Iterator[None]:
    over = Event()

    def renew() -> None:
        while not over.wait(RENEW_SECONDS):
            if cluster:
                cluster.beat()  # Or the node would take its busy worker for a hung one.
            with suppress(Error):
                lease.renew()
            connection.close()

    thread = Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
