"""Domain and generic data as one endless stream."""

import heapq
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def sample(items: Iterable[T], size: int, seed: int) -> list[T]:
    """Up to `size` distinct items in random order, holding no more than that in memory."""
    draw = random.Random(seed).random
    return heapq.nsmallest(size, items, key=lambda _: draw())


def shuffled_forever(items: Sequence[T], seed: int | str) -> Iterator[T]:
    """No item comes again before all the others have come."""
    generator = random.Random(seed)
    while items:
        yield from generator.sample(items, len(items))


def mix(domain: Sequence[T], generic: Sequence[T], ratio: float, seed: int) -> Iterator[T]:
    """`ratio` generic items for each domain item."""
    generic_stream = shuffled_forever(generic, f"generic {seed}")
    drawn = 0
    for count, item in enumerate(shuffled_forever(domain, f"domain {seed}"), 1):
        yield item
        while drawn + 1 <= count * ratio:
            yield next(generic_stream)
            drawn += 1
