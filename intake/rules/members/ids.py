"""The canonical form of a person's id, and what only looks like one."""

import re

HYPHENS = "\u2010\u2011\u2012\u2013\u2212-"
SOCIAL_SECURITY_NUMBER = re.compile(f"([0-9]{{3}})[ {HYPHENS}]([0-9]{{2}})[ {HYPHENS}]([0-9]{{4}})")

LEAST_PLACEHOLDER = 7  # In a shorter id, such as an employee's number, 1111 and 1234 come up in their turn.
_RUNS = "01234567890 09876543210"
# Two numbers that were printed as samples, and that thousands took for their own, and words for none.
_STAND_INS = {"078051120", "219099999", "n/a", "na", "none", "null", "unknown", "pending", "tbd"}


def is_placeholder(number: str) -> bool:
    """Whether a canonical id is what people type when they have none."""
    if len(number) >= LEAST_PLACEHOLDER and (number in _RUNS or not number.strip(number[0])):
        return True
    return number.lower() in _STAND_INS or (number != "" and not number.strip("0"))


def canonical_id(text: str) -> str:
    """Drop the hyphens of a Social Security number. In other ids they stay, since 1-23 and 12-3 are two people."""
    parts = SOCIAL_SECURITY_NUMBER.fullmatch(text)
    return "".join(parts.groups()) if parts else text
