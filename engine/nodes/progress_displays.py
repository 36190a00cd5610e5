"""How a waiting command shows its run's progress, on standard error."""

import sys
import time
from datetime import timedelta
from typing import Self


class ProgressLine:
    """A run's progress for a log: one line, written at the end."""

    def __enter__(self) -> Self:
        self.started, self.line = time.monotonic(), "Queued"
        return self

    def __exit__(self, *error: object) -> None:
        self.say(f"{self.line} {timedelta(seconds=int(time.monotonic() - self.started))}")

    def show(self, label: str, done: int, total: int) -> None:
        self.line = f"{label} {done}/{total}"

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)


class ProgressBar:
    """A run's progress for a terminal."""

    def __enter__(self) -> Self:
        from rich.console import Console  # A command that writes to a log need not wait for it.
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        # The bar gets no refreshing thread, since this process forks.
        self.display = Progress(
            *columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        )
        self.task = self.display.add_task("Queued", total=None)
        self.display.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.display.stop()

    def show(self, label: str, done: int, total: int) -> None:
        self.display.update(self.task, description=label, completed=done, total=total)
        self.display.tasks[0].finished_time = None  # Or the bar's clock would stop at the end of the first stage.
        self.display.refresh()

    def say(self, message: str) -> None:
        self.display.console.print(message, markup=False, highlight=False, soft_wrap=True)


def fitting_display() -> ProgressBar | ProgressLine:
    return ProgressBar() if sys.stderr.isatty() else ProgressLine()
