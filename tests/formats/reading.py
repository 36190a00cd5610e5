"""What the tests of both readers share."""

import io
import json
from datetime import date
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st

from formats import blocks
from formats.errors import FormatError
from intake.rules.definitions import read_schema
from intake.rules.readers.registry import READERS, TABLE, format_of, header_of

EXAMPLES = Path(__file__).parents[2] / "examples" / "intake"
SCHEMA_XML = (EXAMPLES / "schema.xml").read_text(encoding="utf-8")
TODAY = date(2026, 7, 1)
SCHEMA = read_schema(SCHEMA_XML, TODAY)

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
block_sizes = st.integers(1, 200).map(lambda half: 2 * half)


def read_file(data, size=1000, schema=SCHEMA, block=blocks.BLOCK):
    """The header and the records, by the steps that a load takes."""
    stream = io.BytesIO(data.encode() if isinstance(data, str) else data)
    records = []
    with patch.object(blocks, "BLOCK", block):
        header_of(found := format_of(stream), stream)
        if found == TABLE:
            raise FormatError("It is taken for a table.")
        reader = READERS[found]
        reader.check(stream, blocks.no_tick)
        header, pieces = reader.split(stream, size, blocks.no_tick)
        for piece in pieces:
            part = list(reader.read(stream, json.loads(json.dumps(piece.place)), schema))
            assert len(part) == piece.records <= size
            records += part
    return header, records


def records_of(data, **options):
    return read_file(data, **options)[1]


def refusal_of(data, **options):
    with pytest.raises(FormatError) as refusal:
        read_file(data, **options)
    return str(refusal.value)


def without_lines(value):
    if isinstance(value, dict):
        return {key: without_lines(inner) for key, inner in value.items() if key[0] != "@" and key != "line"}
    return [without_lines(inner) for inner in value] if isinstance(value, list) else value


def contents_of(data, **options):
    return [without_lines(record.incoming) for record in records_of(data, **options)]


@st.composite
def damaged(draw, data, splinters):
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, 9973)) * 7919 % (len(data) + 1)
        cut = draw(st.sampled_from([0, 0, 1, 2, 9, 60, 100_000]))
        data = data[:at] + draw(st.sampled_from(splinters) | st.binary(max_size=3)) + data[at + cut :]
    return data
