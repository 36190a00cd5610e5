"""Adding or changing one field of a valid record schema. Only what differs is written; `read_schema` judges it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lxml import etree

from formats.xml.language import YES, Element, own_text
from intake.rules.definitions.constraint_reader import split_aliases
from intake.rules.definitions.outline import constraints_of, kind_of, outline, part, warns
from intake.rules.definitions.xml_source import Source, remove
from intake.rules.schema import Severity

PART_ORDER = ("Name", "Display", "DataType", "Meaning", "Sensitive", "Aliases", "DefaultValue", "Constraints")
PARTS = {"display": "Display", "default": "DefaultValue"}
LIMITS = {
    "minimum": ("Range", "MIN"),
    "maximum": ("Range", "MAX"),
    "shortest": ("Length", "MIN"),
    "longest": ("Length", "MAX"),
}


class ValidValue(NamedTuple):
    value: str
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Details:
    """What the form of a field can change. Empty text means none. The limits are those that reject a value."""

    display: str
    required: Severity | None
    valid_values: tuple[ValidValue, ...]
    minimum: str
    maximum: str
    shortest: str
    longest: str
    aliases: tuple[str, ...]
    default: str
    sensitive: bool


def details_of(field: Element) -> Details:
    required, valid = _only(field, "Required"), _only(field, "ValidValues")
    return Details(
        required=None if required is None else Severity.WARNING if warns(required) else Severity.ERROR,
        valid_values=() if valid is None else tuple(map(_valid_value, valid.iterfind("Value"))),
        aliases=split_aliases(part(field, "Aliases")),
        sensitive=part(field, "Sensitive").title() in YES,
        **{name: " ".join(part(field, tag).splitlines()) for name, tag in PARTS.items()},
        **{name: _limit(field, kind, bound) for name, (kind, bound) in LIMITS.items()},
    )


def add_field(xml: str, entity_path: str, parts: Mapping[str, str]) -> str:
    """Add a field at the end of an entity. `parts` has its texts by tag, such as Name, and empty ones are left out."""
    source = Source(xml)
    entity = outline(source.root)[entity_path]
    fields = entity.find("Fields")
    if fields is None:
        source.insert(entity, None, fields := etree.Element("Fields"))
    source.insert(fields, fields[-1] if len(fields) else None, field := etree.Element("Field"))
    for tag in filter(parts.get, PART_ORDER):
        source.insert(field, field[-1] if len(field) else None, element := etree.Element(tag))
        element.text = parts[tag]
    return source.text()


def remove_field(xml: str, path: str) -> str:
    source = Source(xml)
    remove(outline(source.root)[path])
    return source.text()


def change_field(xml: str, path: str, wanted: Details) -> str:
    source = Source(xml)
    editor = _Editor(source, outline(source.root)[path])
    before = details_of(editor.field)
    changed = {name: value for name, value in vars(wanted).items() if value != getattr(before, name)}
    for name, value in changed.items():
        if name in PARTS:
            editor.set_part(PARTS[name], value)
        elif name in LIMITS:
            editor.set_limit(*LIMITS[name], value)
    if "aliases" in changed:
        editor.set_part("Aliases", ", ".join(wanted.aliases))
    if "sensitive" in changed:
        editor.set_part("Sensitive", "Yes" if wanted.sensitive else "")
    if "required" in changed:
        editor.set_required(wanted.required)
    if "valid_values" in changed:
        editor.set_valid_values(wanted.valid_values)
    return source.text()


@dataclass
class _Editor:
    source: Source
    field: Element

    def set_part(self, tag: str, text: str) -> None:
        element = self._part(tag)
        element.text = text
        for comment in element:
            comment.tail = None
        if not text:
            _drop(element)

    def set_required(self, severity: Severity | None) -> None:
        constraint = _only(self.field, "Required")
        if constraint is None:
            constraint = self._new_constraint("Required", first=True)
        _set(constraint, "SEVERITY", Severity.WARNING if severity is Severity.WARNING else "")
        if severity is None:
            self._drop_constraint(constraint)

    def set_limit(self, kind: str, bound: str, text: str) -> None:
        rejecting = _rejecting(self.field, kind)
        stating = [constraint for constraint in rejecting if bound in constraint.attrib]
        constraint = (stating or rejecting or [self._new_constraint(kind)])[0]
        _set(constraint, bound, text)
        if not {"MIN", "MAX"} & set(constraint.attrib):
            self._drop_constraint(constraint)

    def set_valid_values(self, wanted: tuple[ValidValue, ...]) -> None:
        constraint = _only(self.field, "ValidValues")
        if constraint is None:
            constraint = self._new_constraint("ValidValues")
        if not wanted:
            self._drop_constraint(constraint)
            return
        # A value that stays in its order keeps its element, and so its place among the comments.
        waiting = {own_text(element): element for element in constraint.iterfind("Value")}
        last = None
        for each in wanted:
            element = _take(waiting, each.value)
            if element is None:
                element = etree.Element("Value")
                element.text = each.value
                self.source.insert(constraint, last, element)
            if _valid_value(element) != each:
                _set(element, "ALIASES", ", ".join(each.aliases))
            last = element
        for element in waiting.values():
            _drop(element)

    def _part(self, tag: str) -> Element:
        element = self.field.find(tag)
        if element is None:
            earlier = [child for child in self.field if child.tag in PART_ORDER[: PART_ORDER.index(tag)]]
            self.source.insert(self.field, earlier[-1], element := etree.Element(tag))
        return element

    def _new_constraint(self, kind: str, first: bool = False) -> Element:
        container, constraint = self._part("Constraints"), etree.Element("Constraint", TYPE=kind)
        self.source.insert(container, None if first or not len(container) else container[-1], constraint)
        return constraint

    def _drop_constraint(self, constraint: Element) -> None:
        _drop(constraint)
        if not len(container := self._part("Constraints")):
            remove(container)


def _take(waiting: dict[str, Element], value: str) -> Element | None:
    """Take a value's element out of `waiting`, if it is there. The elements before it are dropped from the XML."""
    while value in waiting:
        first = next(iter(waiting))
        element = waiting.pop(first)
        if first == value:
            return element
        _drop(element)
    return None


def _drop(element: Element) -> None:
    """Remove an element, but not the comments in it."""
    for comment in list(element.iter(etree.Comment)):
        comment.tail = None
        element.addprevious(comment)
    remove(element)


def _set(element: Element, attribute: str, text: str) -> None:
    if text:
        element.set(attribute, text)
    else:
        element.attrib.pop(attribute, "")


def _only(field: Element, kind: str) -> Element | None:
    return next((each for each in constraints_of(field) if kind_of(each) == kind.casefold()), None)


def _rejecting(field: Element, kind: str) -> list[Element]:
    return [each for each in constraints_of(field) if kind_of(each) == kind.casefold() and not warns(each)]


def _limit(field: Element, kind: str, bound: str) -> str:
    return next((each.attrib[bound].strip() for each in _rejecting(field, kind) if bound in each.attrib), "")


def _valid_value(element: Element) -> ValidValue:
    return ValidValue(own_text(element), split_aliases(element.get("ALIASES", "")))
