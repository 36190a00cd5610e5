"""The registered types of received file. Each is imported on first use, so that commands start without them."""

from typing import TYPE_CHECKING, Any

from django.utils.module_loading import import_string

from engine.files.drops import folders
from engine.models import ReceivedFile

if TYPE_CHECKING:
    from engine.files.file_types import FileType

_paths: dict[str, str] = {}


def register(name: str, path: str) -> None:
    """Register the `FileType` object at the dotted `path`. Drop folders store `name` as their kind."""
    _paths[name] = path
    folders.register(name, path)


def file_types() -> list["FileType[Any]"]:
    return [import_string(path) for path in _paths.values()]


def type_of(model: type[ReceivedFile]) -> "FileType[Any]":
    return next(each for each in file_types() if each.model is model)


def status_of(file: ReceivedFile) -> str:
    """The code of the file's status, as the database has it now."""
    return type_of(type(file)).status(file).code
