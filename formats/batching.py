"""Cutting a sequence of items into batches, in order."""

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
    """Group items into batches whose sizes add up to at most `most`. A larger item gets a batch of its own."""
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
