"""A <testRecord> as a record. This is the only authority on what one means: `shapes` learns from it."""

from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree

from formats.quoting import quoted, shortened
from formats.xml.scanning import attributes_of, local_name
from intake.rules.readers.problems import as_typed, cleaned
from intake.rules.readers.records import LINE, Data, Problem, Record
from intake.rules.readers.unread import DATA_ATTRIBUTES, RECORD_ATTRIBUTES
from intake.rules.schema import Entity, Field, Schema

MAX_PROBLEMS = 100  # Of one record's layout. The rest would only repeat them.
_WRAPPERS = ("testrecord", "groupmemberintakerecord", "member")
_WITH_ATTRIBUTES: Any = etree.XPath("descendant-or-self::*[@*]")

# lxml's types allow for comments and for elements without a line, and a parsed span has neither.
Element = Any
# A field's name, the values that it has accepted by their text, the key of its line if it has a meaning, and itself.
_KnownField = tuple[str, dict[str, str], str, Field]


class _Layout:
    """An entity's fields and entities by tag. Other spellings of a tag are added as they are met."""

    def __init__(self, entity: Entity) -> None:
        self.entity = entity
        self.name = entity.name
        self.repeats = bool(entity.key)
        self.known_fields: dict[str, _KnownField] = {
            name: (name, {}, LINE + name if field.meaning else "", field) for name, field in entity.fields.items()
        }
        self.inner = {name: _Layout(inner) for name, inner in entity.entities.items()}


