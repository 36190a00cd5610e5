"""Spotting a name that is probably a misspelling of a known name."""

from difflib import get_close_matches
from functools import lru_cache


def letters(name: str) -> str:
    """The name without its letter case and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


@lru_cache(maxsize=1024)
def lookalikes(name: str, known: tuple[str, ...]) -> tuple[str, ...]:
    """The known names that `name` nearly matches, nearest first. ACCOUNT_TYPE and AMOUNT are not near ACCOUNT."""
    by_letters = {letters(each): each for each in known}
    return tuple(by_letters[each] for each in get_close_matches(letters(name), by_letters, cutoff=0.8))
