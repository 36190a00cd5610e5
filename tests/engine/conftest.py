import pytest

from engine.runs import kinds, lifecycle
from tests.engine.numbers import Numbers


@pytest.fixture
def start(company, monkeypatch):
    monkeypatch.setitem(kinds._kinds, "numbers", Numbers())

    def start(key=""):
        with lifecycle.starting(Numbers(), company, company, "Numbers", "tester", key) as run:
            return run

    return start