class RecordReader:
    def __init__(self, schema: Schema) -> None:
        self._root = _Layout(schema.root)
        self._shift = 0
        self._problems: list[Problem] = []

    def record(self, element: Element, first_line: int) -> Record:
        """Read one record. `first_line` is the line of the file on which the parsed text starts."""
        self._shift, self._problems = first_line - 1, []
        line = element.sourceline + self._shift
        for holder in _WITH_ATTRIBUTES(element):
            self._check_attributes(holder)
        members = list(self._members(element))
        if not members:
            self._problems.append(Problem(line, "", "The record has no <Member>. Add one, or remove the record."))
        for extra in members[1:]:
            self._complain(extra, "", "The record has a second <Member>. Give each a <testRecord> of its own.")
        values = self._read_entity(members[0], self._root) if members else {LINE: line}
        return Record(line, {"values": values}, self._problems)

    def _check_attributes(self, element: Element) -> None:
        """Reject an unknown attribute, since one such as action="delete" would change what the record means."""
        tag = local_name(element)
        harmless = RECORD_ATTRIBUTES if tag.lower() in _WRAPPERS else DATA_ATTRIBUTES
        for name in attributes_of(element):
            if name.lower() not in harmless:
                message = f"<{shortened(tag)}> has the attribute {quoted(name)}, which Sluice does not read."
                self._complain(element, "", f"{message} Give the value as a field, or remove it.")

    def _members(self, wrapper: Element) -> Iterator[Element]:
        if wrapper.text:
            self._check_blank(wrapper.text, wrapper, "")
        for child in wrapper[:]:
            name = child.tag.rpartition("}")[2].lower()
            if name == "member":
                yield child
            elif name == "groupmemberintakerecord":
                yield from self._members(child)
            else:
                self._complain(child, "", f"<{shortened(local_name(child))}> is outside <Member>. Move or remove it.")
            if child.tail:
                self._check_blank(child.tail, child, "")

    def _read_entity(self, element: Element, layout: _Layout) -> Data:
        data: Data = {LINE: element.sourceline + self._shift}
        if element.text:
            self._check_blank(element.text, element, layout.entity.path)
        for child in element[:]:
            tag = child.tag
            if tag == "Fields":
                self._read_fields(child, layout, data)
            elif inner := layout.inner.get(tag) or self._find_entity(child, layout, data):
                if inner.repeats:
                    data.setdefault(inner.name, []).append(self._read_entity(child, inner))
                elif inner.name in data:
                    self._complain(child, inner.entity.path, f"{inner.name} is given twice. Keep one.")
                else:
                    data[inner.name] = self._read_entity(child, inner)
            if child.tail:
                self._check_blank(child.tail, child, layout.entity.path)
        return data

    def _read_fields(self, fields: Element, layout: _Layout, data: Data) -> None:
        known_fields, shift = layout.known_fields, self._shift
        entity_line = data[LINE] - shift
        if fields.text:
            self._check_blank(fields.text, fields, layout.entity.path)
        for element in fields[:]:  # A slice is cheaper to make than lxml's iterator.
            if element.tail:
                self._check_blank(element.tail, element, layout.entity.path)
            known_field = known_fields.get(element.tag) or self._find_field(element, layout)
            if not known_field:
                continue
            name, known, line_key, field = known_field
            if name in data:
                self._complain(element, field.path, "The field is given twice. Keep one.")
                continue
            if len(element):
                self._complain(element, field.path, "The field holds elements. It may hold only text.")
                value = as_typed("".join(element.itertext()).strip())
            else:
                value = known.get(typed := element.text) or self._clean(typed, element, field, known)
            data[name] = value
            if (line_key or not value) and element.sourceline != entity_line:
                data[line_key or LINE + name] = element.sourceline + shift

    def _clean(self, typed: str | None, element: Element, field: Field, known: dict[str, str]) -> str:
        if not typed or not (text := typed.strip()):
            return ""
        before = len(self._problems)
        value = cleaned(field, text, element.sourceline + self._shift, self._problems)
        if len(self._problems) == before:
            known[typed] = value
        return value

    def _find_entity(self, element: Element, layout: _Layout, data: Data) -> _Layout | None:
        """The entity that an element spells another way. <Fields> is read; anything else is a problem."""
        entity, typed = layout.entity, local_name(element)
        if name := _match(typed, entity.entities):
            return layout.inner.setdefault(element.tag, layout.inner[name])
        path = f"{entity.path}/{shortened(typed)}"
        if typed.lower() == "fields":
            self._read_fields(element, layout, data)
        elif _match(typed, entity.fields):
            self._complain(element, path, "A field must be inside <Fields>. Move it there.")
        else:
            self._complain(element, path, "The profile's schema has no such entity. Remove it, or add it there.")
        return None

    def _find_field(self, element: Element, layout: _Layout) -> _KnownField | None:
        typed = local_name(element)
        if name := _match(typed, layout.entity.fields):
            return layout.known_fields.setdefault(element.tag, layout.known_fields[name])
        path = f"{layout.entity.path}/Fields/{shortened(typed)}"
        self._complain(element, path, "The profile's schema has no such field. Remove it, or add it there.")
        return None

    def _check_blank(self, text: str, near: Element, path: str) -> None:
        if not text.isspace():
            self._complain(near, path, "There is text outside any field. Put it in a field, or remove it.")

    def _complain(self, element: Element, path: str, message: str) -> None:
        if len(self._problems) < MAX_PROBLEMS or all(problem.warning for problem in self._problems):
            self._problems.append(Problem(element.sourceline + self._shift, path, message))


class Tracer(RecordReader):
    """Shows `shapes` where values go: each value is noted in `found`, and the record gets its index there instead."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.found: list[tuple[str, Field]] = []

    def _clean(self, typed: str | None, element: Element, field: Field, known: dict[str, str]) -> str:
        if not typed or typed.isspace():
            return ""
        self.found.append((typed, field))
        return str(len(self.found) - 1)


def _match(typed: str, names: Iterable[str]) -> str | None:
    """The name as typed, or the only one that differs in letter case alone."""
    alike = [name for name in names if name.lower() == typed.lower()]
    if typed in alike:
        return typed
    return alike[0] if len(alike) == 1 else None
