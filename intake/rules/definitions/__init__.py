"""Reads the three XML languages of a definition. `today` is what MIN="today" and MAX="today" mean."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from formats.values import DataType
from formats.xml.language import DefinitionError, DefinitionReader, Element, Mistake, either, quoted
from intake.rules.definitions.field_reader import ReadField, read_field
from intake.rules.definitions.meanings import check_meanings
from intake.rules.definitions.write_back_reader import read_write_back
from intake.rules.schema import Entity, Field, Schema

DEEPEST_ENTITY = 10


class Texts(NamedTuple):
    schema: str
    file: str
    record: str


@lru_cache(maxsize=64)
def read_schema(xml: str, today: date) -> Schema:
    reader = _SchemaReader(DefinitionReader(xml, "RecordSchema"), today)
    return reader.schema()


@lru_cache(maxsize=64)
def read_file_definition(xml: str, today: date) -> dict[str, Field]:
    return _dynamic_fields(xml, "FileDefinition", today)


@lru_cache(maxsize=64)
def read_record_definition(xml: str, today: date) -> dict[str, Field]:
    return _dynamic_fields(xml, "RecordDefinition", today)


def find_mistakes(texts: Texts, earlier_schemas: Iterable[str], today: date) -> dict[str, list[Mistake]]:
    """What stands in the way of a check-in, by the name of each text that has a mistake.

    A write-back may name a field of an earlier schema (oldest first), since profiles keep what the definition drops.
    """
    mistakes = {}
    sources: dict[str, Field] | None
    try:
        current = read_schema(texts.schema, today).fields
    except DefinitionError as error:
        mistakes["schema"], sources = error.mistakes, None
    else:
        sources = {path: field for xml in earlier_schemas for path, field in read_schema(xml, today).fields.items()}
        sources |= current
    for name, xml, root_tag in (("file", texts.file, "FileDefinition"), ("record", texts.record, "RecordDefinition")):
        try:
            _dynamic_fields(xml, root_tag, today, sources)
        except DefinitionError as error:
            mistakes[name] = error.mistakes
    return mistakes


def _dynamic_fields(
    xml: str, root_tag: str, today: date, sources: Mapping[str, Field] | None = None
) -> dict[str, Field]:
    if not xml.strip():
        return {}
    reading = DefinitionReader(xml, root_tag)
    fields = {}
    taken: dict[str, Element] = {}
    for container in reading.children(reading.root, once=["Fields"]):
        for element in reading.children(container, many=["Field"]):
            read = read_field(reading, element, today, "WriteBack")
            field = replace(read.field, write_back=read_write_back(reading, read, sources))
            reading.claim(element, field.name, taken)
            is_stated_count = (root_tag, field.name) == ("FileDefinition", "ExpectedRecordCount") and read.typed
            if is_stated_count and (field.type is not DataType.INTEGER or field.write_back):
                reading.note(element, "A file states its ExpectedRecordCount. Expected an Integer with no <WriteBack>.")
            fields[field.name] = field
    reading.finish()
    return fields


class _SchemaReader:
    def __init__(self, reading: DefinitionReader, today: date) -> None:
        self.reading = reading
        self.today = today
        self.fields: list[ReadField] = []

    def schema(self) -> Schema:
        root = self._entity(self.reading.children(self.reading.root, many=["Entity"]), names=(), key=())
        check_meanings(self.reading, root, self.fields)
        self.reading.finish()
        return Schema(root)

    def _entity(self, children: list[Element], names: tuple[str, ...], key: tuple[str, ...]) -> Entity:
        fields: dict[str, Field] = {}
        entities: dict[str, Entity] = {}
        taken: dict[str, Element] = {}
        for child in children:
            if child.tag == "Fields":
                for element in self.reading.children(child, many=["Field"]):
                    read = read_field(self.reading, element, self.today, "Meaning", names, key)
                    self.reading.claim(element, read.field.name, taken)
                    self.fields.append(read)
                    fields[read.field.name] = read.field
            elif len(names) == DEEPEST_ENTITY:
                self.reading.note(child, f"Entities are nested too deep. Expected at most {DEEPEST_ENTITY} levels.")
            else:
                entity = self._nested(child, names)
                self.reading.claim(child, entity.name, taken)
                entities.setdefault(entity.name, entity)
        path = ("Member", *names)
        return Entity(path[-1], "/".join(path), fields, entities, key)

    def _nested(self, element: Element, outer: tuple[str, ...]) -> Entity:
        reading = self.reading
        name = reading.name(element, "An entity's NAME", element.get("NAME", "").strip())
        if name.casefold() == "fields":
            reading.note(element, "An entity cannot be named Fields, which paths use. Expected another NAME.")
        children = reading.children(element, once=["Fields"], many=["Entity"], attributes=["TYPE", "NAME", "KEY"])
        key = tuple(dict.fromkeys(element.get("KEY", "").replace(",", " ").split()))
        entity = self._entity(children, (*outer, name), key)
        unknown = [part for part in key or [""] if part not in entity.fields] if "KEY" in element.attrib else []
        for part in unknown:
            expected = either(entity.fields) if entity.fields else "<Fields> that hold it"
            reading.note(element, f"KEY names {quoted(part)}, which is no field of this entity. Expected {expected}.")
        return entity
