import errno
import os
import socket
import stat

import pytest

from engine.errors import Refused
from engine.files import disk


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_file_is_synced_before_it_has_its_name_and_its_folder_after(tmp_path, monkeypatch):
    synced, path = [], tmp_path / "a.835"

    def note(handle):
        found = os.fstat(handle)
        synced.append(("folder" if stat.S_ISDIR(found.st_mode) else found.st_size, path.exists()))

    monkeypatch.setattr(os, "fsync", note)
    disk.write_file(path, [b"IS", b"A"])
    assert synced == [(3, False), ("folder", True)]
    assert (contents(tmp_path), stat.S_IMODE(path.stat().st_mode)) == ({"a.835": b"ISA"}, 0o600)


@pytest.mark.parametrize(
    ("failure", "raised", "words"),
    [(OSError(errno.ENOSPC, "No space"), Refused, "The disk is full"), (KeyboardInterrupt(), KeyboardInterrupt, None)],
)
def test_a_write_that_fails_leaves_the_earlier_file_and_no_draft(tmp_path, failure, raised, words):
    def content():
        yield b"half"
        raise failure

    (tmp_path / "report").write_bytes(b"earlier")
    with pytest.raises(raised, match=words):
        disk.write_file(tmp_path / "report", content())
    assert contents(tmp_path) == {"report": b"earlier"}


def test_a_folder_in_the_files_place_is_named_and_no_draft_is_left(tmp_path):
    (tmp_path / "report").mkdir()
    with pytest.raises(Refused, match="report cannot be written: Is a directory"):
        disk.write_file(tmp_path / "report", [b"rows"])
    assert [path.name for path in tmp_path.iterdir()] == ["report"]


@pytest.mark.parametrize("has_links", [True, False])
def test_of_two_writers_of_one_new_name_only_the_first_to_finish_succeeds(tmp_path, monkeypatch, has_links):
    def no_link(*paths):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    if not has_links:
        monkeypatch.setattr(os, "link", no_link)
    with pytest.raises(Refused, match="exists"), disk.drafting(tmp_path / "monday", replace=False):
        disk.write_file(tmp_path / "monday", [b"first"], replace=False)
    assert contents(tmp_path) == {"monday": b"first"}


def test_the_draft_of_a_killed_command_is_removed_by_the_next(tmp_path):
    dead, alive = (f".draft-{socket.gethostname()}+{process}-x.part" for process in (2**22 + 1, os.getpid()))
    for name in (dead, alive):
        (tmp_path / name).touch()
    disk.write_file(tmp_path / "report", [])
    assert set(contents(tmp_path)) == {alive, "report"}
