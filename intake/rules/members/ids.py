"""The canonical form of a person's id, and what only looks like one."""

import re

HYPHENS = "\u2010\u2011\u2012\u2013\u2212-"
SOCIAL_SECURITY_NUMBER = re.compile(f"([0-9]{{3}})[ {HYPHENS}]([0-9]{{2}})[ {HYPHENS}]([0-9]{{4}})")

LEAST_PLACEHOLDER = 7  # In a shorter id, such as an employee's number, 1111 and 1234 come up in their turn.
_RUNS = {
    run[start:end]
    for run in ("01234567890", "09876543210")
    for end in range(len(run) + 1)
    for start in range(end - LEAST_PLACEHOLDER + 1)
}
# Two numbers that were printed as samples, and that thousands took for their own, and words for none.
_STAND_INS = {"078051120", "219099999", "n/a", "na", "none", "null", "unknown", "pending", "tbd"} | _RUNS
_ONE_CHARACTER = re.compile(r"\n(.)\1*+\n")


def is_placeholder(number: str) -> bool:
    """Whether a canonical id is what people type when they have none."""
    if number.strip(number[:1]):  # It is not one character over and over.
        return number.lower() in _STAND_INS
    return len(number) >= LEAST_PLACEHOLDER or number.startswith("0")


def without_placeholders(numbers: list[str]) -> list[str]:
    """The ids, with "" for each placeholder. Few lists have any, which is quicker to tell than to ask of each id."""
    if _STAND_INS.isdisjoint(map(str.lower, numbers)) and not _ONE_CHARACTER.search("\n".join(["", *numbers, ""])):
        return numbers
    return ["" if is_placeholder(number) else number for number in numbers]


def canonical_id(text: str) -> str:
    """Drop the hyphens of a Social Security number. In other ids they stay, since 1-23 and 12-3 are two people."""
    parts = SOCIAL_SECURITY_NUMBER.fullmatch(text)
    return "".join(parts.groups()) if parts else text
