"""Bytes to text."""

from math import inf

from charset_normalizer import from_bytes

from formats.errors import FormatError

# Left to choose among all encodings, charset_normalizer misreads ñ.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(data: bytes) -> str:
    """The text, without its byte order mark."""
    match = from_bytes(data, cp_isolation=ENCODINGS).best()
    if match is None:
        raise FormatError("This is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match)


def decode_value(data: bytes) -> str:
    """A name or another short value, with U+FFFD for bytes that are not text.

    It is too short to judge by its looks: that refuses IBÁÑEZ and garbles PEÑA-NÚÑEZ. So any encoding that fits
    will do, and UTF-8, which rarely fits by chance, comes first.
    """
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=inf)
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    return data.decode("ascii", "replace") if match is None else str(match)
