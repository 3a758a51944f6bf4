"""The processes that torchrun starts.

The first rank runs the command, and alone reads and writes files. The others hold a copy of whatever computes
gradients, and repeat the calls that the first one makes on it.
"""

import gc
import importlib
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Generic, Self, TypeVar

import torch
from torch import Tensor, distributed

from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.machine import reusing_memory
from ida_nmt.workspace.signals import stop_put_off

Worker = TypeVar("Worker")
Outcome = TypeVar("Outcome")

# The others wait while the first rank filters, prepares or validates.
_LONGEST_WAIT = timedelta(days=2)


def place_in_world() -> tuple[int, int]:
    """This process's rank, and the number of ranks."""
    return (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)


def sum_over_ranks(tensor: Tensor) -> Tensor:
    if distributed.is_initialized():
        distributed.all_reduce(tensor)
    return tensor


def _broadcast(*message: Any) -> tuple[Any, ...]:
    box = [message]
    if distributed.is_initialized():
        distributed.broadcast_object_list(box, src=0, device=torch.device("cpu"))
    return box[0]


class OnEveryRank(Generic[Worker]):
    """Within the block, each rank has a copy of `worker`, on its own device."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def __enter__(self) -> Self:
        if distributed.is_initialized():
            torch.save(self._worker, copy := io.BytesIO())
            _broadcast("copy", copy.getvalue())
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            _broadcast("drop")

    def call(self, method: Callable[..., Outcome], *arguments: Any) -> Outcome:
        _broadcast("call", method, arguments)
        return method(self._worker, *arguments)


def _on_own_device(storage: Any, device: str) -> Any:
    return storage if device == "cpu" else storage.cuda()


def _follow() -> Any:
    worker = None
    with reusing_memory(), stop_put_off():  # the first rank needs the others for one more step before it saves
        while True:
            match _broadcast():
                case "copy", copy:  # from the first rank of this very job, not from a file
                    worker = torch.load(io.BytesIO(copy), _on_own_device, weights_only=False)
                    del copy
                case "call", method, arguments:
                    method(worker, *arguments)
                case ("drop",):
                    worker = None
                case "end", outcome:
                    return outcome


@contextmanager
def _process_group() -> Iterator[None]:
    # If anything holds the group when it is destroyed, its threads live on, and may abort the process as it exits.
    # This module, which optimisers import, would hold it as a default argument.
    importlib.import_module("torch.distributed.nn")
    has_gpu = torch.cuda.is_available()
    if has_gpu:
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    distributed.init_process_group("cpu:gloo,cuda:nccl" if has_gpu else "gloo", timeout=_LONGEST_WAIT)
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
            raise
        raise IdaError("Another rank has stopped. Once its cause is mended, the same command resumes.") from error
    finally:
        gc.collect()
        distributed.destroy_process_group()


def run_together(command: Callable[[], Outcome]) -> Outcome:
    """Runs `command` on the first rank, with the help of the others. All of them return its outcome."""
    with _process_group():
        return _follow() if distributed.get_rank() else _broadcast("end", command())[1]
