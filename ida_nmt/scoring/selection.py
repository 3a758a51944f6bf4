"""Choosing a model on dev scores, within a forgetting budget."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ida_nmt.workspace.project import GENERIC

# How far from the base towards a checkpoint to go, tried in this order.
SHARES = (0.85, 0.7, 0.5, 0.3, 0.15)


@dataclass(frozen=True)
class Candidate:
    """The weights `share` of the way from the base to the checkpoint of `step`, and their dev BLEU."""

    step: int
    share: float
    bleu: Mapping[str, float]  # by domain, and for the generic data
    pooled_bleu: float  # on the domains' dev sets joined into one

    @property
    def domain_bleu(self) -> float:
        return fmean(score for name, score in self.bleu.items() if name != GENERIC)

    def worst_drop(self, base: "Candidate") -> float:
        return max(base.bleu[name] - score for name, score in self.bleu.items())


def worth_keeping(checkpoints: Sequence[Candidate], base: Candidate) -> list[Candidate]:
    """Those that `choose` might need under some budget; the others' weights can go."""

    def beats(one: Candidate, other: Candidate) -> bool:
        return one.domain_bleu > other.domain_bleu and one.worst_drop(base) <= other.worst_drop(base)

    best_pooled = max(checkpoints, key=lambda candidate: candidate.pooled_bleu)
    return [c for c in checkpoints if c is best_pooled or not any(beats(other, c) for other in checkpoints)]


def out_of_patience(checkpoints: Sequence[Candidate], patience: int) -> bool:
    """Whether the last `patience` checkpoints all failed to beat the best before them."""
    scores = [checkpoint.pooled_bleu for checkpoint in checkpoints]
    return bool(patience and scores) and len(scores) - 1 - scores.index(max(scores)) >= patience


def choose(
    checkpoints: Sequence[Candidate],
    base: Candidate,
    budget: float | None,
    interpolate: Callable[[int, float], Candidate | None],
) -> Candidate | None:
    """The best on the domains among those within the budget, or None if none beats the base.

    `interpolate(step, share)` scores a new candidate; it may give up with None once that is over budget.
    Without a budget, this is the rule of Hasler et al.: the best checkpoint on the joined dev sets.
    """
    if budget is None:
        return max(checkpoints, key=lambda candidate: candidate.pooled_bleu)

    def qualifies(candidate: Candidate) -> bool:
        return candidate.worst_drop(base) <= budget and candidate.domain_bleu > base.domain_bleu

    allowed = list(filter(qualifies, checkpoints))
    best = max(checkpoints, key=lambda candidate: candidate.domain_bleu)
    if best.worst_drop(base) > budget:
        # Gain and forgetting both shrink on the way back to the base, so the first fit is the best one.
        for share in SHARES:
            candidate = interpolate(best.step, share)
            if candidate is not None and qualifies(candidate):
                allowed.append(candidate)
                break
    return max(allowed, key=lambda candidate: candidate.domain_bleu, default=None)
