"""One update of the weights. Every rank makes the same one, from its own share of the batches."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Generic

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from ida_nmt.training.ewc import Ewc
from ida_nmt.training.gradient import Item, Objective, Task, add_gradient
from ida_nmt.training.ranks import place_in_world, sum_over_ranks


class Learner(Generic[Item]):
    def __init__(self, task: Task[Item], clip_norm: float, ewc: Ewc | None) -> None:
        self.task, self.clip_norm, self.ewc = task, clip_norm, ewc
        self.weights = {name: weight for name, weight in task.network.named_parameters() if weight.requires_grad}
        self.optimizer = torch.optim.Adam(self.weights.values(), fused=True)

    @cached_property
    def _objective(self) -> nn.Module:
        objective = Objective(self.task)
        return DistributedDataParallel(objective, init_sync=False) if place_in_world()[1] > 1 else objective

    def update(self, batches: Sequence[Sequence[Item]], seed: tuple[int, ...], rate: float) -> tuple[float, float]:
        """Returns the mean loss and the gradient's norm."""
        self.task.network.train()
        loss = self.backward(batches, seed)
        gradients = [weight.grad for weight in self.weights.values() if weight.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
        if norm > self.clip_norm:
            torch.nn.utils.clip_grads_with_norm_(self.weights.values(), self.clip_norm, norm, foreach=True)
        if self.ewc is not None:
            self.ewc.add_gradient()
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        return float(loss), float(norm)

    def backward(self, batches: Sequence[Sequence[Item]], seed: tuple[int, ...]) -> Tensor:
        """Leaves the gradient of the mean loss over all `batches`, and returns that loss."""
        rank, ranks = place_in_world()
        count = sum(map(self.task.count, batches)) / ranks  # DistributedDataParallel takes the mean of the ranks
        whole = len(batches) % ranks == 0
        parts = batches if whole else [batch[start::ranks] for batch in batches for start in range(ranks)]
        self.task.network.zero_grad()
        losses = []
        for index in range(rank, len(parts), ranks):
            self.task.seed_dropout(*seed, index)
            # A rank that got no item must still take part, so it adds a gradient of zero.
            part, divisor = (parts[index], count) if parts[index] else (batches[0][:1], math.inf)
            waits = isinstance(self._objective, DistributedDataParallel) and index + ranks < len(parts)
            with self._objective.no_sync() if waits else nullcontext():  # type: ignore[operator]
                losses.append(add_gradient(self._objective, part, divisor))
        return sum_over_ranks(torch.stack(losses).sum()) / ranks
