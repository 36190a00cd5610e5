"""XML as a table: each child of the root is a record, and its attributes and child elements are its values."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, cast

from lxml import etree

from formats.blocks import Tick, read_at
from formats.errors import FormatError
from formats.tables.web_pages import refuse_web_page
from formats.text import unicode_form, utf8_from_utf16
from formats.xml.checking import as_utf8, check, encoding_of

MOST_NAMES = 1000

_START = re.compile(rb"\s*<[?!\w]")
_ROOT = re.compile(rb"<([\w:.-]+)")
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)

Record = tuple[int, dict[str, str]]


def is_xml(stream: BinaryIO) -> bool:
    return _START.match(_head(stream)) is not None


def _head(stream: BinaryIO) -> bytes:
    return utf8_from_utf16(read_at(stream, unicode_form(stream)[1], 1 << 16), stream)


def names_in(stream: BinaryIO, tick: Tick) -> list[str]:
    """Check that the file is well-formed, and list the names of all its records' values."""
    refuse_web_page(_head(stream))
    root = _ROOT.search(_COMMENT.sub(b"", _head(stream)))
    check(stream, root[1] if root else b"", tick)
    names: dict[str, str] = {}
    for some in records(stream, tick):
        for _, values in some:
            names |= values
        if len(names) > MOST_NAMES:
            raise FormatError(f"Its records have more than {MOST_NAMES:,} different names, which is the limit.")
    return list(names)


def records(stream: BinaryIO, tick: Tick) -> Iterator[list[Record]]:
    """The records of a file that `names_in` has checked. A record's number is its line, or the next free number."""
    target = _Records()
    parser = etree.XMLParser(target=cast(Any, target), encoding="utf-8", resolve_entities=False)
    for block in as_utf8(stream, tick, encoding_of(stream)):
        for line in block.splitlines(keepends=True):
            parser.feed(line)
            target.line += line.endswith(b"\n")
        yield target.found
        target.found = []


class _Records:
    def __init__(self) -> None:
        self.found: list[Record] = []
        self.line, self._number, self._depth = 1, 0, 0
        self._values: dict[str, str] = {}
        self._texts: list[str] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth == 2:
            self._number = max(self._number + 1, self.line)
            self._values = {_local(name): value.strip() for name, value in attributes.items()}
        elif self._depth == 3:
            self._texts = []
            # Such as the unit in <kwh unit="Wh">, which is then a column like any other.
            self._values |= {f"{_local(tag)} {name}": text for name, text in attributes.items() if name[0] != "{"}
        elif self._depth > 3 and "".join(self._texts).strip():
            # Without the tag, two nested values would read as one number.
            self._texts.append(f"<{_local(tag)}>")

    def data(self, text: str) -> None:
        if self._depth >= 3:
            self._texts.append(text)

    def end(self, tag: str) -> None:
        if self._depth == 2:
            self.found.append((self._number, self._values))
        elif self._depth == 3:
            if _local(tag) in self._values or len(self._values) > MOST_NAMES:
                raise FormatError(
                    "A child of the root repeats a name, or has too many. Make each row a child of the root.", self.line
                )
            self._values[_local(tag)] = "".join(self._texts).strip()
        self._depth -= 1

    def close(self) -> None:
        pass


def _local(name: str) -> str:
    return name.rpartition("}")[2]
