import io
import json
from pathlib import Path

from dedupe.rules.messages import bodies
from dedupe.rules.messages.envelopes import read_envelope
from dedupe.rules.namespaces import read_namespace
from dedupe.rules.values import Envelope
from formats.blocks import no_tick

EXAMPLES = Path(__file__).parents[3] / "examples" / "dedupe"
FIRST = (EXAMPLES / "1-first.txt").read_text()
MCD, USR, BODY = FIRST.split("\n", 2)
HEADERS = {"Type": "dupCheck", "Namespace": "N", "GroupId": "G", "ClientId": "C", "UowName": "U"}


def stored(value):
    """As a database gives it back."""
    return json.loads(json.dumps(value, sort_keys=True))


def stream_of(data):
    return io.BytesIO(data.encode() if isinstance(data, str) else data)


def envelope_of(data, headers=None):
    return Envelope(*stored(read_envelope(stream_of(data), headers or {})))


def outline_of(data, headers=None, size=2):
    return bodies.split(stream_of(data), envelope_of(data, headers), size, no_tick)


def items_of(data, headers=None, size=2):
    stream, items = stream_of(data), []
    for chunk in outline_of(data, headers, size).chunks:
        found = bodies.read(stream, stored(chunk.location))
        assert len(found) == chunk.items <= size
        items += found
    return items


def fields_of(data, headers=None):
    return [fields for _, fields in items_of(data, headers)]


def with_usr(more):
    return FIRST.replace("</usr>", f"{more}</usr>")


def namespace(fields, attributes='itemId="ID"'):
    return f'<Namespace name="N" {attributes}>\n<Fields><Field name="ID"/>\n{fields}</Fields></Namespace>'


def rules_of(fields):
    return read_namespace(namespace(fields))
