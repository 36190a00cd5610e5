"""Test hooks: named points in the code at which a test can force a race or a crash. Outside tests, nothing listens."""

from typing import Any

from django.dispatch import Signal

reached = Signal()


def reach(point: str, **details: Any) -> None:
    reached.send(point, **details)
