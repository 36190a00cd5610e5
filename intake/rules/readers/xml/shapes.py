"""Reading records quickly, since a generated file repeats a few skeletons of markup and varies only the values.

The general reader shows what a skeleton means, and takes each record that is odd in any way. The text must be
well-formed, because a record of a known skeleton is never parsed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from formats.errors import FormatError
from formats.values import Invalid
from formats.xml.scanning import MAX_TAG, parse_elements
from intake.rules.readers.records import Data, Record
from intake.rules.readers.xml.records import Element, RecordReader, Tracer
from intake.rules.schema import Field, Schema

MAX_MEMORY = 1 << 22  # Roughly in bytes, for one schema. Once past it, the next range starts afresh.
# An odd record loses about what twelve known ones gain. This many more, and the range's rest is parsed in one go.
PATIENCE = 10

_VALUE = re.compile(r">([^<\s][^<]*+)</")
_END_OF_NAME = re.compile(r"[\s/>]")

# A field's name, the index of its text in the record, the values that it has accepted by their text, and itself.
_KnownField = tuple[str, int, dict[str, str], Field]
# Its keys in order, its lines, its fields, the index of its parent, its name there, and whether it repeats.
_Entity = tuple[Data, list[tuple[str, int]], list[_KnownField], int, str, bool]


def read_records(text: str, line: int, prefixes: str, schema: Schema) -> Iterator[Record]:
    """Read the records in `text`, which starts with a record's start tag on that `line` of the file."""
    reader, memory = RecordReader(schema), _memory_of(schema)
    if memory.size > MAX_MEMORY:
        memory.forget()
    closing = f"</{_END_OF_NAME.split(text[1:MAX_TAG])[0]}>"
    plain = not any(sign in text and "<" + sign in text for sign in "!?")  # One character is much quicker to seek.
    at = odd = known = 0
    while plain and odd <= PATIENCE + known // 12 and (end := text.find(closing, at)) >= 0:
        markup = text[at : end + len(closing)]
        parts = _VALUE.split(markup)
        skeleton, texts = "\0".join(parts[::2]), parts[1::2]
        shape = memory.shapes.get(skeleton)
        if shape and (record := shape.record(texts, line)):
            yield record
            known += 1
            line += shape.height
        else:
            try:
                elements = parse_elements(markup, line, prefixes)
            except FormatError:  # The end tag was that of an element within a record.
                break
            yield from (reader.record(element, line) for element in elements)
            if not shape and len(elements) == 1:
                memory.learn(skeleton, texts, elements[0])
            line += markup.count("\n")
            odd += 1
        at += len(markup)
    yield from (reader.record(element, line) for element in parse_elements(text[at:], line, prefixes))


class _Memory:
    """The skeletons and the values that a schema has accepted."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.forget()

    def forget(self) -> None:
        self.shapes: dict[str, _Shape] = {}
        self.accepted: defaultdict[Field, dict[str, str]] = defaultdict(dict)
        self.size = 0

    def learn(self, skeleton: str, texts: list[str], element: Element) -> None:
        tracer = Tracer(self._schema)
        traced = tracer.record(element, 0)
        if not traced.problems and [text for text, _ in tracer.found] == texts and "\n" not in "".join(texts):
            fields = [field for _, field in tracer.found]
            self.shapes[skeleton] = _Shape(traced, skeleton.count("\n"), fields, self)
            self.size += 1000 + 20 * len(skeleton)

    def accept(self, typed: str, field: Field) -> str:
        """Clean a value and remember the result. Raises Invalid for any value that needs the general reader."""
        warnings: list[str] = []
        value = field.clean(typed.strip(), warnings)
        if warnings or not value or "&" in typed or "\n" in typed:
            raise Invalid
        self.accepted[field][typed] = value
        self.size += 100 + 2 * len(typed)
        return value


_memory_of = lru_cache(maxsize=2)(_Memory)


class _Shape:
    """What a skeleton means, from the tracer's record, whose lines count from 0."""

    def __init__(self, traced: Record, height: int, fields: list[Field], memory: _Memory) -> None:
        self.height = height
        self._start, self._fields, self._memory = traced.line, fields, memory
        self._entities: list[_Entity] = []
        self._add(traced.incoming["values"], 0, "", False)

    def _add(self, traced: Data, parent: int, name: str, repeats: bool) -> None:
        number, lines, known_fields = len(self._entities), list[tuple[str, int]](), list[_KnownField]()
        self._entities.append((dict.fromkeys(traced, ""), lines, known_fields, parent, name, repeats))
        for key, value in traced.items():
            if isinstance(value, int):
                lines.append((key, value))
            elif isinstance(value, dict):
                self._add(value, number, key, False)
            elif isinstance(value, list):
                for each in value:
                    self._add(each, number, key, True)
            elif value:
                field = self._fields[int(value)]
                known_fields.append((key, int(value), self._memory.accepted[field], field))

    def record(self, texts: list[str], line: int) -> Record | None:
        built: list[Data] = []
        for blank, lines, known_fields, parent, name, repeats in self._entities:
            data = blank.copy()
            for key, below in lines:
                data[key] = line + below
            try:
                for key, at, accepted, field in known_fields:
                    data[key] = accepted.get(texts[at]) or self._memory.accept(texts[at], field)
            except Invalid:
                return None
            if repeats and built[parent][name]:
                built[parent][name].append(data)
            elif built:
                built[parent][name] = [data] if repeats else data
            built.append(data)
        return Record(line + self._start, {"values": built[0]}, [])
