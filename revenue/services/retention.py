"""When retention may remove the contents of imported and exported files."""

from engine import retention
from revenue.models import ExportChunk, ImportFile


def register() -> None:
    retention.add_file_owner(ImportFile, retention.closed)
    retention.add_file_owner(ExportChunk, lambda before: retention.closed(before, "task__run"), "task__company")
