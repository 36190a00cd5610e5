"""Which earlier items an item repeats."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from dedupe.rules.keys import Rules
from dedupe.rules.values import MOST_MATCHES, Values

_Filled = frozenset[str]  # The secondary keys in which an item has a value.
_Member = tuple[int, Values, _Filled]


def find_matches(rules: Rules, items: Sequence[Values], wanted: Iterable[int]) -> dict[int, list[int]]:
    """For each index in `wanted` whose item repeats earlier items, the indexes of the earliest of those."""
    groups: defaultdict[tuple[str, ...], list[_Member]] = defaultdict(list)
    for index, stored in enumerate(items):
        values = rules.retyped(stored)
        if primary := rules.primary_values(values):
            groups[primary].append((index, values, frozenset(values.keys() & rules.secondary)))
    asked = set(wanted)
    return dict(sorted(match for group in groups.values() for match in _matches_within(group, asked)))


def _matches_within(group: list[_Member], wanted: set[int]) -> Iterator[tuple[int, list[int]]]:
    """Find the matches among items with equal primary keys: those that agree on every secondary key both have.

    To stay linear, each item is indexed by its filled secondary keys, once for each subset that a wanted item shares. A
    wanted item then needs one look-up for each combination of keys, however many items came before it.
    """
    asking = {filled for index, _, filled in group if index in wanted}
    shared = {
        filled: {other: tuple(sorted(filled & other)) for other in asking} for filled in {each[2] for each in group}
    }
    parts = {filled: set(by_other.values()) for filled, by_other in shared.items()}
    earliest: dict[tuple[object, ...], list[int]] = {}
    for index, values, filled in group:
        value_of = values.__getitem__
        if index in wanted:
            found: list[int] = []
            for other, by_asker in shared.items():
                names = by_asker[filled]
                found += earliest.get((other, names, *map(value_of, names)), ())
            if found:
                yield index, sorted(found)[:MOST_MATCHES]
        for names in parts[filled]:
            filed = earliest.setdefault((filled, names, *map(value_of, names)), [])
            if len(filed) < MOST_MATCHES:
                filed.append(index)
