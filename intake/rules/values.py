"""The canonical form of a person's id."""

import re

HYPHENS = "\u2010\u2011\u2012\u2013\u2212-"
SOCIAL_SECURITY_NUMBER = re.compile(f"([0-9]{{3}})[ {HYPHENS}]([0-9]{{2}})[ {HYPHENS}]([0-9]{{4}})")


def canonical_id(text: str) -> str:
    """Drop the hyphens of a Social Security number. In other ids they stay, since 1-23 and 12-3 are two people."""
    parts = SOCIAL_SECURITY_NUMBER.fullmatch(text)
    return "".join(parts.groups()) if parts else text
