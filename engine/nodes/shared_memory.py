"""The memory that a node shares with its workers. It uses no locks, since a killed process would leave one held."""

import time
from ctypes import c_bool, c_double
from multiprocessing import Pipe
from multiprocessing.sharedctypes import RawValue
from typing import ClassVar

from engine.models import Node


class Flag:
    """Stands in for `multiprocessing.Event`, whose `set` hangs if a waiter has been killed."""

    def __init__(self) -> None:
        self._shared = RawValue(c_bool)
        self._bell, self._rope = Pipe(duplex=False)  # It has something to read while the flag is set.

    def set(self) -> None:
        if not self.is_set():
            self._shared.value = True
            self._rope.send_bytes(b"")

    def clear(self) -> None:
        """Only for a flag that no other process or thread sets."""
        if self.is_set():
            self._shared.value = False
            self._bell.recv_bytes()

    def is_set(self) -> bool:
        return bool(self._shared.value)

    def wait(self, seconds: float) -> bool:
        self._bell.poll(seconds)
        return self.is_set()


class ClusterState:
    """What a supervisor and its workers tell each other: started, work waits, stop, disk full, and still working."""

    _current: ClassVar["ClusterState"]

    def __init__(self, node: Node) -> None:
        self.node = node
        self.begun, self.over = Flag(), Flag()
        self.wanted = Flag()  # The supervisor's last look found work, so idle processes need not look for themselves.
        self.disk_is_full = Flag()
        self._heartbeat = RawValue(c_double, time.monotonic())

    @classmethod
    def current(cls) -> "ClusterState":
        return cls._current

    def enter(self) -> None:
        """Make this the `current` state, in this process and in the processes that it forks."""
        ClusterState._current = self

    def beat(self) -> float:
        """Record that the workers are not hung, and return the monotonic time."""
        self._heartbeat.value = now = time.monotonic()
        return now

    def silence(self) -> float:
        return time.monotonic() - float(self._heartbeat.value)
