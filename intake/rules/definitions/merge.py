"""Merge: what a definition gained since a profile last saw it is copied, and nothing else is touched."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from lxml import etree

from formats.xml.language import DefinitionError, Element
from formats.xml.parsing import parse
from intake.rules.definitions import read_schema
from intake.rules.definitions.meanings import NEEDS
from intake.rules.definitions.outline import ROOT, aspects, holder_of, outline
from intake.rules.definitions.xml_source import Source, remove
from intake.rules.schema import Schema


class Kind(StrEnum):
    CHANGED = "changed"
    REMOVED = "removed"
    NOT_COPIED = "not_copied"


@dataclass(frozen=True)
class ByHand:
    """A difference that Merge leaves to staff."""

    path: str
    kind: Kind
    detail: str


@dataclass(frozen=True)
class Merge:
    xml: str
    added: list[str]  # In the schema's order. A new entity stands for all that it holds.
    by_hand: list[ByHand]


def merge(base: str, definition: str, profile: str, removed: Set[str], today: date) -> Merge:
    """Copy what is new in `definition` since `base`, its last merged schema. Paths that staff `removed` stay out."""
    return _Merger(base, definition, profile, removed, today).result()


class _Merger:
    def __init__(self, base: str, definition: str, profile: str, removed: Set[str], today: date) -> None:
        self.base, self.definition, self.profile = (outline(parse(xml)) for xml in (base, definition, profile))
        self.profile_xml = profile
        self.today = today
        self.companions = _companions(read_schema(definition, today))
        self.holder = {path: holder_of(path, element) for path, element in self.definition.items()}
        self.copied: set[str] = set()
        self.not_copied: dict[str, str] = {}
        self.new = self._find_new({path.casefold() for path in removed})

    def result(self) -> Merge:
        self._copy_what_fits(list(self.new))
        added = [path for path in self.new if path in self.copied and self.holder[path] not in self.copied]
        return Merge(self._xml_with(self.copied), added, [*self._unapplied(), *self._dropped()])

    def _find_new(self, removed: Set[str]) -> dict[str, Element]:
        new: dict[str, Element] = {}
        for path, element in self.definition.items():
            holder = self.holder[path]
            has_a_place = holder == ROOT or holder in self.profile or holder in new
            if path in self.base or path in self.profile or not has_a_place:
                continue
            if path.casefold() in removed:
                self.not_copied[path] = "Staff removed it from the profile, so it is not new."
            else:
                new[path] = element
        return new

    def _copy_what_fits(self, paths: list[str]) -> None:
        """Halve the paths until those that make the schema invalid are alone."""
        trial = self.copied | self._with_needs(paths)
        if trial == self.copied:
            return
        try:
            read_schema(self._xml_with(trial), self.today)
        except DefinitionError as error:
            if len(paths) == 1:
                self.not_copied[paths[0]] = f"It would make the schema invalid: {error.mistakes[0].message}"
            else:
                self._copy_what_fits(paths[: len(paths) // 2])
                self._copy_what_fits(paths[len(paths) // 2 :])
        else:
            self.copied = trial

    def _with_needs(self, paths: list[str]) -> set[str]:
        """The paths, and whatever else is new that they cannot stand without."""
        found, waiting = set(), list(paths)
        while waiting:
            path = waiting.pop()
            if path in self.new and path not in found:
                found.add(path)
                waiting += [self.holder[path], *self.companions.get(path, ())]
        return found

    def _xml_with(self, paths: Set[str]) -> str:
        if not paths:
            return self.profile_xml
        source = Source(self.profile_xml)
        placed = {ROOT: source.root} | outline(source.root)
        last: dict[tuple[str, object], Element] = {}
        for path, element in self.definition.items():
            holder = self.holder[path]
            siblings = (holder, element.tag)
            if path in paths and holder not in paths:
                placed[path] = _place(source, placed[holder], last.get(siblings), element)
                _prune(path, placed[path], paths)
            if path in placed:
                last[siblings] = placed[path]
        return source.text()

    def _unapplied(self) -> Iterator[ByHand]:
        for path in self.definition:
            if path in self.profile:
                if detail := " ".join(self._changes(path)):
                    yield ByHand(path, Kind.CHANGED, detail)
            elif path in self.not_copied and path not in self.copied and self._has(self.holder[path]):
                yield ByHand(path, Kind.NOT_COPIED, self.not_copied[path])

    def _has(self, path: str) -> bool:
        return path == ROOT or path in self.profile or path in self.copied

    def _changes(self, path: str) -> Iterator[str]:
        theirs, ours = aspects(self.definition[path]), aspects(self.profile[path])
        # Where both added the same path, each way in which they differ is news.
        before = aspects(self.base[path]) if path in self.base else ours
        for name in theirs | before:
            if theirs.get(name, "") not in (before.get(name, ""), ours.get(name, "")):
                yield f"{name}: the definition has {_quoted(theirs.get(name))}, the profile {_quoted(ours.get(name))}."

    def _dropped(self) -> Iterator[ByHand]:
        gone = self.base.keys() - self.definition.keys()
        for path, element in self.profile.items():
            if path in gone and holder_of(path, element) not in gone:
                yield ByHand(path, Kind.REMOVED, "The definition no longer has it.")


def _companions(schema: Schema) -> dict[str, list[str]]:
    """For each path, the paths that must be copied with it: an entity's key, or a meaning that another needs."""
    needs = {entity.path: [entity.fields[name].path for name in entity.key] for entity in schema.root.walk()}
    fields = schema.by_meaning
    return needs | {fields[meaning].path: [fields[needed].path] for meaning, needed in NEEDS if meaning in fields}


def _place(source: Source, entity: Element, after: Element | None, element: Element) -> Element:
    fields = entity.find("Fields")
    if element.tag == "Entity":
        return source.copy_in(entity, fields if after is None else after, element)
    if after is not None:
        fields = after.getparent()
    if fields is None:
        source.insert(entity, None, fields := etree.Element("Fields"))
    return source.copy_in(fields, after, element)


def _prune(path: str, entity: Element, keep: Set[str]) -> None:
    for inner, element in outline(entity, path).items():
        if inner not in keep:
            remove(element)


def _quoted(text: str | None) -> str:
    return f"“{text}”" if text else "none"
