"""Items in order, some at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """As `itertools.batched`, which Python 3.11 lacks."""
    rest = iter(items)
    while some := list(islice(rest, size)):
        yield some


def packed(sizes: Iterable[tuple[Item, int]], most: int) -> Iterator[list[Item]]:
    """Items with their sizes, in batches of up to `most` in all. A larger item goes alone."""
    batch: list[Item] = []
    total = 0
    for item, size in sizes:
        if batch and total + size > most:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch
