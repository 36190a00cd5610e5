"""Where a message's folders and its body are, in each of its three forms."""

import io
import re
from typing import Any, BinaryIO, NamedTuple, cast

from formats import rfh2
from formats.blocks import Window, read_at
from formats.errors import FormatError
from formats.text import unicode_form
from formats.xml.checking import encoding_of, wrong_encoding
from formats.xml.scanning import NO_CONTENT

BINARY, TEXT, HEADERS = "binary", "text", "headers"

_BLANKS = re.compile(rb"\s+")
_FOLDER = re.compile(rb"<(mcd|usr|jms|pscr?|ibm|sib|mq\w{0,20})(?=[\s/>])[^<>]*?(/?)>", re.IGNORECASE)
# These EBCDIC code pages have ISO-8859-1's characters, so a table translates them for scanning. 0x85 ends a line.
_EBCDIC = {
    codec: bytes(range(256)).decode(codec).replace("\x85", "\n").encode("iso8859-1") for codec in ("cp037", "cp500")
}


class Body(NamedTuple):
    offset: int
    line: int
    stated_encoding: str

    @property
    def encoding(self) -> str:
        """The encoding of the stream that `open` gives, or "" if the XML itself must say."""
        return "iso8859-1" if self.stated_encoding in _EBCDIC else self.stated_encoding

    def open(self, stream: BinaryIO) -> BinaryIO:
        return cast(BinaryIO, _View(stream, self.offset, _EBCDIC.get(self.stated_encoding)))


class Frame(NamedTuple):
    form: str
    folders: list[tuple[int, str]]  # The line and the XML of each MQRFH2 folder.
    body: Body
    byte_order: rfh2.ByteOrder = "big"


def body_of(location: dict[str, Any]) -> Body:
    return Body(*location["at"])


def frame_of(stream: BinaryIO) -> Frame:
    return _binary(stream) if rfh2.is_rfh2(stream) else _text(stream)


def _binary(stream: BinaryIO) -> Frame:
    headers = rfh2.read(stream)
    body = Body(headers.length, 1, rfh2.codec_of(headers.ccsid))
    if body.stated_encoding == "utf-16":
        proven = unicode_form(body.open(stream))[0]
        if not proven.startswith("utf-16") and len(read_at(stream, body.offset, 4)) == 4:
            raise FormatError(f"The body is not XML in UTF-16, as its CodedCharSetId of {headers.ccsid} says.")
        body = body._replace(stated_encoding="")
    return Frame(BINARY, [(1, folder) for folder in headers.folders], body, headers.byte_order)


def _text(stream: BinaryIO) -> Frame:
    window = Window(stream)
    found: list[tuple[int, bytes]] = []
    while True:
        window.skip(_BLANKS, rfh2.MAX_HEADERS)
        body = Body(window.offset, window.line, window.encoding)
        window.skip(NO_CONTENT, rfh2.MAX_HEADERS)
        offset, line = window.offset, window.line
        if not _pass_folder(window):
            break
        if window.offset > rfh2.MAX_HEADERS:
            raise FormatError("The folders are longer than the limit of 1 MiB.", line)
        found.append((line, read_at(stream, offset, window.offset - offset)))
    if not found:
        return Frame(HEADERS, [], Body(0, 1, ""))
    try:
        encoding = encoding_of(body.open(stream), body.encoding)
    except FormatError as error:
        raise FormatError(error.message, body.line) from None
    return Frame(TEXT, [(line, _decoded(data, encoding, line)) for line, data in found], body)


def _pass_folder(window: Window) -> bool:
    stop = window.look(rfh2.MAX_HEADERS)
    start = _FOLDER.match(window.data, window.cursor, stop)
    if not start:
        return False
    end = start if start[2] else re.compile(rb"</%s\s*>" % start[1]).search(window.data, window.cursor, stop)
    if not end:
        name = start[1].decode()
        raise FormatError(f"The <{name}> folder is not closed. End it with </{name}>, before the body.", window.line)
    window.advance(end.end())
    return True


def _decoded(data: bytes, encoding: str, line: int) -> str:
    try:
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise wrong_encoding(error, encoding, line) from None


class _View:
    """The rest of a stream from an offset, as if it were a whole one."""

    def __init__(self, stream: BinaryIO, start: int, table: bytes | None) -> None:
        self._stream, self._start, self._table = stream, start, table

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset + self._start if whence == io.SEEK_SET else offset, whence) - self._start

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        return data.translate(self._table) if self._table else data
