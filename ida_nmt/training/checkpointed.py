"""Training that validates, keeps its best weights, stops early and resumes."""

import time
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from ida_nmt.checkpoints.tensors import Weights
from ida_nmt.training.board import board_writer
from ida_nmt.training.loop import Trainer
from ida_nmt.training.store import RunStore
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.storage import Json


def train_with_checkpoints(
    trainer: Trainer[Any],
    store: RunStore,
    *,
    weights: Callable[[], Weights],
    validate: Callable[[Weights], Json],
    event: str,
    worth_keeping: Callable[[list[Json]], Collection[int]],
    reason_to_stop: Callable[[list[Json]], str | None],
    tensorboard: Path | None = None,
) -> None:
    """What `validate` finds is logged as `event`, and joins the checkpoints on which the other two decide."""
    store.restore(trainer)
    with board_writer(tensorboard, store.events()) as show:

        def record(event: str, values: Json) -> None:
            store.log(event, values)
            show({"event": event} | values)

        def at_checkpoint() -> bool:
            started, current = time.perf_counter(), weights()
            checkpoints = [*store.checkpoints, {"step": store.step} | validate(current)]
            seconds = store.record.get("validation_seconds", 0) + time.perf_counter() - started
            record(event, checkpoints[-1])
            store.add_checkpoint(checkpoints, current, worth_keeping(checkpoints), validation_seconds=seconds)
            return not reason_to_stop(checkpoints)

        if trainer.is_at_checkpoint and all(each["step"] != store.step for each in store.checkpoints):
            at_checkpoint()  # the run was stopped while it validated
        if not reason_to_stop(store.checkpoints):
            trainer.run(partial(record, "step"), at_checkpoint, partial(store.save_state, trainer))
    if not trainer.finished:
        log.info("Stopped early: %s.", reason_to_stop(store.checkpoints))
