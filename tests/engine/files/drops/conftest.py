import pytest

from engine.files.drops import looking, polling
from engine.models import DropFolder


@pytest.fixture
def root(tmp_path, settings):
    settings.DROP_ROOT = str(tmp_path / "root")
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def make(root, company):
    def make(kind, path="in", **fields):
        for name in filter(None, [path, fields.get("outbound")]):
            (root / name).mkdir(parents=True, exist_ok=True)
        return DropFolder.objects.create(**{"company": company, "kind": kind, "path": path, **fields})

    return make


@pytest.fixture
def poll(monkeypatch):
    """A poll that takes files at first sight."""
    monkeypatch.setattr(looking, "STEADY_SECONDS", 0)
    return polling.poll


class Killed(BaseException):
    """Nothing catches it, so nothing tidies up but the database."""


@pytest.fixture
def killed_at(at, poll):
    def die(_):
        raise Killed

    def killed_at(point):
        with at(point, die), pytest.raises(Killed):
            poll()

    return killed_at
