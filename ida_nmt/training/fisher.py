"""The diagonal of the empirical Fisher information: how much each weight matters to the generic data."""

import math
from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor

from ida_nmt.training.gradient import Batch, Task
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.machine import reusing_memory
from ida_nmt.workspace.progress import Progress


def estimate_fisher(task: Task[Batch], batches: Iterator[Batch], steps: int) -> tuple[dict[str, Tensor], float]:
    """The mean squared batch gradient without dropout, scaled to mean 1; and its mean before scaling."""
    task.network.eval()
    weights = dict(task.network.named_parameters())
    squares = {name: torch.zeros_like(weight) for name, weight in weights.items()}
    with reusing_memory(), Progress("fisher", "steps", steps) as progress:
        for batch in islice(batches, steps):
            loss, _ = task.backward([batch])
            if not loss.isfinite():
                raise IdaError("The model's loss is not finite. Check its weights, or try --precision fp32.")
            for name, weight in weights.items():
                assert weight.grad is not None
                squares[name].addcmul_(weight.grad, weight.grad)
            progress.advance()
        task.network.zero_grad()
    total = sum(float(square.sum(dtype=torch.float64)) for square in squares.values())
    mean = total / sum(square.numel() for square in squares.values())
    if not 0 < mean < math.inf:
        raise IdaError(f"The Fisher information has a mean of {mean}. Check the model's weights.")
    return {name: square.div_(mean).cpu() for name, square in squares.items()}, mean / steps
