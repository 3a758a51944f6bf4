"""What training and Fisher estimation share: a network, and the loss that it learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from torch import Tensor, nn

from ida_nmt.training.hardware import fast_fp32_products

Item = TypeVar("Item")


@dataclass(frozen=True, kw_only=True)
class Task(Generic[Item]):
    """A batch is a sequence of items. To reach other ranks, the functions must be ones that pickle."""

    network: nn.Module
    summed_loss: Callable[[Sequence[Item]], Tensor]
    count: Callable[[Sequence[Item]], int]
    seed_dropout: Callable[..., None]
    unit: str = "tokens"  # what `count` counts
    frugal: bool = False  # memory matters more than speed


class Objective(nn.Module, Generic[Item]):
    """A task as a module, which is what DistributedDataParallel wraps."""

    def __init__(self, task: Task[Item]) -> None:
        super().__init__()
        self.network, self._summed_loss = task.network, task.summed_loss

    def forward(self, batch: Sequence[Item]) -> Tensor:
        return self._summed_loss(batch)


def add_gradient(objective: nn.Module, batch: Sequence[Item], count: float) -> Tensor:
    """Adds the gradient of the batch's summed loss, divided by `count`, to that of the weights; returns that loss."""
    with fast_fp32_products():
        loss = objective(batch) / count
        loss.backward()
    return loss.detach()
