"""Unexpected errors, told without their messages: those can quote a member's data."""

import logging
import traceback
from pathlib import PurePath
from typing import Any


def describe(error: BaseException) -> str:
    """The error's type, then where it was raised, innermost last."""
    cause = error.__cause__
    code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", None)
    frames = (
        f"  {'/'.join(PurePath(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
    )
    return "\n".join([type(error).__name__ + (f" ({code})" if code else ""), *frames])


class QuietFormatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        return describe(ei[1]) if ei[1] else ""
