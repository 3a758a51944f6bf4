"""The working folder of a run that has not yet given a model."""

import json
import os
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ida_nmt.checkpoints.tensors import Weights, read_tensors, write_tensors
from ida_nmt.training.loop import Counters, Trainer
from ida_nmt.workspace.storage import atomic_file, read_manifest, write_manifest

RUN_FILE = "run.json"
METRICS_FILE = "metrics.jsonl"


class RunStore:
    """A checkpoint exists from the moment that `run.json` names it, and the one before is deleted only then."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.metrics = folder / METRICS_FILE
        self.record = read_manifest(folder / RUN_FILE) or {}

    def begin(self, inputs: dict[str, Any], *, resume: bool) -> None:
        if not resume:
            self.commit(inputs=inputs, counters=asdict(Counters()), checkpoints=[], metrics_bytes=0, ended=False)
            self._prune(set())
        self.metrics.touch()
        os.truncate(self.metrics, self.record["metrics_bytes"])  # steps after the checkpoint will be taken again

    def commit(self, **changes: Any) -> None:
        self.record |= changes
        write_manifest(self.folder / RUN_FILE, self.record)

    def log(self, event: str, values: dict[str, Any]) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"event": event} | values) + "\n")

    def save(self, trainer: Trainer[Any], weights: Weights, keep_steps: Collection[int], **changes: Any) -> None:
        """Stores the trainer's state, and keeps the weights of `keep_steps` as candidates."""
        step = trainer.counters.step
        files = {self._path("state", step): trainer.state_tensors()}
        if step in keep_steps:
            files[self._path("weights", step)] = dict(weights)
        for path, tensors in files.items():
            with atomic_file(path) as draft:
                write_tensors(draft, tensors)
        self.commit(counters=asdict(trainer.counters), metrics_bytes=self.metrics.stat().st_size, **changes)
        self._prune({*files, *(self._path("weights", kept) for kept in keep_steps)})

    def restore(self, trainer: Trainer[Any]) -> None:
        counters = Counters(**self.record["counters"])
        if counters.step:
            trainer.restore(counters, read_tensors(self._path("state", counters.step)))

    def weights(self, step: int) -> Weights:
        return read_tensors(self._path("weights", step))

    def _path(self, kind: str, step: int) -> Path:
        return self.folder / f"{kind}-{step}.safetensors"

    def _prune(self, keep: set[Path]) -> None:
        for path in set(self.folder.glob("*.safetensors")) - keep:
            path.unlink()
