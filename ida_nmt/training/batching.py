"""Batches of about equal token count, from a stream of any kind of example."""

import random
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ida_nmt.workspace.streams import fill

T = TypeVar("T")

# Examples are sorted within pools of this many batches, so that attention sees little padding.
_POOL_BATCHES = 32


def token_batches(
    examples: Iterable[T], *, size: Callable[[T], int], tokens: int, seed: int, length: Callable[[T], int] | None = None
) -> Iterator[list[T]]:
    """Each batch holds at most `tokens`, unless one example alone is larger. Its examples are of like `length`."""
    shuffle = random.Random(seed).shuffle
    leftover: list[T] = []
    for pool in fill(examples, size, tokens * _POOL_BATCHES):
        # The last batch of a pool is seldom full, so it joins the next pool.
        *batches, leftover = fill(sorted(leftover + pool, key=length or size), size, tokens)
        shuffle(batches)
        yield from batches
    if leftover:
        yield leftover
