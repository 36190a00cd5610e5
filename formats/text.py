"""Bytes to text."""

from math import inf

from charset_normalizer import CharsetMatch, from_bytes

from formats.errors import FormatError

# Left to choose among all encodings, charset_normalizer misreads ñ.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def _match(data: bytes) -> CharsetMatch | None:
    """Judged by its looks, a short text is misread: IBÁÑEZ is refused, and € and PEÑA-NÚÑEZ are garbled.

    So any encoding that fits will do, and UTF-8, which rarely fits by chance, comes first.
    """
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=inf)
    return min(matches, key=lambda each: each.encoding != "utf_8", default=None)


MASK = "••••••"  # In place of a sensitive value.


def _text(data: bytes) -> str | None:
    match = _match(data)
    return None if match is None else str(match)


def encoding_of(sample: bytes) -> str:
    """The codec for a file that is too large to decode at once. It drops a byte order mark."""
    match = _match(sample)
    return "ascii" if match is None else match.encoding.replace("utf_8", "utf_8_sig")


def decode(data: bytes) -> str:
    """A file's text, without its byte order mark."""
    text = _text(data)
    if text is None or "\0" in text:
        raise FormatError("This is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text


def decode_value(data: bytes) -> str:
    """With U+FFFD for bytes that are not text."""
    text = _text(data)
    return data.decode("ascii", "replace") if text is None else text
