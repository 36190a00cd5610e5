"""Checking the path of a drop folder, and opening the folder.

Partners can write there and could swap a path for a link, so all later work goes by the open folder's handle.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from django.conf import settings

from engine.errors import Refused
from engine.models import DropFolder


class OutOfSight(Exception):
    """This machine does not have the folder, though another node's machine may."""


def tidy(text: str) -> str:
    path = PurePosixPath(text.strip())
    if path.is_absolute() or ".." in path.parts or not path.parts or "\\" in text or not text.isprintable():
        raise Refused("Give a folder under the root, such as acme/in, with no / at its start, no \\ and no .. in it.")
    return str(path)


def others(folder_id: int | None) -> list[str]:
    """The paths that the other drop folders use."""
    pairs = DropFolder.objects.exclude(pk=folder_id or 0).values_list("path", "outbound")
    return [path for pair in pairs for path in pair if path]


def check(path: str, taken: list[str]) -> None:
    """Refuse a path that leaves the root or overlaps a `taken` one, as far as this machine can tell."""
    if settings.DROP_ROOT:
        _under_root(path)
    if any(_overlap(Path(path), Path(other)) or _overlap(_real(path), _real(other)) for other in taken):
        raise Refused(f"{path} is, holds or lies in a folder that is already in use. Choose one apart from the others.")


def is_in_sight(path: str) -> bool:
    return bool(settings.DROP_ROOT) and os.path.isdir(_real(path))  # noqa: PTH112 - Path.is_dir can raise.


@contextmanager
def opened(path: str, taken: list[str]) -> Iterator[int]:
    """Open a folder and yield its handle. The path is checked again, as links may have changed meanwhile."""
    if not is_in_sight(path):
        raise OutOfSight
    real = _under_root(path)
    is_linked = real != _real(".") / path  # Of two folders that overlap by a link, only the linked one is refused.
    if any(_overlap(real, _real(other) if is_linked else _real(".") / other) for other in taken):
        raise Refused(f"{path} is, holds or lies in another folder that is in use. Move it, or remove the link.")
    with ExitStack() as stack:
        handle = stack.enter_context(subfolder(None, str(_real("."))))
        for part in real.relative_to(_real(".")).parts:
            handle = stack.enter_context(subfolder(handle, part))
        yield handle


@contextmanager
def subfolder(parent: int | None, name: str) -> Iterator[int]:
    handle = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield handle
    finally:
        os.close(handle)


def status(handle: int, name: str) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=handle, follow_symlinks=False)
    except FileNotFoundError:
        return None


def free_name(handle: int, name: str) -> str:
    """A name that no file in the folder has: `name` itself, or `name` with a number before it."""
    found, number = _shortened(name), 1
    while status(handle, found):
        number += 1
        found = _shortened(f"{number}-{name}")
    return found


def _shortened(name: str) -> str:
    while len(os.fsencode(name)) > 255:
        name = name[:100] + name[101:] if len(name) > 120 else name[:-1]
    return name


def _real(path: str) -> Path:
    return Path(os.path.realpath(Path(settings.DROP_ROOT, path)))


def _under_root(path: str) -> Path:
    if _real(".") not in (real := _real(path)).parents:
        raise Refused(f"{path} leads out of the root, by a link. Use a folder that lies under SLUICE_DROP_ROOT.")
    return real


def _overlap(one: Path, other: Path) -> bool:
    """Whether one path is or holds the other. Letter case is ignored, as some disks ignore it."""
    return all(a.casefold() == b.casefold() for a, b in zip(one.parts, other.parts, strict=False))
