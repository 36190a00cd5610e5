"""Text and ids as they come from a search box or an address, made safe to look up."""

LONGEST_SEARCH = 200


def search_text(typed: str | None) -> str:
    """PostgreSQL refuses a text with a NUL in it."""
    return (typed or "").replace("\0", "").strip()[:LONGEST_SEARCH]


def whole_number(typed: str | None) -> int | None:
    """None for anything but digits, and for a number too long for a column."""
    return int(typed) if typed and typed.isdecimal() and len(typed) <= 18 else None
