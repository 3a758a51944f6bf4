"""A training run's place on disk: it resumes if its inputs are the same, and replaces nothing unasked."""

import shutil
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ida_nmt.checkpoints.file_names import MANIFEST, weight_files
from ida_nmt.stages.common import Result
from ida_nmt.training.store import METRICS_FILE, RUN_FILE, RunStore
from ida_nmt.workspace.atomic import atomic_folder, discard, exclusive, require_replaceable
from ida_nmt.workspace.errors import DamagedError, OtherInputsError
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.storage import read_manifest

Inputs = dict[str, Any]


class ResumableRun:
    """`flags` are the inputs that the user sets directly."""

    def __init__(self, output: Path, *, overwrite: bool, flags: Container[str]) -> None:
        self._output, self._overwrite, self._flags = output, overwrite, flags
        self._work = output.with_name(f"{output.name}.partial")

    @contextmanager
    def claimed(self) -> Iterator[RunStore]:
        require_replaceable(self._output, MANIFEST)
        require_replaceable(self._work, RUN_FILE)
        with exclusive(self._output):
            self._store = RunStore(self._work)
            try:
                self._store.load()
            except DamagedError as damage:
                if not self._overwrite:
                    raise OtherInputsError(
                        f"{damage.path} is damaged ({damage.cause}), and no earlier save does without it. "
                        "Restore it, or start again with --overwrite."
                    ) from None
            yield self._store

    def _changes(self, before: Inputs, now: Inputs) -> str:
        """Names what differs; empty if nothing does."""
        return ", ".join(
            f"--{key.replace('_', '-')} was {'not set' if before.get(key) is None else before[key]}"
            if key in self._flags
            else f"the {key.replace('_', ' ')} differs"
            for key, value in now.items()
            if before.get(key) != value
        )

    def check(self, inputs: Inputs, choice: Inputs) -> Result | None:
        """Returns the manifest of a finished model with these inputs, if any. `choice` acts after training only."""
        if self._overwrite:
            return None
        ways_on = "choose another --output, or replace it with --overwrite."
        if finished := read_manifest(self._output / MANIFEST):
            if changes := self._changes(finished.get("inputs", {}), inputs | choice):
                raise OtherInputsError(f"{self._output} holds a model from other inputs ({changes}): {ways_on}")
            return finished
        record = self._store.record
        if self._store.step and not record["ended"] and (changes := self._changes(record["inputs"], inputs)):
            raise OtherInputsError(
                f"{self._work} holds an interrupted run with other inputs ({changes}): "
                f"restore them to resume it, {ways_on}"
            )
        return None

    def finished(self, inputs: Inputs, choice: Inputs) -> Result | None:
        """The result of an earlier run with these inputs."""
        if (manifest := self.check(inputs, choice)) is None:
            return None
        weight_files(self._output)  # fails if they are gone
        if self._store.record and not self._changes(self._store.record["inputs"], inputs):
            discard(self._work)  # that run was killed just as it ended
        log.info("%s was made from the same inputs already; nothing to do.", self._output)
        return {"output": str(self._output), **manifest["result"]}

    def begin(self, inputs: Inputs) -> bool:
        """Returns whether this resumes a run."""
        record = self._store.record
        resume = self._store.step > 0 and not self._changes(record["inputs"], inputs)
        self._store.begin(inputs, resume=resume)
        if resume:
            log.info("Resuming from step %d.", self._store.step)
        return resume

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yields a folder to fill with the model, which then takes the place of the working folder."""
        with atomic_folder(self._output) as draft:
            yield draft
            shutil.copyfile(self._store.metrics, draft / METRICS_FILE)
        discard(self._work)
