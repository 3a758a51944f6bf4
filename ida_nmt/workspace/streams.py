"""Ways to cut up a stream without holding all of it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while chunk := list(islice(items, size)):
        yield chunk


def fill(items: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Groups whose sizes add up to at most `limit`, unless one item alone is larger."""
    group: list[T] = []
    total = 0
    for item in items:
        if group and total + size(item) > limit:
            yield group
            group, total = [], 0
        group.append(item)
        total += size(item)
    if group:
        yield group


def ahead(jobs: Iterator[T], count: int) -> Iterator[T]:
    """Draws `count` items early. Where drawing one starts a job, that many run while the caller waits."""
    started = deque(islice(jobs, count))
    while started:
        started.extend(islice(jobs, 1))
        yield started.popleft()
