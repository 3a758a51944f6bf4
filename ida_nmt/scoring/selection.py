"""Choosing a model on dev scores, within a forgetting budget."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ida_nmt.workspace.project import AGREEMENT, GENERIC

# The scores that are not a domain's.
GENERAL = GENERIC, AGREEMENT
# How far from the base towards a checkpoint to go, tried in this order.
SHARES = (0.85, 0.7, 0.5, 0.3, 0.15)
# Agreement with the base falls this far before BLEU against references does; and then this far for each point.
_HARMLESS_DRIFT, _DRIFT_A_POINT = 30, 6


def domain_mean(scores: Mapping[str, float]) -> float:
    return fmean(score for name, score in scores.items() if name not in GENERAL)


def forgetting(name: str, base: float, score: float) -> float:
    """In BLEU; from agreement, only a rough estimate."""
    return max(base - score - _HARMLESS_DRIFT, 0) / _DRIFT_A_POINT if name == AGREEMENT else base - score


@dataclass(frozen=True)
class Candidate:
    """The weights `share` of the way from the base to the checkpoint of `step`, and their dev BLEU."""

    step: int
    share: float
    bleu: Mapping[str, float]  # by domain, and for the generic data
    pooled_bleu: float  # on the domains' dev sets joined into one

    @property
    def domain_bleu(self) -> float:
        return domain_mean(self.bleu)

    def worst_drop(self, base: "Candidate") -> float:
        return max(forgetting(name, base.bleu[name], score) for name, score in self.bleu.items())

    def qualifies(self, base: "Candidate", budget: float) -> bool:
        return self.worst_drop(base) <= budget and self.domain_bleu > base.domain_bleu


def worth_keeping(checkpoints: Sequence[Candidate], base: Candidate) -> list[Candidate]:
    """Those that `choose` might need under some budget; the others' weights can go."""

    def beats(one: Candidate, other: Candidate) -> bool:
        return one.domain_bleu > other.domain_bleu and one.worst_drop(base) <= other.worst_drop(base)

    best_pooled = max(checkpoints, key=lambda candidate: candidate.pooled_bleu)
    return [c for c in checkpoints if c is best_pooled or not any(beats(other, c) for other in checkpoints)]


def out_of_patience(scores: Sequence[float], patience: int) -> str | None:
    """The reason to stop, if the last `patience` scores all failed to beat the best before them."""
    if patience and scores and len(scores) - 1 - scores.index(max(scores)) >= patience:
        return f"no gain in {patience} checkpoints"
    return None


def pareto_frontier(points: Mapping[str, tuple[float, float]]) -> list[str]:
    """Those that no other point equals or beats on both scores."""
    return [
        name
        for name, point in points.items()
        if not any(other != point and other[0] >= point[0] and other[1] >= point[1] for other in points.values())
    ]


def choose_run(runs: Mapping[str, Mapping[str, Mapping[str, float]]], budget: float) -> str | None:
    """`choose`'s rule among finished runs, each with its dev BLEU for `base` and `adapted`."""
    pairs = {name: [Candidate(0, 1, run[key], 0) for key in ("adapted", "base")] for name, run in runs.items()}
    gains = {
        name: ours.domain_bleu - base.domain_bleu
        for name, (ours, base) in pairs.items()
        if ours.qualifies(base, budget)
    }
    return max(gains, key=gains.__getitem__, default=None)


def choose(
    checkpoints: Sequence[Candidate],
    base: Candidate,
    budget: float | None,
    interpolate: Callable[[int, float], Candidate | None] | None,
) -> Candidate | None:
    """The best on the domains among those within the budget, or None if none beats the base.

    `interpolate(step, share)` scores a new candidate; it may give up with None once that is over budget.
    Without a budget, this is the rule of Hasler et al.: the best checkpoint on the joined dev sets.
    """
    if budget is None:
        return max(checkpoints, key=lambda candidate: candidate.pooled_bleu)

    allowed = [candidate for candidate in checkpoints if candidate.qualifies(base, budget)]
    best = max(checkpoints, key=lambda candidate: candidate.domain_bleu)
    if interpolate and best.worst_drop(base) > budget:
        # Gain and forgetting both shrink on the way back to the base, so the first fit is the best one.
        for share in SHARES:
            candidate = interpolate(best.step, share)
            if candidate is not None and candidate.qualifies(base, budget):
                allowed.append(candidate)
                break
    return max(allowed, key=lambda candidate: candidate.domain_bleu, default=None)
