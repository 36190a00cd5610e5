"""A command's wait for its run, with a progress bar, and with workers of its own if no node is alive."""

import time
from contextlib import ExitStack

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from engine import nodes
from engine.errors import Interrupted
from engine.models import Run
from engine.progress import blocker, progress, stuck_behind
from engine.supervisor import TICK_SECONDS, StopRequests, Supervisor, riding_out_outages

LOOK_SECONDS = 0.5


class Bar:
    """On a terminal it moves. In a log it is one line, written at the end."""

    def __init__(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        # It has no thread of its own, since this process forks.
        self.display = Progress(
            *columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        )
        self.task = self.display.add_task("Queued", total=None)

    def show(self, run: Run) -> None:
        stages = progress(run)
        place = [stage.name for stage in stages].index(run.stage)
        label, done, total = f"{place + 1}/{len(stages)} {stages[place].label}", stages[place].done, stages[place].total
        if ahead := blocker(run):
            label = f"Waiting for {ahead.title}"
        elif run.status != Run.Status.RUNNING:
            label = run.get_status_display()
            if run.status == Run.Status.COMPLETED:
                done = total = sum(run.counts.values())
        self.display.update(self.task, description=label, completed=done, total=total)
        self.display.tasks[0].finished_time = None  # Or its clock would stop at the end of the first stage.
        self.display.refresh()


def wait_for(run: Run) -> None:
    """Return when the run has ended, needs a person, or stands behind one that does."""
    bar, supervisor, looked = Bar(), None, 0.0
    with StopRequests() as stops, bar.display, ExitStack() as own_node:
        while not stops.count:
            with riding_out_outages():
                run.refresh_from_db()
                if run.status != Run.Status.RUNNING:
                    return bar.show(run)
                if time.monotonic() - looked > LOOK_SECONDS:
                    looked = time.monotonic()
                    bar.show(run)
                    if stuck_behind(run):
                        return None
                    if supervisor is None and not nodes.alive().exists():
                        supervisor = own_node.enter_context(Supervisor(stops, temporary=True))
            if supervisor:
                supervisor.tick()
            time.sleep(TICK_SECONDS)
    raise Interrupted("Stopped. The run is kept: a node will finish it, or the same command run again.")
