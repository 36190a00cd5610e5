"""Dropped files of which nothing comes."""

import errno
import os
from datetime import timedelta

import pytest
from django.utils import timezone

from claims.services.file_type import CLAIM_FILES
from engine.files.drops import folders, taking
from engine.models import DroppedFile
from engine.nodes import work
from tests.builders import EXAMPLES
from tests.engine.files.drops.files import VISITS, names

READINGS = b"service_point,timestamp,kwh\nA,2026-01-01 00:30,lots\n"
ALL_REJECTED = {
    "readings": READINGS + b"A,2026-01-01 01:00,\n",
    "claims": VISITS.replace(b"DMG*D8*", b"DMG*D8*x"),
    "enrollment": (EXAMPLES / "families.xml").read_bytes().replace(b"<TaxId>", b"<TaxId>x"),
}


@pytest.fixture
def drop(make, root, poll):
    def drop(kind, data):
        options = {"timezone": "UTC"} if kind == "readings" else {}
        folder = make(kind, expected="0 * * * *", expected_since=timezone.now() - timedelta(days=1), options=options)
        (root / "in/file").write_bytes(data)
        poll()
        work.drain()
        return folder

    return drop


def is_late(folder):
    return folder in folders.late(timezone.now() + folders.GRACE)


@pytest.mark.parametrize("kind", ALL_REJECTED)
def test_a_file_whose_records_were_all_rejected_needs_a_person_and_is_not_the_expected_one(
    drop, kind, profile, admin_client
):
    folder = drop(kind, ALL_REJECTED[kind])
    file = DroppedFile.objects.get()
    assert is_late(folder) and list(folders.refused_files()) == [file]
    assert "All rejected" in admin_client.get("/admin/engine/droppedfile/").text
    assert 'is-completed"' not in admin_client.get(f"/admin/engine/run/{file.run_id}/change/").text


def test_the_same_rejected_file_again_needs_a_person_again(drop, root, poll):
    drop("readings", READINGS)
    (root / "in/again").write_bytes(READINGS)
    poll()
    work.drain()
    assert folders.refused_files().count() == 2


def test_a_file_with_some_rejected_records_has_come_but_is_not_green(drop, admin_client):
    folder = drop("readings", READINGS + b"A,2026-01-01 01:00,2\n")
    assert not is_late(folder) and not folders.refused_files()
    assert "Completed with errors" in admin_client.get("/admin/engine/droppedfile/").text


def test_a_file_that_keeps_killing_the_poll_is_refused_and_the_next_is_taken(make, root, poll, monkeypatch):
    def killed(*arguments, **options):
        raise SystemExit

    make("claims")
    (root / "in/a").write_bytes(b"deadly")
    (root / "in/b").write_bytes(VISITS)
    for _ in range(taking.MOST_DEATHS):
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(CLAIM_FILES, "submit", killed)
            patch.setattr(os, "unlink", lambda *arguments, **options: None)  # A killed process tidies nothing.
            poll()
    first, second = poll()[0].taken
    assert "killed 2 times" in first.cause and (second.cause, names(root / "in")) == ("", [])


def test_a_file_waits_in_its_folder_while_the_disk_is_full(make, root, poll, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    make("claims")
    (root / "in/a").write_bytes(VISITS)
    with monkeypatch.context() as patch:
        patch.setattr(CLAIM_FILES, "submit", full)
        assert "The disk is full" in poll()[0].troubles["in"]
    assert [file.cause for file in poll()[0].taken] == [""]


@pytest.mark.parametrize("usage", "PT")
def test_a_test_837_is_not_the_expected_file(drop, usage):
    folder = drop("claims", VISITS.replace(b"*P*:", f"*{usage}*:".encode()))
    assert is_late(folder) == (usage == "T")


def test_a_dry_run_is_not_the_expected_file(drop, profile):
    folder = drop("enrollment", (EXAMPLES / "families.xml").read_bytes())
    assert not is_late(folder)
    profile.files.update(dry_run=True)
    assert is_late(folder)
