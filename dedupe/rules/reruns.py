"""Which items of a rerun stand for which items of the unit that it replaces."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator

from dedupe.rules.keys import Rules
from dedupe.rules.values import Values


def kept_places(rules: Rules, old: dict[int, Values], new: dict[int, Values]) -> Iterator[tuple[int, int]]:
    """Pair a rerun's items with the old items that have the same keys. Yields the old place and the new id.

    `old` is by place in the history and `new` by id, each in order. Among items with the same keys, a new item is
    paired first with an identical old item, then with one of the same name, and then with the earliest that is left.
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
