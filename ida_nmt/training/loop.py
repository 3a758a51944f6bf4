"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, Generic

import torch
from torch import Tensor

from ida_nmt.checkpoints.tensors import Weights
from ida_nmt.training.ewc import Ewc
from ida_nmt.training.gradient import Item, Task
from ida_nmt.training.learner import Learner
from ida_nmt.training.ranks import OnEveryRank
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.machine import reusing_memory
from ida_nmt.workspace.progress import Progress
from ida_nmt.workspace.signals import stop_put_off

_SECONDS_BETWEEN_SAVES = 600


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: int
    checkpoint_interval: int
    lr: float
    # Given both, the warm-up ends with whichever comes first.
    warmup_share: float = 0.0
    warmup_steps: int | None = None
    decay: bool = False  # in a straight line, to zero
    inverse_sqrt: bool = False  # or with the root of the time since the start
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
        by_steps = [] if self.warmup_steps is None else [(step + 1) / (self.warmup_steps + 1)]
        by_share = [(done + 1 / self.steps) / self.warmup_share] if self.warmup_share else []
        warm = max(by_steps + by_share, default=1)
        return self.lr * min(warm, warm**-0.5 if self.inverse_sqrt else 1) * (1 - done if self.decay else 1)


@dataclass
class Counters:
    step: int = 0
    target_tokens: int = 0
    train_seconds: float = 0.0


def _require_finite(value: float, what: str, step: int) -> None:
    if not math.isfinite(value):
        raise IdaError(
            f"Training diverged: {what} is not finite at step {step}. Earlier checkpoints are kept. "
            "Lower --lr, or any --ewc-lambda, and add --overwrite."
        )


class Trainer(Generic[Item]):
    """`batches` must be the same endless stream each time, so that a resumed run can skip to its place."""

    def __init__(
        self, task: Task[Item], batches: Iterator[Sequence[Item]], schedule: Schedule, ewc: Ewc | None = None
    ) -> None:
        self.task, self.batches, self.schedule = task, batches, schedule
        self._learner = Learner(task, schedule.clip_norm, ewc)
        self.weights, self.optimizer = self._learner.weights, self._learner.optimizer
        self.counters = Counters()

    @property
    def finished(self) -> bool:
        return self.schedule.share_done(self.counters.step, self.counters.train_seconds) >= 1

    @property
    def is_at_checkpoint(self) -> bool:
        step = self.counters.step
        return step > 0 and (step % self.schedule.checkpoint_interval == 0 or self.finished)

    def run(
        self,
        on_step: Callable[[dict[str, Any]], None],
        at_checkpoint: Callable[[], bool],
        save: Callable[[], None] = lambda: None,
    ) -> None:
        """Trains until the schedule ends or `at_checkpoint`, which also follows the last step, returns False.

        It calls `save` before each checkpoint, now and then between them, and before it obeys Ctrl-C or SIGTERM.
        """
        counters, progress = self.counters, Progress("training", "steps", self.schedule.steps, self.counters.step)
        with OnEveryRank(self._learner) as learners, progress:
            while not self.finished:
                with stop_put_off() as stop:
                    next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
                    with reusing_memory(frugal=self.task.frugal):
                        while True:
                            metrics = self._step(learners)
                            on_step(metrics)
                            speed = counters.target_tokens / counters.train_seconds
                            progress.advance(detail=f"loss {metrics['loss']:.2f}, {speed:,.0f} {self.task.unit}/s")
                            if self.is_at_checkpoint or stop or time.monotonic() > next_save:
                                break
                        self.task.network.zero_grad()
                    # No later loss would show it if the last update went wrong.
                    norm = torch.nn.utils.get_total_norm([weight.detach() for weight in self.weights.values()])
                    _require_finite(float(norm), "the weights' norm", counters.step)
                    save()
                if self.is_at_checkpoint and not at_checkpoint():
                    return

    def _step(self, learners: OnEveryRank[Learner[Item]]) -> dict[str, Any]:
        started = time.perf_counter()
        counters, schedule = self.counters, self.schedule
        batches = list(islice(self.batches, schedule.accumulate))
        count, rate = sum(map(self.task.count, batches)), schedule.rate(counters.step, counters.train_seconds)
        loss, norm = learners.call(Learner.update, batches, (schedule.seed, counters.step), rate)
        _require_finite(loss + norm, "the loss or its gradient", counters.step + 1)
        counters.step += 1
        counters.target_tokens += count
        counters.train_seconds += time.perf_counter() - started
        return asdict(counters) | {"loss": loss, "gradient_norm": norm, "lr": rate}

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
