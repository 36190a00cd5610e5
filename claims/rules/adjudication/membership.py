"""Which member a claim is for."""

from collections.abc import Callable, Iterable, Sequence

from intake.rules.members.covered import Covered
from intake.rules.members.data import folded


def plain_name(name: str) -> str:
    """A name without its case, accents, spaces and marks, which claims and enrollment files write differently."""
    name = folded(name)
    return name if name.isalnum() else "".join(filter(str.isalnum, name))


def in_force(span: Sequence[str], day: str) -> bool:
    _, start, end = span
    return start <= day and (not end or day <= end)


def candidates(
    families: Iterable[Sequence[Covered]], birth_date: str, first_name: str, group: str, days: Callable[[], list[str]]
) -> list[Covered]:
    """The members who may be the claim's patient. `days` reads the service dates, which only a tie needs."""
    found = []
    for family in families:
        alike = [person for person in family if person.birth_date == birth_date] if birth_date else []
        if len(alike) > 1:
            alike = [person for person in alike if folded(person.first_name) == folded(first_name)]
        found += alike
    if len(found) > 1:
        found = [person for person in found if person.group.casefold() == group.strip().casefold()] or found
    if len(found) > 1:
        dates = days()
        found = [each for each in found if any(in_force(span, day) for span in each.coverage for day in dates)] or found
    return found
