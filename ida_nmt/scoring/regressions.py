"""What adaptation did to single segments."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ida_nmt.scoring.comparison import ScoredSet
from ida_nmt.scoring.metrics import chrf
from ida_nmt.scoring.survival import survival

_MOST_A_SET = 50


class Change(NamedTuple):
    set: str
    line: int
    broken: str  # the kinds of span that the base kept and the adapted model did not
    chrf_change: float
    source: str
    reference: str
    base: str
    adapted: str


def _changes(name: str, scored: ScoredSet, system: str) -> Iterator[Change]:
    metric = chrf()
    rows = zip(
        scored.sources or (), scored.references, scored.hypotheses["base"], scored.hypotheses[system], strict=True
    )
    for line, (source, reference, base, adapted) in enumerate(rows, 1):
        if base != adapted:
            before, after = map(metric.score, metric.statistics([base, adapted], [reference] * 2))
            kept = survival(source, adapted)
            broken = " ".join(kind for kind, intact in survival(source, base).items() if intact and not kept[kind])
            yield Change(name, line, broken, round(after - before, 1), source, reference, base, adapted)


def sentence_changes(sets: Mapping[str, ScoredSet], system: str) -> dict[str, list[Change]]:
    """By set, the segments that `system` translates otherwise than the base."""
    return {name: list(_changes(name, scored, system)) for name, scored in sets.items()}


def worst_regressions(changes: Mapping[str, Sequence[Change]], count: int = _MOST_A_SET) -> Iterator[Change]:
    """Of each set: first those that broke a span, then by the loss in chrF."""
    for some in changes.values():
        harmed = (each for each in some if each.broken or each.chrf_change < 0)
        yield from heapq.nsmallest(count, harmed, key=lambda each: (not each.broken, each.chrf_change))


def best_improvements(changes: Mapping[str, Sequence[Change]], count: int) -> Iterator[Change]:
    for some in changes.values():
        helped = (each for each in some if each.chrf_change > 0 and not each.broken)
        yield from heapq.nlargest(count, helped, key=lambda each: each.chrf_change)
