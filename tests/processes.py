"""A pytest plugin for real commands, which share the test's database."""

import os
import re
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from django.db import connection

from engine.jobs.job_types import next_due
from engine.models import Schedule

ROOT = Path(__file__).parent.parent
PATIENCE = 90
SERVER = os.environ["DATABASE_URL"]  # Empty, unless the tests run on PostgreSQL.


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not come about."
        time.sleep(0.05)
    return found


class Commands:
    def __init__(self, **environment):
        self.mark = uuid.uuid4().hex
        pytests_own = ("DJANGO_SETTINGS_MODULE", "PYTEST_XDIST_WORKER")
        inherited = {name: value for name, value in os.environ.items() if name not in pytests_own}
        self.environment = inherited | environment | {"SLUICE_TEST_MARK": self.mark}

    def start(self, *arguments, module="sluice", cwd=ROOT):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", module, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, cwd=cwd, start_new_session=True, **pipes)

    def run(self, *arguments, **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def output(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def living(self):
        """Every process that descends from one of these commands, orphans included."""
        found = psutil.process_iter(["environ"])
        return [each for each in found if (each.info["environ"] or {}).get("SLUICE_TEST_MARK") == self.mark]

    def end(self):
        for process in self.living():
            with suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.fixture
def commands(transactional_db):
    for schedule in Schedule.objects.all():  # Else a node would fire all that have come due since the migration.
        Schedule.objects.filter(pk=schedule.pk).update(due_at=next_due(schedule.job_id, schedule.cron))
    name = connection.settings_dict["NAME"]
    started = Commands(DATABASE_URL=urlsplit(SERVER)._replace(path=name).geturl() if SERVER else f"sqlite:///{name}")
    yield started
    started.end()


@pytest.fixture
def newcomer(tmp_path):
    """Commands on a machine where Sluice has never run."""
    started = Commands(SLUICE_HOME=str(tmp_path / "home"), DATABASE_URL="", TMPDIR=str(tmp_path))
    yield started
    started.end()


@pytest.fixture
def machine(tmp_path):
    """Makes commands for one more machine, which has a folder and a secret key of its own."""
    started = []

    def machine(url="", sqlite=None):
        home = tmp_path / f"home{len(started)}"
        home.mkdir()
        if sqlite:
            shutil.copy(sqlite, home / "sluice.sqlite3")
        started.append(Commands(SLUICE_HOME=str(home), DATABASE_URL=url))
        return started[-1]

    yield machine
    for commands in started:
        commands.end()


def said_until_ready(process):
    said = ""
    while "Ctrl-C" not in said:
        line = process.stdout.readline()
        assert line, process.stderr.read()
        said += line
    return said


def address_in(said):
    return re.search(r"http://127\.0\.0\.1:\d+", said)[0]
