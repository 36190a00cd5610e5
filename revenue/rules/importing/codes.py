"""A vendor's own codes for qualities and events, and what staff can say that they mean."""

from collections.abc import Mapping

from revenue.rules.vocabulary import EventType, Quality

IGNORE = "ignore"  # An event that says nothing about tampering. Its rows are counted, and not stored.
REJECT = "reject"  # A mistake in one file. It is an answer for that file, and no format keeps it.
LONGEST_CODE, MOST_CODES = 100, 300

MEANINGS = {  # By the column that has the codes, each meaning and its label.
    "quality": {each.name.lower(): each.name.capitalize() for each in Quality},
    "event": {each.value: each.label for each in EventType} | {IGNORE: "Ignore"},
}


def key_of(code: str) -> str:
    """Codes are compared without regard to case. Punctuation counts, since A+ and A- are two codes."""
    return " ".join(code.casefold().split())


def column_of(meaning: str) -> str:
    return next(column for column, meanings in MEANINGS.items() if meaning in meanings)


def merged(*tables: Mapping[str, str]) -> dict[str, str]:
    """One table of meanings by code, in which a later table overrules an earlier."""
    return dict({key_of(code): (code, meaning) for table in tables for code, meaning in table.items()}.values())


def by_key(table: Mapping[str, str]) -> dict[str, str]:
    return {key_of(code): meaning for code, meaning in table.items()}
