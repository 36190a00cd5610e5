"""Changing XML that a person wrote, so that the rest keeps its spelling and what is added follows its indentation."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from xml.sax.saxutils import escape

from lxml import etree

from formats.xml.language import Element
from formats.xml.parsing import parse

# Enough for well-formed XML without a DTD, which is all that `parse` lets through.
_MARKUP = re.compile(r"""<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|(?P<tag><(?:"[^"]*"|'[^']*'|[^>"'])*>)""", re.DOTALL)


@dataclass(frozen=True)
class _Original:
    start: int
    content: int
    end: int
    attributes: dict[str, str]
    serialized: str


class Source:
    """An XML document that keeps its spelling when edited. Change `root`, then ask for `text()`.

    lxml alone would respell quotes, empty tags, character references and CDATA all over the document.
    """

    def __init__(self, text: str) -> None:
        self._text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.root = parse(self._text)
        self.step = (_indent_of(self.root[0]) if len(self.root) else "") or "  "
        self._originals = {
            element: _Original(*span, dict(element.items()), _serialized(element))
            for element, span in zip(self.root.iter("*"), sorted(_spans(self._text)), strict=True)
        }

    def text(self) -> str:
        root = self._originals[self.root]
        return self._text[: root.start] + self._written(self.root) + self._text[root.end :]

    def _written(self, element: Element) -> str:
        serialized, original = _serialized(element), self._originals.get(element)
        if original and original.serialized == serialized:
            return self._text[original.start : original.end]
        if not (original and len(element)):
            return serialized
        tag = self._text[original.start : original.content]
        if tag.endswith("/>") or original.attributes != dict(element.items()):
            tag = serialized[: serialized.index(">") + 1]
        children = "".join(self._written(child) + escape(child.tail or "") for child in element)
        return f"{tag}{escape(element.text or '')}{children}</{element.tag!s}>"

    def insert(self, parent: Element, after: Element | None, element: Element) -> None:
        """Put an element on a line of its own after a child of the parent, or first."""
        outer = _indent_of(parent)
        line = "\n" + next(filter(None, map(_indent_of, parent)), outer + self.step)
        while after is not None and _is_remark(following := after.getnext()):
            after = following
        space = (parent.text if after is None else after.tail) or ""
        if after is None:
            parent.text = line
        else:
            after.tail = line
        parent.insert(0 if after is None else parent.index(after) + 1, element)
        element.tail = space if "\n" in space else line if element.getnext() is not None else "\n" + outer

    def copy_in(self, parent: Element, after: Element | None, element: Element) -> Element:
        """Insert a copy of another document's element, indented as this document is."""
        copy = deepcopy(element)
        self.insert(parent, after, copy)
        self._indent(copy, _indent_of(copy))
        return copy

    def _indent(self, element: Element, outer: str) -> None:
        inner = outer + self.step
        element.text = _moved(element.text, inner if len(element) else outer)
        for child in element:
            child.tail = _moved(child.tail, outer if child.getnext() is None else inner)
            self._indent(child, inner)


def remove(element: Element) -> None:
    """Take an element out, with its line if it has one to itself."""
    parent, previous = element.getparent(), element.getprevious()
    assert parent is not None
    before, after = _space_before(element), element.tail or ""
    space = before.rpartition("\n")[0] + after if "\n" in after else before
    if previous is None:
        parent.text = space
    else:
        previous.tail = space
    parent.remove(element)


def _indent_of(element: Element) -> str:
    """The indentation of an element that starts a line."""
    _, newline, indent = _space_before(element).rpartition("\n")
    return indent if newline else ""


def _space_before(element: Element) -> str:
    parent, previous = element.getparent(), element.getprevious()
    if parent is None:
        return ""
    return (parent.text if previous is None else previous.tail) or ""


def _is_remark(node: Element | None) -> bool:
    """A comment on the line of the element before it belongs to that element."""
    return isinstance(node, etree._Comment) and "\n" not in _space_before(node)


def _moved(space: str | None, indent: str) -> str | None:
    return space.rpartition("\n")[0] + "\n" + indent if space and "\n" in space and space.isspace() else space


def _serialized(element: Element) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)


def _spans(text: str) -> Iterator[tuple[int, int, int]]:
    """Where each element starts, where its start tag ends, and where it ends."""
    open_tags: list[tuple[int, int]] = []
    for match in _MARKUP.finditer(text):
        if not (tag := match["tag"]):
            continue
        if not tag.startswith("</"):
            open_tags.append(match.span())
        if tag.startswith("</") or tag.endswith("/>"):
            yield *open_tags.pop(), match.end()
