"""Which items of a rerun stand for which items of the unit that it replaces."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator

from dedupe.rules.keys import Rules
from dedupe.rules.values import Values


def kept_places(rules: Rules, old: dict[int, Values], new: dict[int, Values]) -> Iterator[tuple[int, int]]:
    """The place and the id of each new item whose primary and secondary keys an old item has.

    `old` is by place and `new` by id, each in order. Among items with the same keys, an item stands first for its
    unchanged self, then for the one of its name, and then for the earliest that is left.
    """
    likenesses: list[Callable[[Values], Hashable]] = [
        lambda values: frozenset(values.items()),
        lambda values: (rules.key_values(values), values.get(rules.item_id)),
        rules.key_values,
    ]
    old, new = dict(old), dict(new)
    for likeness in likenesses:
        if not (old and new):
            return
        places: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for place, values in old.items():
            places[likeness(values)].append(place)
        for item_id, values in list(new.items()):
            if alike := places.get(likeness(values)):
                place = alike.popleft()
                del old[place], new[item_id]
                yield place, item_id
