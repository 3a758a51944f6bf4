"""The gradient of one update, shared by training and Fisher estimation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

Batch = TypeVar("Batch")


@dataclass(frozen=True, kw_only=True)
class Task(Generic[Batch]):
    """A network and how it learns from a batch."""

    network: nn.Module
    summed_loss: Callable[[Batch], Tensor]
    count: Callable[[Batch], int]
    seed_dropout: Callable[[int, int], None]

    def backward(self, batches: Sequence[Batch]) -> tuple[Tensor, int]:
        """Leaves the gradient of the mean loss over all `batches`; returns that loss and the count."""
        self.network.zero_grad()
        count = sum(map(self.count, batches))
        losses = []
        for batch in batches:
            loss = self.summed_loss(batch) / count
            loss.backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum(), count
