"""Named points at which tests force races and crashes."""

from typing import Any

from django.dispatch import Signal

reached = Signal()


def reach(point: str, **details: Any) -> None:
    reached.send(point, **details)
