"""Reading a definition's XML so that every mistake is noted, and not only the first."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, TypeVar

from lxml import etree

from formats import quoting
from formats.errors import FormatError
from formats.xml.parsing import parse

LONGEST_DEFINITION = 1_000_000
LONGEST_NAME = 100
MOST_MISTAKES = 100
YES, NO = ("Yes", "Y", "True"), ("No", "N", "False")

Element = etree._Element
Keyword = TypeVar("Keyword", bound=str)


class Mistake(NamedTuple):
    line: int
    message: str


class DefinitionError(Exception):
    def __init__(self, mistakes: list[Mistake]) -> None:
        super().__init__(mistakes)
        self.mistakes = mistakes

    def __str__(self) -> str:
        return "\n".join(f"line {line}: {message}" for line, message in self.mistakes)


def either(choices: Iterable[object]) -> str:
    """A list in words: "a, b or c"."""
    *others, last = map(str, choices)
    return f"{', '.join(others)} or {last}" if others else last


def quoted(text: str) -> str:
    return quoting.quoted(text, 80)


def own_text(element: Element) -> str:
    """The text directly inside an element, around any comments."""
    return "".join([element.text or "", *(child.tail or "" for child in element)]).strip()


class DefinitionReader:
    """Reads one definition. A method that meets a mistake notes it and returns what it can, and `finish` raises."""

    def __init__(self, xml: str, root_tag: str) -> None:
        self.mistakes: list[Mistake] = []
        if len(xml) > LONGEST_DEFINITION:
            raise DefinitionError([Mistake(1, f"The text has more than {LONGEST_DEFINITION:,} characters, the limit.")])
        if not xml.strip():
            raise DefinitionError([Mistake(1, f"The text is empty. Expected <{root_tag}>.")])
        try:
            self.root: Element = parse(xml)
        except FormatError as error:
            raise DefinitionError([Mistake(error.line or 1, error.message[:1].upper() + error.message[1:])]) from None
        if self.root.tag != root_tag:
            self.note(self.root, f"The outermost element is <{self.root.tag!s}>. Expected <{root_tag}>.")
            self.finish()

    def note(self, element: Element, message: str) -> None:
        self.mistakes.append(Mistake(element.sourceline or 1, message))

    def finish(self) -> None:
        mistakes = sorted(self.mistakes, key=lambda mistake: mistake.line)
        if left_out := mistakes[MOST_MISTAKES:]:
            mistakes[MOST_MISTAKES:] = [Mistake(left_out[0].line, f"Mistakes from here on: {len(left_out)} more.")]
        if mistakes:
            raise DefinitionError(mistakes)

    def children(
        self,
        element: Element,
        *,
        once: Collection[str] = (),
        many: Collection[str] = (),
        attributes: Collection[str] = (),
    ) -> list[Element]:
        """The elements that belong in a container, in order."""
        allowed = [*once, *many]
        expected = either(f"<{tag}>" for tag in allowed)
        self._check_attributes(element, attributes)
        if text := own_text(element):
            self.note(element, f"<{element.tag!s}> holds the loose text {quoted(text)}. Expected {expected}.")
        found: list[Element] = []
        for child in element.iterchildren(etree.Element):
            if child.tag not in allowed:
                self.note(child, f"<{child.tag!s}> does not belong in <{element.tag!s}>. Expected {expected}.")
            elif child.tag in once and any(other.tag == child.tag for other in found):
                self.note(child, f"<{element.tag!s}> has a second <{child.tag!s}>. Expected only one.")
            else:
                found.append(child)
        return found

    def text(self, element: Element, attributes: Collection[str] = ()) -> str:
        """The text of an element that holds no others."""
        self._check_attributes(element, attributes)
        for child in element.iterchildren(etree.Element):
            self.note(child, f"<{child.tag!s}> does not belong in <{element.tag!s}>. Expected no element here.")
        return own_text(element)

    def keyword(self, element: Element, what: str, text: str, choices: Iterable[Keyword]) -> Keyword | None:
        known = {choice.casefold(): choice for choice in choices}
        found = known.get(text.strip().casefold())
        if found is None:
            stated = f"cannot be {quoted(text)}" if text.strip() else "is missing"
            self.note(element, f"{what} {stated}. Expected {either(known.values())}.")
        return found

    def yes(self, element: Element, what: str, text: str) -> bool:
        if text.strip().title() not in YES + NO:
            self.keyword(element, what, text, ("Yes", "No"))
        return text.strip().title() in YES

    def name(self, element: Element, what: str, text: str) -> str:
        """Check a name, which files will use as the name of an element."""
        if not text:
            self.note(element, f"{what} is missing. Expected a name such as HireDate.")
        elif not _is_xml_name(text):
            self.note(
                element,
                f"{what} cannot be {quoted(text)}. Expected an XML name: a letter, then letters, digits, _, - or . "
                f"with no spaces, and at most {LONGEST_NAME} in all.",
            )
        return text

    def claim(self, element: Element, name: str, taken: dict[str, Element]) -> None:
        """Reserve a name within its container, and note a mistake if the name is taken in any letter case."""
        first = taken.setdefault(name.casefold(), element)
        if name and first is not element:
            owner = f"the {str(first.tag).lower()} on line {first.sourceline}"
            self.note(element, f"The name {quoted(name)} is taken by {owner}. Expected a name of its own.")

    def _check_attributes(self, element: Element, allowed: Collection[str]) -> None:
        for name in element.attrib:
            if name not in allowed:
                expected = either(allowed) if allowed else "none"
                self.note(element, f"<{element.tag!s}> cannot have the attribute {name}. Expected {expected}.")


def _is_xml_name(text: str) -> bool:
    try:
        etree.QName(text)
    except ValueError:
        return False
    return len(text) <= LONGEST_NAME and not re.search("[{}]", text)
