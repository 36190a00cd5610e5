"""A run's way through its stages. Every function here expects a transaction that has locked the run."""

from collections import Counter
from collections.abc import Iterable, Sequence

from django.db.models.functions import Now
from django.dispatch import Signal

from engine import bulk, rows
from engine.models import Batch, Run
from engine.runs import run_log
from engine.runs.kinds import Counts, Done, Work, kind_of
from formats.batching import batched

ended = Signal()  # Sent when a run ends, with the `run`, which is not saved yet.
PROGRESS = ("status", "stage", "in_line", "after", "counts", "message", "served_at", "ended_at")  # What `move_on` sets.

# As parameters, the statuses would make SQLite plan the statement each time.
# Given a list of them, PostgreSQL may read all of the run's finished batches.
_HAS_BATCH = "EXISTS (SELECT 1 FROM engine_batch WHERE run_id = %s AND stage = %s AND status = '{}' AND id <> %s)"
_LEFT = "SELECT {} OR {}, {}".format(*map(_HAS_BATCH.format, ("pending", "leased", "set_aside")))


def current(run_id: int) -> Run:
    """The run as it now stands. Reading it takes no transaction."""
    return bulk.by_key(Run, run_id)[0]


def locked(run_id: int) -> Run:
    return bulk.by_key(Run, run_id, lock=True)[0]


def has_other_work(batch: Batch) -> bool:
    """Whether another batch of its stage is unfinished. Asking takes no transaction, since a "no" stays true."""
    return any(_left(batch.run_id, batch.stage, besides=batch.pk))


def _left(run_id: int, stage: str, besides: int = 0) -> bulk.Row:
    """Whether the stage has batches to do, and whether it has any that are set aside."""
    [found] = bulk.select_in_index_order(_LEFT, *[run_id, stage, besides] * 3)
    return tuple(found)


def save(run: Run, fields: Iterable[str] | None = None) -> None:
    rows.save(run, fields)
    run_log.saved(run)


def _add_batches(run: Run, stage: str, work: Iterable[Work]) -> bool:
    """Returns whether there were any."""
    batches = (Batch(run_id=run.pk, stage=stage, size=size, payload=dict(data), **route) for size, data, route in work)
    some: Sequence[Batch] = ()
    for some in batched(batches, 50):
        rows.add(*some)
    return bool(some)


def add_counts(run: Run, counts: Counts) -> None:
    total = Counter(run.counts)
    total.update(counts)
    run.counts = {outcome: count for outcome, count in total.items() if count}


def _go_to(run: Run, name: str) -> bool:
    """Begin a stage afresh, deleting the batches of that stage and of the later ones. Returns what `_enter` does."""
    if run.stage:  # A run that has not begun has no batches.
        run.batches.filter(stage__in=[name, *_later_stages(run, name)]).delete()
    return _enter(run, name)


def move_on(run: Run, done: Done, saving: Iterable[str] | None = None) -> None:
    """Do what `done` asks, go as far as the finished batches allow, and save the run, or its fields `saving`."""
    add_counts(run, done.counts)
    run.after, run.stage = done.after, done.through or run.stage
    if done.next_batches:
        _add_batches(run, _later_stages(run, run.stage)[0], done.next_batches)
    has_work = False
    if done.complete:
        end(run, Run.Status.COMPLETED)
    elif done.hold:
        _go_to(run, run.stage)
        run.status, run.message = Run.Status.HELD, done.hold
    elif done.back_to:
        has_work = _go_to(run, done.back_to)
    if not has_work:
        _pass_finished_stages(run)
    run.served_at = Now()
    save(run, saving)


def end(run: Run, status: Run.Status, message: str = "") -> None:
    run.status, run.message, run.ended_at = status, message, Now()
    ended.send(Run, run=run)


def _enter(run: Run, name: str) -> bool:
    """Begin a stage, and return whether that made any batches."""
    stage = kind_of(run).stage(name)
    run.stage = name
    run.in_line = run.in_line or (stage.ordered and bool(run.key))
    return not stage.handed_over and _add_batches(run, name, stage.batches(run))


def _later_stages(run: Run, name: str) -> list[str]:
    names = [stage.name for stage in kind_of(run).stages]
    return names[names.index(name) + 1 :]


def _pass_finished_stages(run: Run) -> None:
    while run.status == Run.Status.RUNNING:
        to_do, set_aside = _left(run.pk, run.stage)
        if to_do:
            return
        if set_aside:
            run.status, run.message = Run.Status.STALLED, "Work that kept failing was set aside. Retry or discard it."
        elif not (later := _later_stages(run, run.stage)):
            end(run, Run.Status.COMPLETED)
        elif _enter(run, later[0]):
            return
