"""Which member a claim is for, or else which test failed."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from intake.rules.members.covered import Covered
from intake.rules.members.data import folded


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A name without its case, accents, spaces and marks, which claims and enrollment files write differently."""
    name = folded(name)
    return name if name.isalnum() else "".join(filter(str.isalnum, name))


def in_force(span: Sequence[str], day: str) -> bool:
    _, start, end = span
    return start <= day and (not end or day <= end)


def last_covered(coverage: Sequence[Sequence[str]], day: str) -> str:
    """The latest end, before `day`, of a plan that is not in force on that day. It is "" if there is none."""
    current = {span[0] for span in coverage if in_force(span, day)}
    return max((end for plan, _, end in coverage if end < day and plan not in current), default="")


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
    if len(found) < 2:
        return found
    if len(_groups(found)) > 1:
        found = [person for person in found if person.group.casefold() == group.strip().casefold()] or found
    if len(_groups(found)) > 1:
        dates = days()
        covering = _groups(each for each in found if any(in_force(s, day) for s in each.coverage for day in dates))
        found = [person for person in found if person.group in covering] or found
    return found


def _groups(people: Iterable[Covered]) -> set[str]:
    return {person.group for person in people}


def why_none(
    families: Sequence[Sequence[Covered]], deactivated: Sequence[Covered], birth_date: str, first_name: str
) -> str:
    """The test that left a claim with no candidate. The sentence is stored unmasked, so it quotes no value."""
    if not (families or deactivated):
        return "No family or member has the id on the claim."
    if not birth_date:
        return "The id is known, and the claim gives no birth date for the patient."
    people, name = [person for family in families for person in family], folded(first_name)
    born_alike = [person for person in people if person.birth_date == birth_date]
    gone = [person for person in deactivated if person.birth_date == birth_date]
    if any(not born_alike or folded(person.first_name) == name for person in gone):
        return "The id is known, and the member with the patient's birth date has been deactivated."
    if born_alike:
        return f"The id is known, and {len(born_alike)} members have the birth date, but none has the first name."
    if not people:
        return "The id is that of a family whose members have all been deactivated."
    if namesakes := [person for person in people if folded(person.first_name) == name]:
        fault = "another birth date than the claim gives" if namesakes[0].birth_date else "no birth date on file"
        return f"The id is known, and the member with the patient's first name has {fault}."
    return "The id is known, and nobody in that family has the patient's birth date or first name."


def why_several(found: Sequence[Covered]) -> str:
    """What the candidates share, so that no test could choose among them."""
    if len(groups := _groups(found)) > 1:
        return (
            f"The id and birth date fit a member in each of the group customers {', '.join(sorted(groups))}."
            " Neither the claim's group number nor the coverage on its dates says which."
        )
    if len({person.household for person in found}) > 1:
        return "The id leads to several families, and each has a member with the patient's birth date."
    return f"The id is known, and {len(found)} members of that family have both the birth date and the first name."
