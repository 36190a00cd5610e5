"""XML without DTDs, entities or network."""

import re

from lxml import etree

from formats.errors import FormatError

MAX_CHARACTERS = 2_000_000
MAX_DEPTH = 64

DTD_REFUSAL = "A DTD (<!DOCTYPE …>) is not allowed. Remove it."

_UNSAFE = re.compile('[&<>"\x00-\x1f\ud800-\udfff\ufffe\uffff]')
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}


def parse(text: str) -> etree._Element:
    """Parse a small document that a person typed, keeping its comments. Any declared encoding is ignored."""
    if len(text) > MAX_CHARACTERS:
        raise FormatError(f"The XML is longer than the limit of {MAX_CHARACTERS:,} characters.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise FormatError("There is no XML here.", 1)
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True)
    try:
        root = etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise FormatError(f"This is not well-formed XML: {_cause(error)}.", error.lineno) from None
    if root.getroottree().docinfo.doctype:
        raise FormatError(DTD_REFUSAL, text.count("\n", 0, text.find("<!DOCTYPE")) + 1)
    for deep in root.iterfind("/".join("*" * MAX_DEPTH)):
        raise FormatError(f"Elements are nested deeper than the limit of {MAX_DEPTH}.", deep.sourceline)
    return root


def _cause(error: etree.XMLSyntaxError) -> str:
    return re.sub(r"\s*, line \d+, column (\d+)$", r" (column \1)", error.msg)


def escape(text: str) -> str:
    """Escape text for an element or a double-quoted attribute. A character that XML cannot hold becomes U+FFFD."""
    return _UNSAFE.sub(lambda match: _ESCAPES.get(match[0], "\ufffd"), text)
