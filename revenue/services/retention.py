"""When retention may remove the contents of exported files."""

from engine import retention
from revenue.models import ExportChunk


def register() -> None:
    retention.add_file_owner(ExportChunk, lambda before: retention.closed(before, "task__run"), "task__company")
