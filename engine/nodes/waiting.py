"""A command's wait for its run, with a progress bar, and with workers of its own if no node is alive."""

import time
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import count

from engine import bulk
from engine.database import riding_out_outages
from engine.errors import Interrupted
from engine.models import Run
from engine.nodes import heartbeats
from engine.nodes.progress_displays import fitting_display
from engine.nodes.supervisor import TICK_SECONDS, StopRequests, Supervisor
from engine.runs.progress import blocker, progress, stranded, stuck_behind, switched_off

TICKS_PER_LOOK = 10  # A look at the progress takes several queries, and the bar counts whole seconds.


def _standing(run: Run) -> tuple[str, int, int]:
    """What the run is doing, how many items it has done, and of how many."""
    if run.status == Run.Status.COMPLETED:
        records = sum(run.counts.values())
        return run.get_status_display(), records, records
    stages = progress(run)
    place = [stage.name for stage in stages].index(run.stage)
    label = f"{place + 1}/{len(stages)} {stages[place].label}"
    if ahead := blocker(run):
        label = f"Waiting for {ahead.title}"
    elif run.status != Run.Status.RUNNING:
        label = run.get_status_display()
    return label, stages[place].done, stages[place].total


def _is_running(run: Run) -> bool:
    return bool(bulk.select("SELECT 1 FROM engine_run WHERE id = %s AND status = %s", run.pk, Run.Status.RUNNING.value))


def wait_for(runs: Iterable[Run]) -> None:
    """Wait for each run in turn, until it has ended, needs a person, or waits for a run that needs one."""
    display = fitting_display()
    with StopRequests() as stops, display, ExitStack() as own_node:
        supervisor, told = None, ""
        for run in runs:
            for tick in count():
                if stops.count:
                    raise Interrupted("Stopped. The run is kept: a node will finish it, or the same command run again.")
                with riding_out_outages():
                    if tick % TICKS_PER_LOOK == 0 or not _is_running(run):
                        run.refresh_from_db()
                        display.show(*_standing(run))
                        if (trouble := stranded(run)) and trouble != told:
                            display.say(told := trouble)
                        if run.status != Run.Status.RUNNING or stuck_behind(run) or switched_off(run):
                            break
                        if supervisor is None and not heartbeats.alive().exists():
                            supervisor = own_node.enter_context(Supervisor(stops, temporary=True))
                if supervisor:
                    supervisor.tick()
                time.sleep(TICK_SECONDS)
