"""Finding the outer elements of a large XML file by their offsets, and parsing a span of them alone.

Scanning proves nothing about the file: `formats.xml.checking.check` does.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from lxml import etree

from formats.blocks import Tick, Window, read_at
from formats.errors import FormatError
from formats.xml.checking import CUT_SHORT, encoding_of, raise_first_error, wrong_encoding
from formats.xml.parsing import DTD_REFUSAL

MAX_ELEMENT = 1 << 20  # Of an element that is skipped or parsed whole, or a comment.
MAX_TAG = 1 << 13
# libxml2 keeps an element's line in 16 bits. A span stays within them if it is MAX_LINES and then one RUN long.
MAX_LINES = 30_000
RUN = 1 << 15

_NAME = rb"""[^\s<>/!?"'=]+"""
_ATTRIBUTES = rb"""(?:\s[^<>"']*(?:(?:"[^<"]*"|'[^<']*')[^<>"']*)*)?"""
_START_TAG = re.compile(rb"<(%s)%s/?>" % (_NAME, _ATTRIBUTES))
_END_TAG = re.compile(rb"</(%s)\s*>" % _NAME)
NO_CONTENT = re.compile(rb"(?:\s+|<!--.*?-->|<\?.*?\?>){1,1000}", re.DOTALL)
_PREFIX = re.compile(r"""\sxmlns:([^\s="']+)\s*=|"[^"]*"|'[^']*'""")
_OPAQUE = {b"<!--": b"-->", b"<![CDATA[": b"]]>", b"<?": b"?>"}
_TOO_LONG = f"An element or comment is not closed within the limit of 1 MiB and {MAX_LINES:,} lines."


class Tag(NamedTuple):
    """A start tag."""

    raw_name: bytes
    empty: bool
    offset: int
    line: int

    @property
    def name(self) -> str:
        """The tag's name without its prefix, in lower case."""
        return self.raw_name.rpartition(b":")[2].lower().decode("ascii", "replace")


class Span(NamedTuple):
    """Consecutive sibling elements."""

    offset: int
    length: int
    line: int
    encoding: str
    prefixes: str  # The namespace prefixes that their ancestors declare, with spaces between.


class Scanner:
    def __init__(self, stream: BinaryIO, tick: Tick, stated_encoding: str = "") -> None:
        self._stream = stream
        self._encoding = encoding_of(stream, stated_encoding)
        self._prefixes: set[str] = set()
        self.window = Window(stream, tick)

    def root(self) -> Tag:
        tag = self._next_tag(None)
        if tag is None:
            raise FormatError("The file holds no XML element.", self.window.line)
        return tag

    def finish(self) -> None:
        if self._next_tag(None):
            raise FormatError("A second document follows the first. Send each as a file.", self.window.line)

    def children(self, parent: Tag) -> Iterator[Tag]:
        """The start tags of an element's children. Pass each child, by `children` or `skip`, before taking the next."""
        text = read_at(self._stream, parent.offset, self.window.offset - parent.offset).decode(self._encoding, "ignore")
        self._prefixes.update(filter(None, _PREFIX.findall(text)))
        while not parent.empty and (tag := self._next_tag(parent)):
            yield tag

    def attributes(self, tag: Tag) -> dict[str, str]:
        """The attributes of the start tag that was just read."""
        text = read_at(self._stream, tag.offset, self.window.offset - tag.offset).decode(self._encoding, "replace")
        closed = text if tag.empty else f"{text[:-1]}/>"
        return attributes_of(parse_elements(closed, tag.line, " ".join(self._prefixes - {"xml"}))[0])

    def span(self, first: Tag) -> Span:
        """The span from the tag `first` up to the cursor."""
        length = self.window.offset - first.offset
        return Span(first.offset, length, first.line, self._encoding, " ".join(sorted(self._prefixes - {"xml"})))

    def skip(self, tag: Tag) -> None:
        """Go to the end of an element, which must not hold another of its name."""
        if tag.empty:
            return
        window = self.window
        stop = window.look(MAX_ELEMENT)
        data, cursor = window.data, window.cursor
        markup = re.compile(rb"<(?:!--|!\[CDATA\[|\?|/%s\s*>)" % re.escape(tag.raw_name))
        while match := markup.search(data, cursor, stop):
            if match[0] not in _OPAQUE:
                window.advance(match.end())
                if window.line - tag.line > MAX_LINES:
                    raise FormatError(_TOO_LONG, tag.line)
                return
            cursor = data.find(_OPAQUE[match[0]], match.end(), stop)
            if cursor < 0:
                break
        raise FormatError(CUT_SHORT if stop == len(data) else _TOO_LONG, tag.line)

    def parse(self, tag: Tag) -> etree._Element:
        """Go to the end of an element, and give it whole. Its line 1 is the tag's."""
        self.skip(tag)
        span = self.span(tag)
        return parse_elements(text_of(self._stream, span), span.line, span.prefixes)[0]

    def skip_run(self, like: Tag, most: int) -> int:
        """Quickly pass some of the next elements of that name, if they are plainly written, and count them."""
        window = self.window
        stop = window.look(RUN)
        data, cursor = window.data, window.cursor
        for sign in (b"!", b"?"):  # A comment, CDATA or an instruction could hide a false end tag.
            if (found := data.find(sign, cursor, stop)) >= 0:
                stop = found
        opening = re.compile(rb"\s*<%s%s(?<!/)>" % (re.escape(like.raw_name), _ATTRIBUTES)).match
        closing = b"</" + like.raw_name
        count, length, closer = 0, len(closing), ord(">")
        while count < most and opening(data, cursor, min(stop, cursor + MAX_TAG)):
            end = data.find(closing, cursor, stop - 1)
            if end < 0 or data[end + length] != closer:
                break
            cursor = end + length + 1
            count += 1
        window.advance(cursor)
        return count

    def _next_tag(self, parent: Tag | None) -> Tag | None:
        """The next start tag, or None once the parent has ended."""
        window = self.window
        window.skip(NO_CONTENT, MAX_ELEMENT)
        stop = window.look(MAX_TAG)
        if match := _START_TAG.match(window.data, window.cursor, stop):
            tag = Tag(match[1], match[0].endswith(b"/>"), window.offset, window.line)
            window.advance(match.end())
            return tag
        match = _END_TAG.match(window.data, window.cursor, stop)
        if match and parent and match[1] == parent.raw_name:
            window.advance(match.end())
            return None
        if window.cursor == stop and not parent:
            return None
        raise FormatError(self._fault(), window.line)

    def _fault(self) -> str:
        window = self.window
        stop = window.look(MAX_ELEMENT)
        rest, last = window.data[window.cursor : stop], stop == len(window.data)
        if rest[:9].upper() == b"<!DOCTYPE":
            return DTD_REFUSAL
        if rest.startswith((b"<!--", b"<?")):
            return CUT_SHORT if last else _TOO_LONG
        if rest[:1] not in b"<" or rest.startswith(b"<![CDATA["):
            return "There is text outside the records and the header's elements. Remove it."
        if last and b">" not in rest:
            return CUT_SHORT
        if rest.startswith(b"</"):
            return "An end tag is out of place. Close each element once, and put no record inside another."
        return f"This is not well-formed XML: a tag is broken, or longer than the limit of {MAX_TAG:,} characters."


def text_of(stream: BinaryIO, span: Span) -> str:
    """A span's text, with every line ending in a line feed."""
    try:
        text = read_at(stream, span.offset, span.length).decode(span.encoding)
    except UnicodeDecodeError as error:
        raise wrong_encoding(error, span.encoding, span.line) from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def parse_elements(text: str, line: int, prefixes: str) -> etree._Element:
    """Parse sibling elements under one new parent, whose line 1 is `line`. Comments and namespace URIs are lost."""
    declarations = "".join(f' xmlns:{prefix}="urn:{number}"' for number, prefix in enumerate(prefixes.split()))
    parser = etree.XMLParser(
        remove_comments=True, remove_pis=True, remove_blank_text=True, resolve_entities=False, collect_ids=False
    )
    try:
        return etree.fromstring(f"<span{declarations}>{text}</span>".encode(), parser)
    except etree.XMLSyntaxError:
        raise_first_error(parser, line)
        raise FormatError("This is not well-formed XML.", line) from None


def attributes_of(element: etree._Element) -> dict[str, str]:
    """An element's attributes, by their names without namespaces."""
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def local_name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]
