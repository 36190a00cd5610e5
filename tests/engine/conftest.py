import pytest

from engine.runs import kinds, lifecycle
from tests.claims.conftest import load_claims, queue_claims
from tests.engine.numbers import Numbers
from tests.intake.conftest import batch_size, load, profile, queue

# Fixtures of other apps that these tests use.
__all__ = [
    "batch_size",
    "load",
    "load_claims",
    "profile",
    "queue",
    "queue_claims",
]


@pytest.fixture
def start(company, monkeypatch):
    monkeypatch.setitem(kinds._kinds, "numbers", Numbers())

    def start(key=""):
        with lifecycle.starting(Numbers(), company, company, "Numbers", "tester", key) as run:
            return run

    return start
