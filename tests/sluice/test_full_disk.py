"""A full disk is named as such, with no traceback."""

import errno
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from django.db import OperationalError

from engine.failures import describe
from engine.terminal import exit_statuses
from sluice.dashboard import pages


def fill_database(*arguments):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA max_page_count = 1")
        try:
            database.execute("CREATE TABLE a (b)")
        except sqlite3.Error as error:
            raise OperationalError from error


def fill_folder(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


FILLS = pytest.mark.parametrize("fill", [fill_database, fill_folder])
FULL = "The disk is full. Free some space, and try again."


@FILLS
def test_a_command_says_so(fill, capsys):
    with pytest.raises(SystemExit, match="1"), exit_statuses():
        fill()
    assert capsys.readouterr().err == f"{FULL}\n"


@FILLS
def test_a_page_says_so(fill, admin_client, monkeypatch):
    monkeypatch.setattr(pages, "dashboard_context", fill)
    admin_client.raise_request_exception = False
    page = admin_client.get("/admin/")
    assert page.status_code == 507 and FULL in page.text


@FILLS
def test_batches_schedules_and_the_log_say_so(fill):
    with pytest.raises((OSError, OperationalError)) as raised:
        fill()
    assert describe(raised.value) == FULL


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="It needs a device that is always full.")  # noqa: PTH110
def test_a_command_whose_output_has_no_room_says_so():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(
            [sys.executable, "-m", "sluice", "version"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr) == (1, f"{FULL}\n")
