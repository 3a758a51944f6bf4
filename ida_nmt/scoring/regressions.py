"""The segments on which adaptation did the most harm."""

import heapq
from collections.abc import Mapping
from typing import NamedTuple

from ida_nmt.scoring.comparison import ScoredSet
from ida_nmt.scoring.metrics import chrf
from ida_nmt.scoring.survival import survival

_MOST_A_SET = 50


class Regression(NamedTuple):
    set: str
    line: int
    broken: str  # the kinds of span that the base kept and the adapted model did not
    chrf_change: float
    source: str
    reference: str
    base: str
    adapted: str


def _regressions(name: str, scored: ScoredSet) -> list[Regression]:
    metric, found = chrf(), []
    rows = zip(
        scored.sources or (), scored.references, scored.hypotheses["base"], scored.hypotheses["adapted"], strict=True
    )
    for line, (source, reference, base, adapted) in enumerate(rows, 1):
        if base == adapted:
            continue
        before, after = map(metric.score, metric.statistics([base, adapted], [reference] * 2))
        kept = survival(source, adapted)
        broken = " ".join(kind for kind, intact in survival(source, base).items() if intact and not kept[kind])
        if broken or after < before:
            found.append(Regression(name, line, broken, round(after - before, 1), source, reference, base, adapted))
    return found


def worst_regressions(sets: Mapping[str, ScoredSet]) -> list[Regression]:
    """Of each set: first those that broke a span, then by the loss in chrF."""
    return [
        regression
        for name, scored in sets.items()
        for regression in heapq.nsmallest(
            _MOST_A_SET, _regressions(name, scored), key=lambda each: (not each.broken, each.chrf_change)
        )
    ]
