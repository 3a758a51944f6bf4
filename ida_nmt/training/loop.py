"""The training loop."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, Generic

import torch
from torch import Tensor

from ida_nmt.checkpoints.tensors import Weights
from ida_nmt.training.ewc import Ewc
from ida_nmt.training.gradient import Batch, Task
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.machine import reusing_memory
from ida_nmt.workspace.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: int
    checkpoint_interval: int
    lr: float
    warmup_share: float = 0.0
    warmup_steps: int | None = None  # in place of the share
    decay: bool = False
    max_seconds: float | None = None
    accumulate: int = 1
    clip_norm: float = 1.0
    seed: int = 0

    def share_done(self, step: int, seconds: float) -> float:
        """By whichever limit is nearer, so that a run cut short by the clock still ends on a low rate."""
        return max(step / self.steps, seconds / self.max_seconds if self.max_seconds else 0)

    def rate(self, step: int, seconds: float) -> float:
        """The learning rate of the update that follows `step` others."""
        done = self.share_done(step, seconds)
        if self.warmup_steps is not None:
            warm = (step + 1) / (self.warmup_steps + 1)
        else:
            warm = (done + 1 / self.steps) / self.warmup_share if self.warmup_share else 1
        return self.lr * min(warm, 1) * (1 - done if self.decay else 1)


@dataclass
class Counters:
    step: int = 0
    target_tokens: int = 0
    train_seconds: float = 0.0


def _require_finite(value: Tensor, what: str, step: int) -> None:
    if not value.isfinite():
        raise IdaError(
            f"Training diverged: {what} is not finite at step {step}. Earlier checkpoints are kept. "
            "Lower --lr or --ewc-lambda, and add --overwrite."
        )


class Trainer(Generic[Batch]):
    """`batches` must be the same endless stream each time, so that a resumed run can skip to its place."""

    def __init__(self, task: Task[Batch], batches: Iterator[Batch], schedule: Schedule, ewc: Ewc | None = None) -> None:
        self.task, self.batches, self.schedule, self.ewc = task, batches, schedule, ewc
        self.weights = dict(task.network.named_parameters())
        self.optimizer = torch.optim.Adam(self.weights.values(), lr=schedule.lr, fused=True)
        self.counters = Counters()

    @property
    def finished(self) -> bool:
        return self.schedule.share_done(self.counters.step, self.counters.train_seconds) >= 1

    def run(self, on_step: Callable[[dict[str, Any]], None], at_checkpoint: Callable[[], bool]) -> None:
        """Trains until the schedule ends or `at_checkpoint`, which also follows the last step, returns False."""
        counters = self.counters
        with Progress("training", "steps", self.schedule.steps, counters.step) as progress:
            while not self.finished:
                with reusing_memory():
                    for _ in range(self.schedule.checkpoint_interval):
                        metrics = self.step()
                        on_step(metrics)
                        speed = counters.target_tokens / counters.train_seconds
                        progress.advance(detail=f"loss {metrics['loss']:.2f}, {speed:,.0f} tokens/s")
                        if self.finished:
                            break
                    self.task.network.zero_grad()
                # No later loss would show it if the last update went wrong.
                _require_finite(
                    torch.nn.utils.get_total_norm(self.weights.values()), "the weights' norm", counters.step
                )
                if not at_checkpoint():
                    return

    def step(self) -> dict[str, Any]:
        started = time.perf_counter()
        counters, schedule = self.counters, self.schedule
        self.task.network.train()
        self.task.seed_dropout(schedule.seed, counters.step)
        loss, count = self.task.backward(list(islice(self.batches, schedule.accumulate)))
        gradients = [weight.grad for weight in self.weights.values() if weight.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
        _require_finite(loss + norm, "the loss or its gradient", counters.step + 1)
        if norm > schedule.clip_norm:
            torch.nn.utils.clip_grads_with_norm_(self.weights.values(), schedule.clip_norm, norm, foreach=True)
        if self.ewc is not None:
            self.ewc.add_gradient()
        rate = schedule.rate(counters.step, counters.train_seconds)
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        counters.step += 1
        counters.target_tokens += count
        counters.train_seconds += time.perf_counter() - started
        return asdict(counters) | {"loss": float(loss), "gradient_norm": float(norm), "lr": rate}

    def state_tensors(self) -> dict[str, Tensor]:
        """With `counters`, all that an exact resume needs."""
        return {
            f"{kind}/{name}": tensor.detach().cpu()
            for name, weight in self.weights.items()
            for kind, tensor in {"weight": weight, **self.optimizer.state[weight]}.items()
        }

    @torch.no_grad()
    def restore(self, counters: Counters, tensors: Weights) -> None:
        self.counters = counters
        for name, weight in self.weights.items():
            weight.copy_(tensors[f"weight/{name}"])
            for kind in "step", "exp_avg", "exp_avg_sq":
                self.optimizer.state[weight][kind] = tensors[f"{kind}/{name}"].to(weight.device, copy=True)
        for _ in range(counters.step * self.schedule.accumulate):
            next(self.batches)
