"""The log's format. An unexpected error is logged without its message, which could quote a member's data."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import PurePath
from typing import Any

from engine.errors import full_disk_message

_ids = ContextVar("ids", default="")


@contextmanager
def logging_as(run_id: int, batch_id: int | None = None) -> Iterator[None]:
    """Prefix the block's log lines with the run's and batch's ids. A new thread needs `contextvars.copy_context`."""
    before = _ids.set(f"run={run_id} " + (f"batch={batch_id} " if batch_id else ""))
    try:
        yield
    finally:
        _ids.reset(before)


def describe(error: BaseException) -> str:
    """The error's type and traceback, safe to store or log. For a full disk, only the advice."""
    if full := full_disk_message(error):
        return full
    cause = error.__cause__
    code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", None)
    frames = (
        f"  {'/'.join(PurePath(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
    )
    return "\n".join([type(error).__name__ + (f" ({code})" if code else ""), *frames])


class QuietFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        record.message = _ids.get() + record.message
        return super().formatMessage(record)

    def formatException(self, ei: Any) -> str:
        return describe(ei[1]) if ei[1] else ""
