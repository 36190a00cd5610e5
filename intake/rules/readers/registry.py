"""The formats of enrollment files. Each reader raises FormatError to refuse a whole file."""

import re
from collections.abc import Iterable
from typing import Any, BinaryIO, Protocol

from formats.blocks import Tick, Window, read_at
from formats.errors import FormatError
from formats.tables.web_pages import refuse_web_page
from intake.rules.readers import correction_file
from intake.rules.readers.records import Header, Record, RecordRange
from intake.rules.readers.x12 import x12_file
from intake.rules.readers.xml import xml_file
from intake.rules.schema import Schema


class Reader(Protocol):
    def read_header(self, stream: BinaryIO) -> Header:
        """What the start of the file says."""

    def check(self, stream: BinaryIO, tick: Tick) -> None:
        """Check what `split` does not, through the whole file. The two may run side by side."""

    def split(self, stream: BinaryIO, size: int, tick: Tick) -> tuple[Header, list[RecordRange]]:
        """The whole header, and ranges of `size` records. The last has fewer, and so may one that is very long."""

    def read(self, stream: BinaryIO, place: dict[str, Any], schema: Schema) -> Iterable[Record]:
        """The records of one range. Call it only once `check` has passed the whole file."""


READERS: dict[str, Reader] = {"xml": xml_file, "834": x12_file, "fix": correction_file}

TABLE = "table"  # A spreadsheet has no Reader, since it cannot be read in parts.

_HEAD = 1 << 16
_WORKBOOK = re.compile(rb"PK\x03\x04.*(\[Content_Types\]|xl/)|\xd0\xcf\x11\xe0", re.DOTALL)
_SEPARATOR = re.compile(rb"[,;\t|:~^]")
_SIGNATURES = {
    rb"PK\x03\x04.*opendocument": "an OpenDocument file, which must be saved as XLSX or CSV",
    rb"PK[\x03\x05]": "a zip archive, which must be unpacked first",
    rb"\x1f\x8b": "compressed with gzip, and must be unpacked first",
    rb"BZh[1-9]|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd": "compressed, and must be unpacked first",
    rb"%PDF": "a PDF",
    rb"-----BEGIN PGP": "encrypted with PGP, and must be decrypted first",
    rb"\xc9\xe2\xc1": "X12 in EBCDIC, which must be saved as UTF-8",
    rb"\xff\xfe\0\0|\0\0\xfe\xff|[<I]\0\0\0|\0\0\0[<I]": "in UTF-32, and must be saved as UTF-8",
}
_TEXTS = {
    rb'[{\[]\s*["{}\[\]]': "JSON",
    rb"(GS|ST)[*|]": "X12 without its ISA segment",
    rb".*[\0-\x08]": "binary data",
}


def format_of(stream: BinaryIO) -> str:
    """Detect a file's format: TABLE, or a key of READERS."""
    if read_at(stream, 0, len(correction_file.OPENING)) == correction_file.OPENING:
        return "fix"
    if _WORKBOOK.match(head := read_at(stream, 0, _HEAD)):
        return TABLE
    _refuse_any(_SIGNATURES, head)
    window = Window(stream)
    stop = window.look(_HEAD)
    text = window.data[window.cursor : stop].lstrip(b" \t\r\n\x1a")
    refuse_web_page(text)
    if text.startswith(b"<"):
        return "xml"
    if re.match(rb"ISA(?![A-Za-z0-9])", text.translate(None, b"\r\n")):
        return "834"
    if not text:
        raise FormatError("The file is empty." if stop < _HEAD else "The file starts with nothing but blank space.")
    _refuse_any(_TEXTS, text[:1024])
    if _SEPARATOR.search(text):
        return TABLE
    raise FormatError(
        'The file is neither XML, which starts with "<", nor an X12 834, which starts with "ISA", nor a spreadsheet.'
    )


def header_of(file_format: str, stream: BinaryIO) -> Header:
    if file_format != TABLE:
        return READERS[file_format].read_header(stream)
    from intake.rules.readers.tables import columns  # Other loads need not wait for what it imports.

    return columns.read_header(stream)


def _refuse_any(kinds: dict[bytes, str], head: bytes) -> None:
    for pattern, kind in kinds.items():
        if re.match(pattern, head, re.DOTALL):
            raise FormatError(f"The file seems to be {kind}. Send a spreadsheet, XML or an X12 834.")
