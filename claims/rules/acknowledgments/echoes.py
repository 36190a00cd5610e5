"""Cleans the sender's values for an acknowledgment, which must be valid X12 even where the 837 was not."""

from collections.abc import Container
from datetime import date
from functools import lru_cache

from formats.x12.writer import identifier, segment

UNKNOWN = "UNKNOWN"


def element(values: list[str], number: int) -> str:
    return values[number].strip() if number < len(values) else ""


def nm1(role: str, kind: str, last: str, first: str, qualifier: str, code: str) -> str:
    return segment("NM1", role, kind, last or UNKNOWN, first, "", "", "", qualifier, code)


def one_of(code: str, allowed: Container[str], otherwise: str) -> str:
    return code if code in allowed else otherwise


def known_id(*candidates: str, longest: int = 80) -> str:
    """The first candidate with the two characters that an id needs, or else UNKNOWN."""
    for candidate in candidates:
        if len(value := identifier(candidate, longest)) > 1:
            return value
    return UNKNOWN


@lru_cache(maxsize=4096)
def d8(iso: str) -> str:
    """CCYYMMDD, or "" for what is no date that a validator would take."""
    try:
        day = date.fromisoformat(iso)
    except ValueError:
        return ""
    return f"{day:%Y%m%d}" if day.year >= 1800 else ""
