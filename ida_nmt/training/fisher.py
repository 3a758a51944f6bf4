"""The diagonal of the empirical Fisher information: how much each weight matters to the generic data."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Generic

import torch
from torch import Tensor

from ida_nmt.training.gradient import Item, Objective, Task, add_gradient
from ida_nmt.training.ranks import OnEveryRank, place_in_world, sum_over_ranks
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.machine import reusing_memory
from ida_nmt.workspace.progress import Progress
from ida_nmt.workspace.streams import chunks


class _SquaredGradients(Generic[Item]):
    """Each rank takes whole batches, and squares their gradients before the ranks' sums are joined."""

    def __init__(self, task: Task[Item]) -> None:
        self._task, self._objective = task, Objective(task).eval()
        self._squares = {name: torch.zeros_like(weight) for name, weight in task.network.named_parameters()}

    def add(self, batches: Sequence[Sequence[Item]]) -> None:
        rank, ranks = place_in_world()
        for batch in batches[rank::ranks]:
            add_gradient(self._objective, batch, self._task.count(batch))
            for name, weight in self._task.network.named_parameters():
                assert weight.grad is not None
                self._squares[name].addcmul_(weight.grad, weight.grad)
            self._objective.zero_grad()

    def total(self) -> dict[str, Tensor]:
        return {name: sum_over_ranks(square) for name, square in self._squares.items()}


def estimate_fisher(task: Task[Item], batches: Iterator[Sequence[Item]], steps: int) -> tuple[dict[str, Tensor], float]:
    """The mean squared batch gradient without dropout, scaled to mean 1; and its mean before scaling."""
    with reusing_memory(), OnEveryRank(_SquaredGradients(task)) as sums, Progress("fisher", "steps", steps) as progress:
        for some in chunks(islice(batches, steps), place_in_world()[1]):
            sums.call(_SquaredGradients.add, some)
            progress.advance(len(some))
        squares = sums.call(_SquaredGradients.total)
    total = sum(float(square.sum(dtype=torch.float64)) for square in squares.values())
    mean = total / sum(square.numel() for square in squares.values())
    if not 0 < mean < math.inf:
        raise IdaError(f"The Fisher information has a mean of {mean}. Check the weights, or try --precision fp32.")
    return {name: square.div_(mean).cpu() for name, square in squares.items()}, mean / steps
