"""Checking that a large XML file is well-formed and in its stated encoding. No message quotes the file."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO, cast

from lxml import etree

from formats.blocks import Tick, blocks, read_at
from formats.errors import FormatError
from formats.text import codec_of, unicode_form
from formats.xml.parsing import DTD_REFUSAL

MAX_DEPTH = 256  # libxml2's own limit.
CUT_SHORT = "The file ends before its elements are closed, so it seems to be cut short. Ask the sender for a new file."

_TAIL = 1 << 16
_DECLARED = re.compile(rb"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([A-Za-z][\w.-]{0,40})["']""")
_BLANKS_AND_DECLARATION = re.compile(r"\A[ \t\n]+<\?xml\s[^<>]*\?>")
_BAD_MARKUP = "a tag or other markup is not written as XML requires"
_BARE_SIGN = 'a "&" or "<" starts no valid name. In a value, write them as &amp; and &lt;'
_CONTROL = "there is a control character, which XML forbids"
# libxml2's own messages quote the input, which may be sensitive.
_CAUSES = {
    "ERR_TAG_NAME_MISMATCH": "an end tag does not match the element that is open",
    "ERR_NAME_REQUIRED": _BARE_SIGN,
    "ERR_ENTITYREF_SEMICOL_MISSING": _BARE_SIGN,
    "ERR_UNDECLARED_ENTITY": "an entity is not one of &amp; &lt; &gt; &quot; &apos;. Write the character itself",
    "ERR_INVALID_CHAR": _CONTROL,
    "ERR_DOCUMENT_END": "something follows the end of the document",
    "ERR_ATTRIBUTE_REDEFINED": "an attribute is given twice",
    "ERR_ATTRIBUTE_NOT_STARTED": "an attribute's value is not in straight quotes",
    "ERR_HYPHEN_IN_COMMENT": 'a comment holds "--"',
    "ERR_COMMENT_NOT_FINISHED": "a comment is not closed",
    "ERR_CDATA_NOT_FINISHED": "a CDATA section is not closed",
    "ERR_RESERVED_XML_NAME": "the XML declaration is not at the very start",
    "ERR_RESOURCE_LIMIT": f"elements are nested deeper than the limit of {MAX_DEPTH}, or a text is too long",
    "NS_ERR_UNDEFINED_NAMESPACE": "a namespace prefix is not declared",
}


def encoding_of(stream: BinaryIO, stated: str = "") -> str:
    """The file's encoding by XML's rules: byte order mark, else `stated`, else the declaration, else UTF-8."""
    if known := unicode_form(stream)[0] or stated:
        return known
    declared = _DECLARED.match(read_at(stream, 0, 1024))
    name = declared[1].decode() if declared else "utf-8"
    try:
        encoding = codecs.lookup(name).name
        if encoding == "utf-8" or _extends_ascii(encoding):
            return encoding
    except (LookupError, ValueError):
        pass
    raise FormatError(
        f"The file declares the encoding {name}, which it is not in or which cannot be read. "
        'Save it as UTF-8 and declare encoding="UTF-8".',
        1,
    )


def _extends_ascii(encoding: str) -> bool:
    b"a".decode(encoding)  # Refuses the codecs that are not for text, such as zlib.
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    characters = [decoder.decode(bytes([byte])) for byte in range(256)]
    return all(characters) and "".join(characters[:128]) == bytes(range(128)).decode()


def wrong_encoding(error: UnicodeDecodeError, encoding: str, first_line: int) -> FormatError:
    before = error.object[: error.start].decode(encoding, "replace")
    return FormatError(
        f"These bytes are not {encoding.upper()}, as the file's start says or implies. Save the file as UTF-8, "
        'or declare its true encoding, such as <?xml version="1.0" encoding="windows-1252"?>.',
        first_line + before.count("\n") + before.count("\r") - before.count("\r\n"),
    )


def raise_first_error(parser: "etree.XMLParser[Any]", first_line: int = 1) -> None:
    for error in parser.error_log.filter_from_errors():
        line = first_line + max(error.line - 1, 0)
        cause = _CAUSES.get(error.type_name, _BAD_MARKUP)
        raise FormatError(f"This is not well-formed XML: {cause}. Correct it and send the file again.", line) from None


def check(stream: BinaryIO, root: bytes, tick: Tick, stated_encoding: str = "") -> None:
    """Raise FormatError unless the file is well-formed. `root` is the name of the outermost element, as written."""
    try:
        _parse(stream, tick, encoding_of(stream, stated_encoding))
    except FormatError as error:
        # To libxml2, a cut within a tag or a character is a broken one.
        tail = read_at(stream, max(stream.seek(0, io.SEEK_END) - _TAIL, 0), _TAIL).replace(b"\0", b"")
        if not re.search(rb"</%s\s*>" % re.escape(root), tail):
            raise FormatError(CUT_SHORT, error.line) from None
        raise


def _parse(stream: BinaryIO, tick: Tick, encoding: str) -> None:
    parser: Any = etree.XMLParser(target=cast(Any, _NoTree()), encoding="utf-8", resolve_entities=False)
    # A parser that is fed has no limit of depth, so this one pulls.
    source = _Source(as_utf8(stream, tick, encoding), parser)
    try:
        etree.parse(cast(BinaryIO, source), parser)
    except etree.XMLSyntaxError:
        raise_first_error(parser)
        raise FormatError("This is not well-formed XML.") from None
    raise_first_error(parser)  # An undeclared prefix is only logged.


class _NoTree:
    def doctype(self, *_: object) -> None:
        raise FormatError(DTD_REFUSAL)

    def close(self) -> None:
        pass


class _Source:
    def __init__(self, parts: Iterator[bytes], parser: "etree.XMLParser[Any]") -> None:
        self._parts = filter(None, parts)
        self._parser = parser

    def read(self, _size: int) -> bytes:
        raise_first_error(self._parser)  # libxml2 would read on to the end.
        return next(self._parts, b"")


def as_utf8(stream: BinaryIO, tick: Tick, encoding: str) -> Iterator[bytes]:
    """The file in UTF-8, a block at a time, with every line ending in a line feed: libxml2 counts no other ending."""
    # Any bytes pass for ISO-8859-1, so UTF-8 under that name would garble every accent without an error.
    if not encoding.startswith("utf") and codec_of(stream).startswith("utf_8"):
        raise FormatError(f'The file declares {encoding.upper()} but is in UTF-8. Declare encoding="UTF-8".', 1)
    parts = blocks(stream, unicode_form(stream)[1], tick)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    line = 1
    for number, block in enumerate(chain(parts, [b""])):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            raise wrong_encoding(error, encoding, line) from None
        line += text.count("\n")
        if not number:  # Blank lines before the declaration do no harm.
            text = _BLANKS_AND_DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text)
        yield text.encode()
