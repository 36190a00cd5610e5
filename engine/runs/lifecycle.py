"""Starting a run, and what staff do to one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Model

from engine import rows
from engine.errors import Refused
from engine.models import Batch, Company, Run
from engine.runs import guards, stages
from engine.runs.kinds import Done, Kind, kind_of


def next_receipt() -> int:
    """A run's number in the order of arrival. The counter stays locked until the commit, so that is commit order."""
    return guards.reserve("receipts", 1)


@contextmanager
def starting(
    kind: Kind,
    company: Company,
    subject: Model,
    title: str,
    actor: str,
    key: str = "",
    *,
    parameters: Mapping[str, Any] | None = None,
    parent: Run | None = None,
) -> Iterator[Run]:
    """Create a run in a transaction. Once that commits, the nodes find the run by themselves.

    A new `subject` that refers to its run, as a file does, is saved inside the block. `key` only orders runs.
    """
    with transaction.atomic():
        run = Run(kind=kind.name, company=company, title=title[:300], started_by=actor, key=key, parent=parent)
        run.parameters, run.receipt = dict(parameters or {}), next_receipt()
        rows.add(run)
        yield run
        run.subject_model, run.subject_id = subject._meta.label_lower, subject.pk
        stages.move_on(run, Done(back_to=kind.stages[0].name))


@contextmanager
def stopped(run: Run) -> Iterator[None]:
    """A transaction in which no worker can finish a batch of the run, with `run` brought up to date.

    Locks are taken in the same order as by workers, to avoid deadlock: batches, guards, run.
    """
    with transaction.atomic():
        run.batches.filter(status__in=[Batch.Status.PENDING, Batch.Status.LEASED]).update(
            status=Batch.Status.PENDING, token=""
        )
        guards.take(kind_of(run).guards(run))
        run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))
        yield
    run.refresh_from_db()


def cancel(run: Run, actor: str) -> None:
    with stopped(run):
        _expect(run, "cancelled", *Run.UNDER_WAY)  # Discarding a held run takes another permission.
        abandon(run, Run.Status.CANCELLED, f"Cancelled by {actor}.")


@contextmanager
def holding(run: Run) -> Iterator[None]:
    """The transaction of `stopped`, for releasing or discarding. It refuses a run that is not held."""
    with stopped(run):
        _expect(run, "released or discarded", Run.Status.HELD)
        yield


def discard_held(run: Run, actor: str) -> None:
    with holding(run):
        abandon(run, Run.Status.CANCELLED, f"Discarded by {actor}.")


def abandon(run: Run, status: Run.Status, message: str) -> None:
    run.counts = dict(kind_of(run).abandon(run))
    stages.end(run, status, message)
    stages.save(run)


def retry(run: Run, actor: str) -> None:
    with stopped(run):
        _expect(run, "retried", Run.Status.STALLED, Run.Status.CANCELLED)
        done = kind_of(run).resume(run) if run.status == Run.Status.CANCELLED else Done()
        run.batches.filter(status=Batch.Status.SET_ASIDE).update(status=Batch.Status.PENDING, failures=0, crashes=0)
        reopen(run, done, f"Retried by {actor}.")


def discard_set_aside(run: Run, actor: str) -> None:
    with stopped(run):
        _expect(run, "cleared of set-aside records", Run.Status.STALLED)
        aside = run.batches.filter(status=Batch.Status.SET_ASIDE)
        for batch in aside:
            stages.add_counts(run, kind_of(run).stage(batch.stage).discard(batch))
        aside.update(status=Batch.Status.DISCARDED)
        reopen(run, Done(), f"What was set aside was discarded by {actor}.")


def reopen(run: Run, done: Done, message: str) -> None:
    """Set a run going again, within `stopped`."""
    # Runs that waited for this one were freed when it stopped. They must not wait again, as it may now wait for them.
    Run.objects.filter(after=run).update(after=None)
    run.status, run.message, run.ended_at = Run.Status.RUNNING, message, None
    stages.move_on(run, done)


def _expect(run: Run, action: str, *statuses: Run.Status) -> None:
    if run.status not in statuses:
        raise Refused(f"The run is {run.status}, so it cannot be {action}.")
