"""Child processes that cannot outlive their parent, however the parent ends."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import psutil
from django.db import connections

PR_SET_PDEATHSIG = 1

_lifelines: set[int] = set()


class Child:
    """A forked process. It and all its descendants watch a pipe, and exit when the parent's end of it closes.

    A process that is frozen, or busy in a call that holds the interpreter's lock, cannot watch. So on Linux the kernel
    also kills each when the thread that forked it ends: start a Child from the main thread.
    """

    def __init__(self, main: Callable[[], object]) -> None:
        connections.close_all()  # A connection must not be shared by two processes.
        watched, self._lifeline = os.pipe()
        _lifelines.add(self._lifeline)
        self._process = multiprocessing.get_context("fork").Process(target=self._run, args=(main, watched))
        self._process.start()
        os.close(watched)

    def _run(self, main: Callable[[], object], watched: int) -> None:
        def exit_with_parent() -> None:
            os.read(watched, 1)
            os._exit(1)

        def watch() -> None:
            if sys.platform == "linux":
                ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
            threading.Thread(target=exit_with_parent, daemon=True).start()

        while _lifelines:  # Close the pipes of earlier children too, or this child would keep them alive.
            os.close(_lifelines.pop())
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and is the parent's to handle.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.register_at_fork(after_in_child=watch)
        watch()
        main()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    @property
    def exit_status(self) -> int | None:
        """None while the process runs, and below zero if a signal ended it."""
        return self._process.exitcode

    def wait(self, seconds: float) -> None:
        self._process.join(seconds)

    def terminate(self) -> None:
        self._process.terminate()

    def descendants(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            if self.is_alive():
                return psutil.Process(self._process.pid).children(recursive=True)
        return []

    def kill(self) -> None:
        descendants = self.descendants()
        self._process.kill()
        for process in descendants:  # A frozen process would not notice the pipe.
            with suppress(psutil.NoSuchProcess):
                process.kill()
        _lifelines.remove(self._lifeline)
        os.close(self._lifeline)
        self._process.join()


def has_ended(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
