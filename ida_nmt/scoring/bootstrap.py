"""Scores with paired-bootstrap intervals (Koehn 2004), and the verdict on forgetting."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ida_nmt.scoring.metrics import Scorer, Statistics

Verdict = Literal["kept", "lost", "inconclusive"]
RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A score, and the same score on each resample of the test set."""

    value: float
    resampled: NDArray[np.float64]

    @property
    def interval(self) -> tuple[float, float]:
        """95%"""
        low, high = np.percentile(self.resampled, [2.5, 97.5])
        return float(low), float(high)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled)


def mean(estimates: Iterable[Estimate]) -> Estimate:
    estimates = list(estimates)
    value = float(np.mean([estimate.value for estimate in estimates]))
    return Estimate(value, np.mean([estimate.resampled for estimate in estimates], axis=0))


def paired_estimates(metric: Scorer, systems: Mapping[str, Statistics], seed: int) -> dict[str, Estimate]:
    """All systems are scored on the same resamples, so their differences have narrow intervals."""
    sentences = len(next(iter(systems.values())))
    generator = np.random.default_rng(seed)
    resampled = {system: np.empty(RESAMPLES) for system in systems}
    for index in range(RESAMPLES):
        times_drawn = np.bincount(generator.integers(sentences, size=sentences), minlength=sentences)
        for system, statistics in systems.items():
            resampled[system][index] = metric.score(times_drawn @ statistics)
    return {system: Estimate(metric.score(systems[system].sum(0)), resampled[system]) for system in systems}


def verdict(generic_change: Estimate | None, budget: float) -> Verdict:
    """Kept or lost only if the whole interval lies on one side of the budget."""
    if generic_change is None:
        return "inconclusive"
    low, high = generic_change.interval
    if low >= -budget:
        return "kept"
    return "lost" if high < -budget else "inconclusive"
