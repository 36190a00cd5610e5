"""Bytes to text."""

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
