from contextlib import nullcontext
from unittest import mock

import pytest
from django.db import connection

from engine import system_settings
from tests.claims.conftest import load_claims, queue_claims
from tests.databases import on_server
from tests.dedupe.conftest import namespace, receive, send
from tests.engine.conftest import start
from tests.enrichment.conftest import arrive, deploy, output, reltio, stream
from tests.intake.conftest import load, profile, queue
from tests.revenue.conftest import meters, task

# The apps' fixtures that these tests use.
__all__ = [
    "arrive",
    "deploy",
    "load",
    "load_claims",
    "meters",
    "namespace",
    "output",
    "profile",
    "queue",
    "queue_claims",
    "receive",
    "reltio",
    "send",
    "start",
    "stream",
    "task",
]


@pytest.fixture
def django_db_setup(django_db_setup, request):
    """PostgreSQL plans by what earlier tests left in its tables and statistics, so each test gets a new database."""
    if connection.vendor == "sqlite":
        yield
        return
    name = request.getfixturevalue("new_database")(migrated=True).rpartition("/")[2]
    on_server(f"ALTER DATABASE {name} SET enable_seqscan = off")  # It would rightly read tables this small whole.
    connection.close()
    with mock.patch.dict(connection.settings_dict, NAME=name):
        yield
        connection.close()


@pytest.fixture(autouse=True)
def small_batches(db, monkeypatch):
    """Small inputs then have several batches, so a statement that reads everything for each batch shows."""
    sizes = {"Intake": 30, "Claim": 20, "Dedupe": 50, "MeterImport": 300, "Enrichment": 5}
    for name, size in sizes.items():
        system_settings.change(f"{name}BatchSize", str(size), "tester")
    monkeypatch.setattr("intake.services.loading.previewing.HANDFUL", 10)
    monkeypatch.setattr("claims.rules.x12.checking.whole_file.CLAIMS_PER_RANGE", 20)
    monkeypatch.setattr("claims.services.adjudication.job.CLAIMS_PER_MATCH", 1)
    monkeypatch.setattr("claims.services.remittance.issuing.DECISIONS_PER_BATCH", 20)
    monkeypatch.setattr("claims.services.remittance.reading.DECISIONS_PER_READ", 20)


@pytest.fixture(autouse=True)
def unwatched(monkeypatch):
    """SQLite has one progress handler, which here counts steps instead of timing a batch's statements."""
    monkeypatch.setattr("engine.statement_limits.watching", nullcontext)
