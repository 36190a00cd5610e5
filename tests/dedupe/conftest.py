import io
from pathlib import Path

import pytest

from dedupe.models import Request
from dedupe.services.namespaces import define
from dedupe.services.units import CHANNEL
from engine.messages import inbox
from engine.nodes import work
from tests.dedupe.messages import NAMESPACE


@pytest.fixture
def namespace(company):
    namespace = define(company, NAMESPACE, "tester").namespace
    namespace.refresh_from_db()
    return namespace


@pytest.fixture
def receive(namespace):
    def receive(source):
        data = source.read_bytes() if isinstance(source, Path) else source
        return inbox.receive(CHANNEL, io.BytesIO(data), "message.txt", "tester")

    return receive


@pytest.fixture
def send(receive):
    def send(source):
        message = receive(source)
        assert message.run, message.error
        work.drain()
        return Request.objects.get(run=message.run)

    return send
