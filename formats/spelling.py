"""Spotting a name that is probably a misspelling of a known name."""

from difflib import get_close_matches
from functools import lru_cache


def letters(name: str) -> str:
    """The name without its letter case and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


@lru_cache(maxsize=1024)
def lookalikes(name: str, known: tuple[str, ...], alike: float = 0.8) -> tuple[str, ...]:
    """The known names that `name` nearly matches, nearest first.

    `alike` is how near they must be, from 0 to 1. By default, ACCOUNT_TYPE and AMOUNT are not near ACCOUNT.
    """
    by_letters = {letters(each): each for each in known}
    return tuple(by_letters[each] for each in get_close_matches(letters(name), by_letters, cutoff=alike))
