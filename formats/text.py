"""Turning bytes into text. No other module detects an encoding; XML and MQ messages state their own."""

from codecs import BOM_UTF16_LE
from json import detect_encoding
from math import inf
from typing import BinaryIO

from formats.errors import FormatError

MASK = "••••••"  # In place of a sensitive value.

# Left to choose among all encodings, charset_normalizer misreads ñ. The first of these that fits is taken: UTF-8
# rarely fits by chance, while a short text judged by its looks, such as IBÁÑEZ or €100, is refused or garbled.
ENCODINGS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}  # Each with a codec that drops a BOM.
SAMPLE = 1 << 17


def _codec(data: bytes) -> str:
    from charset_normalizer import from_bytes  # Most commands need not wait for it.

    matches = from_bytes(data, cp_isolation=list(ENCODINGS), threshold=inf)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return next((codec for name, codec in ENCODINGS.items() if name in fitting), "ascii")


def decode_value(data: bytes) -> str:
    """The text of one value, with U+FFFD in place of bytes that are not text."""
    return data.decode(_codec(data), "replace")


def decode(data: bytes) -> str:
    """A small file's text, without its byte order mark."""
    try:
        if "\0" not in (text := data.decode(_codec(data))):
            return text
    except UnicodeDecodeError:
        pass
    raise FormatError("This is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")


def codec_of(stream: BinaryIO) -> str:
    """The codec of a large file, judged by its first sample that is not ASCII. It is "ascii" if there is none."""
    stream.seek(0)
    sample = next((part for part in iter(lambda: stream.read(SAMPLE), b"") if not part.isascii()), b"")
    sample += stream.read(SAMPLE)
    end = len(sample)
    if stream.read(1):
        while end > 2 and sample[end - 1] > 127:  # End with a whole character, and a whole unit of UTF-16.
            end -= 2
    return _codec(sample[:end]) if sample else "ascii"


def unicode_form(stream: BinaryIO) -> tuple[str, int]:
    """The Unicode encoding that a file's first bytes prove, or "", and the length of its byte order mark."""
    stream.seek(0)
    head = stream.read(4)
    forms = {
        "utf-8-sig": ("utf-8", 3),
        "utf-16": ("utf-16-le" if head.startswith(BOM_UTF16_LE) else "utf-16-be", 2),
        "utf-16-le": ("utf-16-le", 0),
        "utf-16-be": ("utf-16-be", 0),
    }
    return forms.get(detect_encoding(head), ("", 0))  # Like JSON, XML and X12 begin with ASCII.


def utf8_from_utf16(data: bytes, stream: BinaryIO) -> bytes:
    """Convert a part of a file to UTF-8 if the file is in UTF-16, for readers that search bytes for ASCII markup."""
    encoding = unicode_form(stream)[0]
    return data.decode(encoding, "replace").encode() if encoding.startswith("utf-16") else data
