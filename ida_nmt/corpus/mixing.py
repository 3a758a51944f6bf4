"""Domain and generic data as one endless stream."""

import heapq
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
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


def mix(domain: Sequence[T], generic: Sequence[T], ratio: float, seed: int, reminders: Sequence[T] = ()) -> Iterator[T]:
    """`ratio` generic items for each domain item; and as many reminders, if there are any."""
    generic_stream = shuffled_forever(generic, f"generic {seed}")
    reminder_stream = shuffled_forever(reminders, f"reminders {seed}")
    drawn = 0
    for count, item in enumerate(shuffled_forever(domain, f"domain {seed}"), 1):
        yield item
        while drawn + 1 <= count * ratio:
            yield next(generic_stream)
            yield from islice(reminder_stream, 1)
            drawn += 1
