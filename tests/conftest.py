import gc
import json
import os
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

import pytest
from _pytest import runner
from django.core.management import get_commands, load_command_class

from engine import test_hooks
from engine.models import Company, Run
from engine.nodes import work
from tests.stack import with_room

import_module("sluice.urls")  # Registers the admin's pages, as the first request would.

pytest_plugins = ["tests.processes", "tests.databases", "tests.browser", "tests.repeats", "tests.order"]

DATABASE_FIXTURES = {"db", "transactional_db", "new_database"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests whose result can depend on the kind of database, for `make test-postgres`."""
    for item in items:
        if item.get_closest_marker("any_database"):
            continue
        if DATABASE_FIXTURES & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker(pytest.mark.database)


def pytest_collection_finish():
    """As in the `sluice` command and its workers, spare the garbage collector the objects that never die."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_runtest_protocol(item, nextitem):
    return with_room(runner.pytest_runtest_protocol, item, nextitem)


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test of real processes spends much of its time waiting."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(autouse=True)
def steady_queries(monkeypatch):
    """A sign-in stores its last activity now and then. In a slow test, that would upset a count of a page's queries."""
    monkeypatch.setattr("sluice.sign_in.sessions.STEP_SECONDS", 600)


@pytest.fixture
def company(db):
    return Company.objects.create(name="Prototype")


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def sluice(db, capsys, monkeypatch):
    """Runs a command in this process, which also stands in for its workers."""

    def wait_for(runs):
        for run in runs:
            work.drain()
            run.refresh_from_db()

    monkeypatch.setattr("engine.nodes.waiting.wait_for", wait_for)
    monkeypatch.setattr("django.db.connections.close_all", lambda: None)

    def run(name, *arguments):
        capsys.readouterr()
        try:
            load_command_class(get_commands()[name], name).run_from_argv(["sluice", name, *map(str, arguments)])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture
def work_until():
    """Works batch by batch until a file's run is in that stage, and then `more` batches."""

    def work_until(file, stage, more=0):
        while Run.objects.get(pk=file.run_id).stage != stage:
            assert work.work_one()
        for _ in range(more):
            assert work.work_one()

    return work_until


@pytest.fixture
def at():
    """`with at("computed", action):` calls `action(lease)` whenever a worker reaches that point."""

    @contextmanager
    def at(point, action):
        def receiver(sender, lease=None, **signal):
            if sender == point:
                action(lease)

        test_hooks.reached.connect(receiver)
        try:
            yield
        finally:
            test_hooks.reached.disconnect(receiver)

    return at
