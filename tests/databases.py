"""A pytest plugin that gives tests their databases. Migrating is slow, so a test run does it once and makes copies."""

import fcntl
import os
import shutil
import uuid
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import psycopg
import pytest
from django.conf import settings
from django.test import TestCase, TransactionTestCase

from tests.processes import SERVER, Commands
from tests.snapshots import snapshots

IN_PARALLEL = "PYTEST_XDIST_WORKER" in os.environ
SHARED_FOLDER = os.environ.get("SLUICE_TEST_FOLDER", "")  # An empty folder, for one run on each database.


def url_of(name):
    return urlsplit(SERVER)._replace(path=name).geturl()


def on_server(statement):
    with psycopg.connect(SERVER, autocommit=True) as server:
        server.execute(statement)


def drop(name):
    on_server(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def create(name, like="template1"):
    drop(name)
    on_server(f"CREATE DATABASE {name} TEMPLATE {like}")
    return url_of(name)


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, fill)` gives a folder that `fill(folder)` has filled, in whichever pytest worker asked first."""
    own = tmp_path_factory.getbasetemp()
    shared = Path(SHARED_FOLDER or (own.parent if IN_PARALLEL else own))

    def once(name, fill):
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (shared / name).exists():
                fill(folder := tmp_path_factory.mktemp(name))
                shutil.move(folder, shared / name)
        return shared / name

    return once


@pytest.fixture(scope="session")
def migrated_sqlite(once):
    """The database in the data folder that a newcomer's `sluice migrate` made. Tests only read or copy it."""

    def migrate(folder):
        Commands(SLUICE_HOME=str(folder / "home"), DATABASE_URL="").output("migrate")

    return once("sqlite", migrate) / "home" / "sluice.sqlite3"


@pytest.fixture(scope="session")
def migrated_template(once):
    """The name of a PostgreSQL database that `sluice migrate` has set up."""
    name = "test_sluice_template"
    once("template", lambda _: Commands(DATABASE_URL=create(name)).output("migrate"))
    return name


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings_parallel_suffix, request):
    """Each pytest worker starts from a copy of the migrated database."""
    if IN_PARALLEL:
        name = settings.DATABASES["default"]["TEST"]["NAME"]
        if SERVER:
            create(name, like=request.getfixturevalue("migrated_template"))
            request.addfinalizer(lambda: drop(name))
        else:
            shutil.copy(request.getfixturevalue("migrated_sqlite"), name)


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_keepdb):
    """Has Django use a worker's copy as it is."""
    return IN_PARALLEL or django_db_keepdb


@pytest.fixture
def new_database(request):
    """Makes a PostgreSQL database, empty or migrated, and gives its URL."""

    def new_database(migrated=False):
        name = f"test_{uuid.uuid4().hex}"
        request.addfinalizer(lambda: drop(name))
        return create(name, like=request.getfixturevalue("migrated_template") if migrated else "template1")

    return new_database


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Every test begins with the same rows and ids. Django would leave the database empty after a test that commits."""
    with django_db_blocker.unblock():
        database = snapshots()
    roll_back = TestCase._fixture_teardown

    def roll_back_with_ids(case):
        roll_back(case)
        database.restart_ids()

    with (
        mock.patch.object(TestCase, "_fixture_teardown", roll_back_with_ids),
        mock.patch.object(TransactionTestCase, "_fixture_teardown", lambda case: database.restore()),
    ):
        yield
