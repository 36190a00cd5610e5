"""What staff type to find a member: parts of a name, and perhaps a birth date."""

from contextlib import suppress

from formats.values import YEAR_LAST, Invalid, canonical_date
from intake.rules.members.data import folded

MOST_WORDS = 10
MOST_WORDS_IN_A_DATE = 3
# What `folded` leaves: apostrophes, and the letters whose mark Unicode does not count as an accent.
PLAIN = dict.fromkeys("'`\u2018\u2019\u02bb\u02bc", "") | {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae"}
_TO_PLAIN = str.maketrans(PLAIN)


def name_words(text: str) -> list[str]:
    return folded(text).translate(_TO_PLAIN).replace(",", " ").split()[:MOST_WORDS]


def name_and_birth_dates(text: str) -> tuple[str, set[str]]:
    """The text without its date, and each day that the date may mean. With no date, there are no days."""
    words = text.replace(",", " ").split()[:MOST_WORDS]
    for size in range(MOST_WORDS_IN_A_DATE, 0, -1):
        for first in range(len(words) - size + 1):
            if days := _days(" ".join(words[first : first + size])):
                return " ".join(words[:first] + words[first + size :]), days
    return text, set()


def _days(text: str) -> set[str]:
    """A search changes nothing, so 3/4/80 is tried with the day or the month first, and in either century."""
    readings, days = [text], set()
    if found := YEAR_LAST.fullmatch(text):
        one, _, other, year = found.groups()
        years = [year] if len(year) == 4 else [f"19{year}", f"20{year}"]
        readings = [f"{each}-{month}-{day}" for each in years for month, day in ((one, other), (other, one))]
    for reading in readings:
        with suppress(Invalid):
            days.add(canonical_date(reading))
    return days
